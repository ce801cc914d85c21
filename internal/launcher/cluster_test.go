//go:build unix

package launcher_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"flashjudge/dataset"
	"flashjudge/internal/launcher"
	"flashjudge/internal/testenv"
)

// The test binary also runs as a node, and as a judge that gets killed.
func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "as-node":
		fmt.Println(http.ListenAndServe(net.JoinHostPort(os.Getenv("APP_HOST"), os.Getenv("APP_PORT")), http.HandlerFunc(serveNode)))
	case "as-judge":
		runAsJudge()
	default:
		m.Run()
	}
}

type nodeState struct {
	PID int
	Dir string
	Env map[string]string
}

const burn = 200 * time.Millisecond

func serveNode(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/crash":
		fmt.Println("\x1b[2Jout of cheese")
		syscall.Exit(7)
	case "/burn":
		for start := ownCPU(); ownCPU()-start < burn; {
			runtime.Gosched()
		}
	}
	state := nodeState{PID: os.Getpid(), Env: map[string]string{}}
	state.Dir, _ = os.Getwd()
	for _, name := range strings.Fields("APP_HOST DB_HOST DB_PORT DB_NAME DB_USER DB_PASS REDIS_HOST REDIS_PORT JUDGE_REDIS_URL GOPATH TMPDIR GREETING CHILD DAEMON") {
		state.Env[name] = os.Getenv(name)
	}
	_ = json.NewEncoder(w).Encode(state)
}

func ownCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func ask(t *testing.T, url string) (state nodeState) {
	t.Helper()
	reply, err := http.Get(url)
	check(t, err)
	defer reply.Body.Close()
	check(t, json.NewDecoder(reply.Body).Decode(&state))
	return state
}

func selfSpec(logDir string, nodes int) launcher.Spec {
	return launcher.Spec{Args: []string{"as-node"}, Nodes: nodes, LogDir: logDir}
}

// writeApp makes an app whose commands may use $NODE, a server.
func writeApp(t *testing.T, commands ...string) string {
	t.Helper()
	testenv.Program(t, "bash")
	self, err := os.Executable()
	check(t, err)
	script, err := json.Marshal(append([]string{"NODE='" + self + " as-node'"}, commands...))
	check(t, err)
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "app.yml"), fmt.Appendf(nil, "language: go\nscript: %s", script), 0o600))
	return dir
}

func start(t *testing.T, spec launcher.Spec) *launcher.Cluster {
	t.Helper()
	c, err := launcher.Start(t.Context(), spec)
	check(t, err)
	t.Cleanup(func() { check(t, c.Stop()) })
	return c
}

func alive(pid int) bool { return syscall.Kill(pid, 0) == nil }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until " + what)
		}
	}
}

