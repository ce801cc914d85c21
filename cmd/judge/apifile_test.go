package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"flashjudge/api/apifile"
	"flashjudge/examples"
	"flashjudge/examples/shop/server"
	"flashjudge/internal/fleet"
	"flashjudge/internal/testenv"
	"flashjudge/report"
)

// apiShop is a running server, and an API file for it.
type apiShop struct{ url, file string }

// serveAPI serves a handler, and writes the example's API file with pairs of old and new text replaced.
func serveAPI(t *testing.T, handler http.Handler, edits ...string) apiShop {
	t.Helper()
	running := httptest.NewServer(handler)
	t.Cleanup(running.Close)
	s := apiShop{running.URL, filepath.Join(t.TempDir(), "shop.yaml")}
	s.write(t, strings.NewReplacer(edits...).Replace(examples.ShopFile))
	return s
}

func (s apiShop) write(t *testing.T, text string) {
	t.Helper()
	if err := os.WriteFile(s.file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func correctShop() http.Handler { return server.New(server.NewMemory()).Handler() }

func racyShop() http.Handler { return server.New(server.Racy{Store: server.NewMemory()}).Handler() }

// command runs the judge. The output has both of its streams.
func command(t *testing.T, args ...string) outcome {
	t.Helper()
	var mu sync.Mutex
	var text strings.Builder
	w := writerFunc(func(p []byte) {
		mu.Lock()
		defer mu.Unlock()
		text.Write(p)
	})
	code := execute(t.Context(), w, w, args)
	return outcome{code: code, output: text.String()}
}

func (s apiShop) command(t *testing.T, name string, flags ...string) outcome {
	t.Helper()
	return command(t, append([]string{name, "--api", s.file, "--target", s.url}, flags...)...)
}

func (s apiShop) run(t *testing.T, flags ...string) outcome {
	t.Helper()
	dir := t.TempDir()
	o := s.command(t, "run", append([]string{"--out", dir, "--settle", "1s", "--verbose"}, flags...)...)
	o.dir = dir
	if o.code != report.ExitUsage {
		o.Report = loadedReport(t, dir)
	}
	return o
}

func TestBadUseOfAnAPIFileSendsNoRequest(t *testing.T) {
	t.Parallel()
	s := serveAPI(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the server was asked for %s", r.URL.Path) }))
	for flags, want := range map[string]string{
		"--scenario seat":                    "--scenario is for the built-in APIs",
		"--data data":                        "--data does not apply",
		"--hold 2s":                          "--hold is for the built-in APIs",
		"--reference":                        "--reference is for the built-in APIs",
		"--pay-share 80% --cancel-share 30%": "add up to more than 100%",
		"--cancel-share 2":                   "--cancel-share takes a share",
		"--api=":                             "--api is empty",
		"--api missing.yaml":                 "missing.yaml",
		"--max-p99 order=1s":                 "its steps are login, buy-1, buy-2",
		"--rate 1000/s --duration 100s":      "or give it",
	} {
		s.run(t, strings.Fields(flags)...).want(t, report.ExitUsage, want)
	}
	command(t, "run", "--scenario", "shop", "--target", s.url, "--out", t.TempDir()).want(t, report.ExitUsage, "needs an API file")
	command(t, "try", "--target", s.url).want(t, report.ExitUsage, "--api FILE")
	s.write(t, examples.MinimalFile)
	s.run(t, "--pay-share", "1").want(t, report.ExitUsage, "has the section pay")
	s.run(t, "--runs", "2").want(t, report.ExitUsage, "needs new_item")
	s.write(t, strings.Replace(examples.ShopFile, "sold_out:", "soldout:", 1))
	s.run(t).want(t, report.ExitUsage, "shop.yaml:19:", "sold_out")
}

func TestInitWritesAFileThatLoadsAndOverwritesNothing(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "shop.yaml")
	command(t, "init", path).want(t, report.ExitPassed, "judge try --api")
	if _, err := apifile.Load(path); err != nil {
		t.Error(err)
	}
	schema, err := os.ReadFile(filepath.Join(filepath.Dir(path), schemaFile))
	if err != nil || !json.Valid(schema) || string(schema) != command(t, "init", "--schema").output {
		t.Errorf("the saved schema is not the printed one: %v", err)
	}
	apiShop{file: path}.write(t, "mine")
	command(t, "init", path).want(t, report.ExitUsage, "exists already")
	if text, _ := os.ReadFile(path); string(text) != "mine" {
		t.Errorf("the file now holds %q", text)
	}
}

func TestTryShowsEachExchangeAndWhatToChange(t *testing.T) {
	t.Parallel()
	s := serveAPI(t, correctShop())
	o := s.command(t, "try")
	o.want(t, report.ExitPassed, "shop.yaml:17)", "/checkout", "Outcome: ok, by line 18", "Captured: order = 1, from $.id", "/admin/orders")
	if strings.Contains(o.output, `"demo"`) {
		t.Errorf("the password is in:\n%s", o.output)
	}
	s.command(t, "try", "--show-secrets").want(t, report.ExitPassed, `"demo"`)

	s = serveAPI(t, correctShop(), "ok: {status: 200}", "ok: {status: 201}")
	s.command(t, "try").want(t, report.ExitUsage, "none matches", "What to change", "shop.yaml:18:")
	s.run(t).want(t, report.ExitUsage, "shop.yaml:18:", "Request:", "/checkout", "Reply:")
}

func TestARacyShopFailsInEveryFormatWithoutItsFile(t *testing.T) {
	t.Parallel()
	s := serveAPI(t, racyShop(), "  - post: /carts/", "  - name: checkout\n    post: /carts/", "    over_limit:", "    # ", "\nstock:", "\n# stock:")
	o := s.run(t)
	o.want(t, report.ExitFailed, "violation: oversold", s.url+" gets up to")
	oversold := o.Findings[slices.IndexFunc(o.Findings, func(f report.Finding) bool { return f.Rule == "oversold" })]
	item := regexp.MustCompile(`SKU-\w+`).FindString(oversold.Summary)
	if !slices.Contains(oversold.ItemIDs, item) {
		t.Fatalf("%q is about the items %q", oversold.Summary, oversold.ItemIDs)
	}
	if len(o.Shop.Unmatched) == 0 || o.Shop.Unmatched[0].Step != "checkout" || !strings.Contains(o.Shop.Unmatched[0].Example, "over_limit") {
		t.Errorf("the unmatched replies are %+v", o.Shop.Unmatched)
	}
	if err := os.Remove(s.file); err != nil {
		t.Fatal(err)
	}
	for _, format := range []string{"text", "markdown", "html", "junit"} {
		again := command(t, "report", o.dir, "--format", format)
		again.output = strings.ReplaceAll(again.output, `\`, "") // Markdown's escapes
		again.want(t, report.ExitFailed, item, "shop.yaml:17, checkout", "Not checked")
	}
	command(t, "report", o.dir, "--format", "json").want(t, report.ExitFailed, `"not_checked"`, `"unmatched"`)
	command(t, "report", o.dir, "--format", "vegeta").want(t, report.ExitFailed, "rush checkout")
}

func TestRunsOfOneFileRepeatAndCompare(t *testing.T) {
	t.Parallel()
	s := serveAPI(t, correctShop())
	first := s.run(t, "--runs", "2")
	first.want(t, report.ExitPassed, "median of 2 runs")
	// On a busy machine, a missed gate is inconclusive.
	for flag, want := range map[string]string{"--max-p99=buy-2=1ns": "Missed max-p99 buy-2", "--min-score=100000000": "Missed min-score"} {
		if o := command(t, "report", first.dir, flag); o.code == report.ExitPassed || !strings.Contains(o.output, want) {
			t.Errorf("%s gave exit %d and:\n%s", flag, o.code, o.output)
		}
	}

	s.write(t, "# A comment changes nothing.\n"+examples.ShopFile)
	second := s.run(t, "--baseline", first.dir, "--max-regression", "100%")
	second.want(t, report.ExitPassed)
	command(t, "rank", first.dir, second.dir).want(t, report.ExitPassed, "Leaderboard")

	s.write(t, strings.Replace(examples.ShopFile, "max_count: 3", "max_count: 2", 1))
	s.run(t, "--baseline", first.dir).want(t, report.ExitUsage, "not comparable", "API file")
	command(t, "rank", first.dir, s.run(t).dir).want(t, report.ExitUsage, "not comparable", "API file")
}

func TestAPacedRunOfAFile(t *testing.T) {
	t.Parallel()
	o := serveAPI(t, correctShop()).run(t, "--rate", "100/s", "--duration", "1s")
	o.want(t, report.ExitPassed, "100 buyers", "asked for 100.0 buyers/s")
}

func TestWorkersSendTheLoadOfAFile(t *testing.T) {
	t.Setenv(fleet.SecretVariable, "")
	s, line := serveAPI(t, correctShop()), regexp.MustCompile(fleet.SecretVariable+`=(\S+) judge (.*)`)
	ctx, stop := context.WithCancel(t.Context())
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stop()
	var out, errs strings.Builder
	var mu sync.Mutex
	progress := writerFunc(func(p []byte) {
		mu.Lock()
		defer mu.Unlock()
		errs.Write(p)
		if m := line.FindStringSubmatch(string(p)); m != nil {
			t.Setenv(fleet.SecretVariable, m[1])
			for range 2 {
				workers.Go(func() { execute(ctx, io.Discard, io.Discard, append(strings.Fields(m[2]), "--name", "box")) })
			}
		}
	})
	dir := t.TempDir()
	code := execute(ctx, &out, progress, []string{"run", "--verbose", "--api", s.file, "--target", s.url, "--out", dir, "--settle", "1s",
		"--workers", "2", "--nats-listen", "127.0.0.1:0"})
	outcome{code: code, output: out.String() + errs.String()}.want(t, report.ExitPassed, "box ", "box-2")
	if r := loadedReport(t, dir); len(r.Findings) > 0 || r.Rush.Orders == 0 || r.Accuracy < 1 {
		t.Errorf("the report is:\n%s", &out)
	}
}

func TestAnAppIsJudgedByAFileThatUsesItsDatabase(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "redis-server")
	testenv.Program(t, "mariadbd")
	s, app := apiShop{file: filepath.Join(t.TempDir(), "shop.yaml")}, t.TempDir()
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", filepath.Join(app, "shop"), "flashjudge/examples/shop").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	apiShop{file: filepath.Join(app, "app.yml")}.write(t, "script: ./shop -racy -listen $APP_HOST:$APP_PORT\n")
	s.write(t, strings.Replace(examples.ShopFile, "for the sections below", "\n  - {database: \"${JUDGE_MYSQL_URL}\", sql: select 1}", 1))
	command(t, "run", "--verbose", "--api", s.file, "--app", app, "--nodes", "1", "--settle", "1s", "--out", t.TempDir()).
		want(t, report.ExitFailed, "violation: oversold", "node 1")
}

func TestCapacityOfAFile(t *testing.T) {
	t.Parallel()
	s, dir := serveAPI(t, correctShop()), t.TempDir()
	flags := []string{"--out", dir, "--settle", "1s", "--trial", "1s", "--max-p99", "5s"}
	s.command(t, "capacity", flags...).want(t, report.ExitPassed, "buy-2", "shop.yaml", "gets up to")
	s.write(t, examples.MinimalFile)
	s.command(t, "capacity", flags...).want(t, report.ExitUsage, "new_item")
}

func TestDoctorWithAFileOnlyLogsInAndReads(t *testing.T) {
	t.Parallel()
	shop := correctShop()
	s := serveAPI(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.URL.Path != "/login" {
			t.Errorf("the doctor sent %s %s", r.Method, r.URL.Path)
		}
		shop.ServeHTTP(w, r)
	}))
	s.command(t, "doctor", "--concurrency", "50").want(t, report.ExitPassed, "keep-alive", "burst", "login", "orders")
	s.write(t, strings.Replace(examples.ShopFile, "password: s3cret", "password: wrong", 1))
	s.command(t, "doctor", "--concurrency", "50").want(t, report.ExitFailed, "shop.yaml:36")
}

// echoingShop is a racy shop that sets a cookie, and answers some requests with an error that quotes them.
type echoingShop struct {
	shop     http.Handler
	requests atomic.Int64
	// failEvery is the period of those errors, after the first requests. With 1, every checkout fails.
	failEvery atomic.Int64

	mu      sync.Mutex
	secrets []string // the cookies and tokens that it has given out
}

func (e *echoingShop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const spared = 200 // enough for the validation
	n, every := e.requests.Add(1), e.failEvery.Load()
	body, _ := io.ReadAll(r.Body)
	echo := fmt.Sprintf("%s %s %s", r.Header.Get("Authorization"), r.Header.Get("Cookie"), r.Header.Get("X-Key")) + " " + string(body)
	isBuyer := !strings.HasPrefix(r.URL.Path, "/admin") && r.Method == http.MethodPost
	if isBuyer && every > 1 && n > spared && n%every == 0 || every == 1 && strings.HasSuffix(r.URL.Path, "/checkout") {
		w.WriteHeader(http.StatusTeapot)
		_ = json.NewEncoder(w).Encode(map[string]string{"error": echo, r.Header.Get("Cookie"): "as a key"})
		return
	}
	r.Body = io.NopCloser(strings.NewReader(string(body)))
	reply := httptest.NewRecorder()
	e.shop.ServeHTTP(reply, r)
	var session struct{ Token string }
	if json.Unmarshal(reply.Body.Bytes(), &session) == nil && session.Token != "" {
		cookie := fmt.Sprintf("plainbiscuit%dz", n)
		http.SetCookie(w, &http.Cookie{Name: "sid", Value: cookie})
		e.mu.Lock()
		e.secrets = append(e.secrets, cookie, session.Token)
		e.mu.Unlock()
	}
	w.Header().Set("X-Echo", echo)
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w)
}

func TestNoSecretOfAFileIsPrintedOrSaved(t *testing.T) {
	const password, key = "correct-horse", "open-sesame"
	t.Setenv("SHOP_PASSWORD", password)
	t.Setenv("SHOP_KEY", key)
	e := &echoingShop{shop: racyShop(), secrets: []string{password, key}}
	s := serveAPI(t, e, "password: demo", `password: "${SHOP_PASSWORD}"`, "count: 2000", "count: 600",
		`headers: {Authorization: "Bearer {{token}}"}`, `headers: {Authorization: "Bearer {{token}}", X-Key: "${SHOP_KEY}"}`)
	texts := map[string]string{}

	e.failEvery.Store(1)
	for name, o := range map[string]outcome{"a failed try": s.command(t, "try"), "a failed validation": s.run(t)} {
		o.want(t, report.ExitUsage, "418")
		texts[name] = o.output
	}
	e.failEvery.Store(0)
	texts["try"] = s.command(t, "try").output
	texts["doctor"] = s.command(t, "doctor", "--concurrency", "20").output

	e.failEvery.Store(23)
	e.requests.Store(0)
	o := s.run(t)
	o.want(t, report.ExitFailed, "oversold", "418")
	texts["run"] = o.output
	err := fs.WalkDir(os.DirFS(o.dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var text []byte
			text, err = os.ReadFile(filepath.Join(o.dir, path))
			texts[path] = string(text)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range texts {
		for _, secret := range e.secrets {
			if i := strings.Index(text, secret); i >= 0 {
				t.Errorf("%s has a secret in %q", name, text[max(0, i-80):i+len(secret)])
				break
			}
		}
	}
}
