//go:build unix

// Package docs tests the tutorials by following them. It goes through a page's fenced blocks in order.
// In a console block, a line that starts with "$ " is a command. It must exit with 0 and print the lines
// under it, apart from numbers, ids and what "..." leaves out. A comment above a block changes that:
//
//	<!-- exit 1 -->      the block's last command exits with this code
//	<!-- server -->      the command runs until the next server starts, or until a "stop"
//	<!-- stop -->        the server is stopped first
//	<!-- write FILE -->  the block is the text of a file
//	<!-- edit FILE -->   the block is a diff, whose old lines are in the file once
//	<!-- skip -->        the block is not run
//
// `go test -v ./docs` prints each command's whole output.
package docs

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	_ "flashjudge" // so that a change to the judge discards a cached result
	"flashjudge/internal/testenv"
)

const commandTimeout = 4 * time.Minute

func TestTutorials(t *testing.T) {
	bin := t.TempDir()
	_, err := os.ReadDir("../cmd/judge") // for the cache, as with the import above
	must(t, err)
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", bin, "../cmd/judge").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for page, programs := range map[string][]string{
		"tutorial-shop.md":    {"bash", "curl"},
		"tutorial-contest.md": {"bash", "redis-server", "redis-cli", "mariadbd", "mariadb"},
	} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			for _, program := range programs {
				testenv.Program(t, program)
			}
			text, err := os.ReadFile(page)
			must(t, err)
			blocks := parseBlocks(string(text))
			if len(blocks) == 0 || 2*len(blocks) != strings.Count(string(text), "```") {
				t.Fatalf("found %d blocks, which are not all of the page's", len(blocks))
			}
			r := newReader(t, bin)
			for _, b := range blocks {
				t.Logf("%s:%d", page, b.line)
				r.follow(b)
			}
		})
	}
}

// reader does what a page says, in a copy of the parts of the repository that the pages use.
type reader struct {
	t          *testing.T
	dir        string
	env        []string
	pasted     map[string]string // the real value of each id, address and folder that the page's output shows
	stopServer func()
}

func newReader(t *testing.T, bin string) *reader {
	r := &reader{t: t, dir: t.TempDir(), pasted: map[string]string{}, stopServer: func() {}}
	must(t, os.CopyFS(filepath.Join(r.dir, "examples"), os.DirFS("../examples")))
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(filepath.Join("..", name))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(r.dir, name), text, 0o600))
	}
	r.env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), "GOTMPDIR="+t.TempDir(), "no_proxy=127.0.0.1",
		"SAVED_VARIABLES="+filepath.Join(t.TempDir(), "variables"))
	t.Cleanup(func() { r.stopServer() })
	return r
}

func (r *reader) follow(b block) {
	verb, argument, _ := strings.Cut(b.comment, " ")
	commands := b.commands()
	switch {
	case verb == "skip":
	case verb == "write":
		must(r.t, os.WriteFile(filepath.Join(r.dir, argument), []byte(b.text), 0o600))
	case verb == "edit":
		r.edit(filepath.Join(r.dir, argument), b)
	case verb == "server" && len(commands) == 1:
		r.stopServer()
		r.serve(commands[0])
	case verb == "exit" && len(commands) > 0:
		code, err := strconv.Atoi(argument)
		must(r.t, err)
		r.runAll(commands, code)
	case verb == "stop" && len(commands) > 0:
		r.stopServer()
		r.runAll(commands, 0)
	case verb == "" && len(commands) > 0:
		r.runAll(commands, 0)
	default:
		r.t.Fatalf("cannot follow a %s block with the comment %q and %d commands", b.language, b.comment, len(commands))
	}
}

func (r *reader) edit(path string, diff block) {
	text, err := os.ReadFile(path)
	must(r.t, err)
	before, after := diff.sides()
	if n := strings.Count(string(text), before); n != 1 {
		r.t.Fatalf("%s has these lines %d times:\n%s", path, n, before)
	}
	must(r.t, os.WriteFile(path, []byte(strings.Replace(string(text), before, after, 1)), 0o600))
}

func (r *reader) runAll(commands []command, lastCode int) {
	for _, c := range commands[:len(commands)-1] {
		r.run(c, 0)
	}
	r.run(commands[len(commands)-1], lastCode)
}

// keepVariables makes separate shells act as one terminal.
const keepVariables = `set -a; [ ! -f "$SAVED_VARIABLES" ] || . "$SAVED_VARIABLES"; trap 'export -p > "$SAVED_VARIABLES"' EXIT; `

func (r *reader) run(c command, wantCode int) {
	text := c.text
	for shown, actual := range r.pasted {
		text = strings.ReplaceAll(text, shown, actual)
	}
	ctx, cancel := context.WithTimeout(r.t.Context(), commandTimeout)
	defer cancel()
	cmd := r.shell(ctx, keepVariables+text)
	output, err := cmd.CombinedOutput()
	r.t.Logf("$ %s\n%s", text, output)
	if cmd.ProcessState.ExitCode() != wantCode {
		r.t.Fatalf("want exit code %d, got %d (%v)", wantCode, cmd.ProcessState.ExitCode(), err)
	}
	if missing := missingLines(c.shown, string(output)); missing != nil {
		r.t.Errorf("the page shows lines that were not printed:\n%s", strings.Join(missing, ""))
	}
	r.remember(c.shown, string(output), randomID)
}

// serve starts a server on a free port, and waits until it has printed what the page shows.
func (r *reader) serve(c command) {
	text := regexp.MustCompile(address).ReplaceAllString(c.text, "127.0.0.1:0")
	ctx, cancel := context.WithCancel(r.t.Context())
	cmd := r.shell(ctx, "exec "+text)
	output := new(lockedBuffer)
	cmd.Stdout, cmd.Stderr = output, output
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Run() // it ends by a signal
	}()
	r.stopServer = func() {
		cancel()
		<-exited
	}
	timeout := time.After(commandTimeout)
	for missingLines(c.shown, output.String()) != nil {
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-exited:
		case <-timeout:
		}
		r.t.Fatalf("$ %s\n%s\nThe server did not print:\n%s", text, output, strings.Join(missingLines(c.shown, output.String()), ""))
	}
	r.t.Logf("$ %s\n%s", text, output)
	r.remember(c.shown, output.String(), address, runFolder)
}

// remember notes values that a reader would paste from the output into later commands.
func (r *reader) remember(shown, output string, patterns ...string) {
	for _, pattern := range patterns {
		value := regexp.MustCompile(pattern)
		if onPage := value.FindString(shown); onPage != "" {
			r.pasted[onPage] = value.FindString(output)
		}
	}
}

// shell returns a command whose whole process group is stopped when ctx ends.
func (r *reader) shell(ctx context.Context, script string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "bash", "-c", script)
	cmd.Dir, cmd.Env = r.dir, r.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = time.Minute
	return cmd
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