func TestAnAppRunsOnItsOwnCopiesAndLeavesNothing(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "mariadb-install-db")
	testenv.Program(t, "redis-cli")
	testenv.Program(t, "redis-server")
	daemonize := ""
	if runtime.GOOS == "linux" { // only Linux lets the launcher follow a process out of its group
		daemonize = testenv.Program(t, "setsid")
	}
	app := writeApp(t,
		"mkdir $GOPATH build && cd build # fails unless both are new",
		"test ! -e ../logs && test -x ../link",
		`export GREETING="it's carried"`,
		`test "$(redis-cli config get port | tail -1)" = $REDIS_PORT`,
		"sleep 600 &",
		"export CHILD=$! DAEMON=$("+daemonize+" sleep 600 >/dev/null & echo $!)",
		"echo serving; $NODE")
	check(t, os.WriteFile(filepath.Join(app, "tool"), nil, 0o700))
	check(t, os.Symlink("tool", filepath.Join(app, "link")))
	check(t, syscall.Mkfifo(filepath.Join(app, "pipe"), 0o600))
	data := dataset.Generate(dataset.Spec{Users: 20})
	c := start(t, launcher.Spec{App: app, Nodes: 2, Data: data, LogDir: filepath.Join(app, "logs")})

	nodes := []nodeState{ask(t, c.URLs[0]), ask(t, c.URLs[1])}
	env := nodes[1].Env
	if env["GREETING"] != "it's carried" || env["APP_HOST"] != "127.0.0.1" || env["REDIS_HOST"]+":"+env["REDIS_PORT"] != c.Redis.Addr {
		t.Errorf("the node's variables are %v", env)
	}
	loaded, err := dataset.Open(t.Context(), os.Expand("mysql://$DB_USER:$DB_PASS@$DB_HOST:$DB_PORT/$DB_NAME", func(k string) string { return env[k] }), "food")
	check(t, err)
	if !slices.Equal(loaded.Users, data.Users) {
		t.Error("the node's database does not hold the data")
	}

	check(t, c.Stop())
	for _, node := range nodes {
		for _, id := range []string{strconv.Itoa(node.PID), node.Env["CHILD"], node.Env["DAEMON"]} {
			pid, err := strconv.Atoi(id)
			check(t, err)
			eventually(t, "process "+id+" is gone", func() bool { return !alive(pid) })
		}
		if exists(node.Dir) || exists(node.Env["GOPATH"]) {
			t.Errorf("the files of %v are left", node)
		}
	}
	if listens(c.Redis.Addr) || listens(c.MariaDB.Addr) || exists(filepath.Join(app, "build")) || len(c.Crashes()) > 0 {
		t.Error("a store still runs, the app's folder was changed, or a stop counts as a crash")
	}
	if log, _ := os.ReadFile(filepath.Join(app, "logs", "node-2.log")); !strings.HasSuffix(string(log), "started.\nserving\n") {
		t.Errorf("the log holds %q", log)
	}
}

func TestKillsCrashesAndCPU(t *testing.T) {
	t.Parallel()
	c := start(t, selfSpec(t.TempDir(), 3))
	if c.Redis != nil || c.MariaDB != nil {
		t.Error("stores were started for nodes that need none")
	}
	before, err := c.CPU()
	check(t, err)
	ask(t, c.URLs[0]+"/burn")
	c.Kill(0)
	after, err := c.CPU()
	check(t, err)
	if used := after.Sub(before); used.Nodes[0] < burn*3/4 || used.Nodes[1] > burn/2 || used.Nodes[0] > 3*burn {
		t.Errorf("node 1 used %v, and the readings differ by %v", burn, used)
	}
	if listens(strings.TrimPrefix(c.URLs[0], "http://")) {
		t.Error("the killed node still listens")
	}

	if reply, err := http.Get(c.URLs[1] + "/crash"); err == nil {
		reply.Body.Close()
	}
	eventually(t, "the crash is seen", func() bool { return len(c.Crashes()) > 0 })
	crashes := c.Crashes()
	if d := crashes[0]; len(crashes) != 1 || d.Name != "node 2" || d.Reason != "died (exit status 7)" || !slices.Equal(d.LastLines, []string{" [2Jout of cheese"}) {
		t.Errorf("the crashes are %q", crashes)
	}
	ask(t, c.URLs[2])
}

func runAsJudge() {
	c, err := launcher.Start(context.Background(), selfSpec(os.TempDir(), 1))
	if err != nil {
		panic(err)
	}
	fmt.Println(c.URLs[0])
	time.Sleep(time.Minute)
	_ = c.Stop()
}

func TestNodesEndWithAKilledJudge(t *testing.T) {
	t.Parallel()
	temp := t.TempDir()
	judge := exec.CommandContext(t.Context(), os.Args[0], "as-judge")
	judge.Env = append(os.Environ(), "TMPDIR="+temp)
	out, err := judge.StdoutPipe()
	check(t, err)
	check(t, judge.Start())
	var url string
	_, err = fmt.Fscanln(out, &url)
	check(t, err)
	node := ask(t, url)
	folders, _ := filepath.Glob(filepath.Join(temp, "judge-node-*"))
	if len(folders) != 1 {
		t.Fatalf("the node's folders are %v", folders)
	}

	check(t, judge.Process.Kill())
	_ = judge.Wait()
	eventually(t, "the node and its folder are gone", func() bool { return !alive(node.PID) && !exists(folders[0]) })
}

func TestExternalStoresAndFailedStarts(t *testing.T) {
	t.Parallel()
	redis, maria := testenv.Redis(t), testenv.MariaDB(t)
	given := func(commands ...string) launcher.Spec {
		return launcher.Spec{
			App: writeApp(t, commands...), Nodes: 1, Data: dataset.Generate(dataset.Spec{Users: 5}), LogDir: t.TempDir(),
			RedisURL: redis.URL, MySQLURL: maria.URL,
		}
	}
	refused := func(spec launcher.Spec, want ...string) error {
		t.Helper()
		c, err := launcher.Start(t.Context(), spec)
		if err == nil {
			t.Fatalf("started, want %q; stopping gave %v", want, c.Stop())
		}
		for _, part := range want {
			if !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "toor") {
				t.Errorf("got %q, want %q and no password", err, part)
			}
		}
		return err
	}

	spec := given("$NODE")
	check(t, start(t, spec).Stop())
	if err := refused(spec, "/eleme is not empty"); !errors.Is(err, launcher.ErrNotEmpty) {
		t.Errorf("%v is not ErrNotEmpty", err)
	}
	redisDo(t, redis.Addr, "INCR", "theirs")
	_ = refused(spec, redis.Addr+" is not empty")

	spec.Reset = true
	wrong := spec
	wrong.MySQLURL = strings.Replace(maria.URL, "/eleme", "/mysql", 1)
	_ = refused(wrong, "server's own database")
	wrong = spec
	wrong.RedisURL = "redis://:toor/1@" + redis.Addr
	_ = refused(wrong, "malformed")
	if redisDo(t, redis.Addr, "DBSIZE") != 1 {
		t.Error("a refused start deleted keys")
	}
	check(t, start(t, spec).Stop())
	if redisDo(t, redis.Addr, "DBSIZE") != 0 {
		t.Error("Reset left keys")
	}

	for command, want := range map[string][]string{
		"echo oops; (exit 3)":        {"node 1 ended (exit status 3)", "oops", "command 2 failed"},
		"PATH=/nowhere mvn package":  {"mvn is not installed", "apt install maven"},
		"sleep 600 &":                {"stay in the foreground"},
		"echo compiling; sleep 600;": {"gave up after 1s", "did not listen"},
	} {
		spec := given(command)
		spec.Reset = true
		if strings.Contains(command, "compiling") {
			spec.StartTimeout = time.Second
		}
		_ = refused(spec, want...)
	}

	redisDo(t, redis.Addr, "INCR", "theirs")
	redisDo(t, redis.Addr, "MOVE", "theirs", "5")
	_ = refused(spec, "has keys in database 5")
}

func TestAnInterruptedStartIsACancellation(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(errors.New("interrupt signal received"))
	testenv.Program(t, "mariadb-install-db")
	spec := selfSpec(t.TempDir(), 1)
	spec.MySQL = true
	if _, err := launcher.Start(ctx, spec); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestNodesGetTheWholeURLOfAnExternalRedis(t *testing.T) {
	t.Parallel()
	spec := selfSpec(t.TempDir(), 1)
	spec.Redis, spec.RedisURL = true, "redis://:hunter2@"+testenv.Redis(t, "--requirepass", "hunter2").Addr+"/3"
	if got := ask(t, start(t, spec).URLs[0]).Env[launcher.RedisVariable]; got != spec.RedisURL {
		t.Errorf("the node was given %q", got)
	}
}
