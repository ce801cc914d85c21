package main

import (
	"context"
	"encoding/json"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"flashjudge/checker"
	"flashjudge/history"
	"flashjudge/internal/sales"
	"flashjudge/report"
)

// filesIn returns the content of every file under dir, by its path from there.
func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, path))
		files[path] = string(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func putFile(t *testing.T, dir, name, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func expectExit(t *testing.T, code int, words string, args ...string) string {
	t.Helper()
	got, out := printed(t, args...)
	if got != code || !strings.Contains(out, words) {
		t.Errorf("%q: want exit %d and %q, got exit %d and:\n%s", args, code, words, got, out)
	}
	return out
}

// passedRun returns a folder with the history and reports of a run that passed.
func passedRun(t *testing.T, name string) string {
	t.Helper()
	return savedRun(t, savedReport(t, checker.Pass, 500, history.Settings{Name: name}))
}

// expectKept checks that dir shows none of the earlier files as current, and still has them all.
func expectKept(t *testing.T, dir string, earlier map[string]string) {
	t.Helper()
	now := filesIn(t, dir)
	for name, text := range earlier {
		if now[name] == text {
			t.Errorf("the earlier %s looks current", name)
		}
		if !slices.Contains(slices.Collect(maps.Values(now)), text) {
			t.Errorf("the earlier %s is lost", name)
		}
	}
	for name := range now {
		if strings.HasSuffix(name, ".xml") && strings.HasPrefix(name, ".") {
			t.Errorf("a CI system would collect %s", name)
		}
	}
}

// heldShop calls onRequest at its first request, and answers none until that returns.
func heldShop(t *testing.T, onRequest func()) (flags []string) {
	t.Helper()
	s := openShop(t)
	once := sync.OnceFunc(onRequest)
	s.watch(t, func(*http.Request, []byte) { once() })
	return []string{"--target", s.url, "--data", s.dataDir, "--concurrency", "40", "--settle", "1s", "--timeout", "30s"}
}

func TestAMissedGateStaysMissed(t *testing.T) {
	o := openShop(t).judge(t.Context(), t, "--timeout", "30s", "--min-accuracy", "0.5", "--max-p99", "orders=1h", "--min-score", "99999999")
	if o.code == report.ExitPassed || strings.HasPrefix(o.output, "PASS") {
		t.Errorf("exit %d under:\n%s", o.code, o.output)
	}
	saved := filesIn(t, o.dir)
	for format, file := range map[string]string{"markdown": report.MarkdownFile, "junit": report.JUnitFile, "json": report.JSONFile} {
		if code, out := printed(t, "report", o.dir, "--format", format); code != o.code || out != saved[file] {
			t.Errorf("as %s, exit %d, not %d, or not the saved %s:\n%s", format, code, o.code, file, out)
		}
	}
	expectExit(t, o.code, "short of 99,999,999", "report", o.dir, "--min-accuracy", "0.6")
	expectExit(t, report.ExitPassed, "reaches 50%", "report", o.dir, "--min-score", "1")
	expectExit(t, report.ExitPassed, "max-p99 orders", "report", o.dir, "--min-score", "1", "--max-p99", "login=1h")
	if !maps.Equal(filesIn(t, o.dir), saved) {
		t.Fatal("printing changed the folder")
	}

	expectExit(t, report.ExitPassed, "PASS", "report", o.dir, "--min-score", "1", "--waive", "oversold", "--write")
	expectExit(t, report.ExitPassed, filesIn(t, o.dir)[report.JSONFile], "report", o.dir, "--format", "json")

	putFile(t, o.dir, report.JSONFile, "{")
	expectExit(t, report.ExitPassed, "reaches 50%", "report", o.dir)
}

func TestRunsKeepTheirGatesAndTheBaselinesFigures(t *testing.T) {
	s, out, baseline := openShop(t), t.TempDir(), t.TempDir()
	fast := report.Build(&history.History{
		API:      sales.All[0].API,
		Settings: history.Settings{Scenario: "food", Concurrency: 40, Timeout: 30 * time.Second},
		Data:     history.Data{Users: len(s.data.Users), Catalog: s.data.Catalog},
	}, &checker.Result{Verdict: checker.Pass}, nil)
	fast.Score = 99_999_999
	if err := fast.Save(baseline); err != nil {
		t.Fatal(err)
	}
	code, output := printed(t, "run", "--reference", "--data", s.dataDir, "--concurrency", "40", "--timeout", "30s",
		"--runs", "2", "--baseline", baseline, "--out", out)
	if err := os.RemoveAll(baseline); err != nil || code != report.ExitFailed && code != report.ExitInconclusive {
		t.Fatalf("exit %d, %v:\n%s", code, err, output)
	}
	expectExit(t, code, "the baseline's 99,999,999 less 10%", "report", out)
	expectExit(t, report.ExitPassed, "the baseline's 99,999,999 less 100%", "report", out, "--max-regression", "100%")

	// The runs are moved aside even if the judge was killed before it wrote their summary.
	for _, name := range []string{report.JSONFile, report.JUnitFile, report.HTMLFile, report.MarkdownFile, "criteria.json"} {
		_ = os.Remove(filepath.Join(out, name))
	}
	earlier := filesIn(t, out)
	maps.DeleteFunc(earlier, func(name, _ string) bool { return !strings.HasPrefix(name, "run-") })
	expectExit(t, report.ExitUsage, "", "run", "--out", out)
	expectKept(t, out, earlier)
}

// The report is as a judge that saved no criteria wrote it.
func TestGatesOfAFolderWithoutCriteria(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/histories/1-seat")); err != nil {
		t.Fatal(err)
	}
	saved := filesIn(t, "testdata/reports")["1-seat-missed-gates.json"]
	putFile(t, dir, report.JSONFile, saved)
	var got, want struct{ Gates []report.Gate }
	out := expectExit(t, report.ExitFailed, `"result": "fail"`, "report", dir, "--format", "json")
	if json.Unmarshal([]byte(out), &got) != nil || json.Unmarshal([]byte(saved), &want) != nil || !slices.Equal(got.Gates, want.Gates) {
		t.Errorf("the gates are %+v, want %+v", got.Gates, want.Gates)
	}
}

func TestABaselineInTheOutFolderIsRefused(t *testing.T) {
	out, links := passedRun(t, "baseline"), t.TempDir()
	inner := savedRun(t, filepath.Join(out, "inner"))
	for link, to := range map[string]string{"out": out, "inner": inner, report.JSONFile: filepath.Join(out, report.JSONFile)} {
		if err := os.Symlink(to, filepath.Join(links, link)); err != nil {
			t.Fatal(err)
		}
	}
	before := filesIn(t, out)
	for _, pair := range [][2]string{
		{out, out}, {out + "/inner/..", out + "/"}, {inner, out}, {out + "/.previous/any", out},
		{links + "/out", out}, {out, links + "/out"}, {links + "/inner", out}, {links, out},
	} {
		expectExit(t, report.ExitUsage, "use separate folders", "run", "--reference", "--baseline", pair[0], "--out", pair[1])
	}
	expectExit(t, report.ExitUsage, "unknown flag", "run", "--typo", "--baseline", out, "--out", out)
	if !maps.Equal(filesIn(t, out), before) {
		t.Error("the baseline was changed")
	}
}

func TestAnErrorLeavesNoEarlierReportLookingCurrent(t *testing.T) {
	for _, flags := range [][]string{
		{"--reference", "--data", "no-such-folder"}, {"--target", ""}, {"--reference", "--min-score", "-1"},
		{"--typo"}, {"--runs", "many"}, {"-hold", "1s"}, {"stray"},
	} {
		out := passedRun(t, "earlier")
		earlier := filesIn(t, out)
		putFile(t, out, "notes.txt", "mine")
		neighbour := savedRun(t, filepath.Join(out, "run-1"))
		for range 2 {
			expectExit(t, report.ExitUsage, "", slices.Concat([]string{"run"}, flags, []string{"--out", out})...)
			expectKept(t, out, earlier)
		}
		if filesIn(t, out)["notes.txt"] != "mine" || len(filesIn(t, neighbour)) != 1 {
			t.Errorf("%q moved files that were not the run's", flags)
		}
		expectExit(t, report.ExitUsage, "did not finish", "report", out)
		expectExit(t, report.ExitPassed, "Not ranked", "rank", out, passedRun(t, "other"))
	}
}

func TestOnlyALaterCompleteRunDisplacesAnEarlierOne(t *testing.T) {
	out := passedRun(t, "first")
	first := filesIn(t, out)
	for range 2 {
		ctx, interrupt := context.WithCancel(t.Context())
		var output strings.Builder
		args := append([]string{"run", "--out", out}, heldShop(t, interrupt)...)
		if code := execute(ctx, &output, &output, args); code != report.ExitInconclusive {
			t.Fatalf("exit %d:\n%s", code, &output)
		}
		expectKept(t, out, first)
	}
	printed(t, "run", "--out", out)
	expectKept(t, out, first)

	second := filesIn(t, passedRun(t, "second"))
	for name, text := range second {
		putFile(t, out, name, text)
	}
	printed(t, "run", "--out", out)
	if expectKept(t, out, second); len(filesIn(t, out)) != len(second) {
		t.Errorf("the folder keeps growing: %q", slices.Sorted(maps.Keys(filesIn(t, out))))
	}
}

func TestASecondJudgeIsRefusedUntilTheFirstIsKilled(t *testing.T) {
	for _, command := range []string{"run", "capacity"} {
		out := passedRun(t, "earlier")
		if command == "capacity" {
			out = t.TempDir()
			putFile(t, out, report.CapacityJSONFile, `{"schema": 1, "verdict": "pass", "bound": "server"}`)
		}
		earlier, busy := filesIn(t, out), make(chan struct{})
		ctx, kill := context.WithCancel(t.Context())
		flags := heldShop(t, func() {
			close(busy)
			<-ctx.Done()
		})
		first := exec.CommandContext(ctx, "judge", append([]string{command, "--out", out}, flags...)...)
		ended := make(chan error, 1)
		go func() { ended <- first.Run() }()
		select {
		case <-busy:
		case err := <-ended:
			t.Fatalf("judge %s ended early: %v", command, err)
		}
		second := []string{command, "--out", out, "--target", ""}
		expectExit(t, report.ExitUsage, "another judge is writing", second...)
		expectExit(t, report.ExitUsage, "another judge is writing", "report", out, "--write")
		kill()
		<-ended
		expectKept(t, out, earlier)
		expectExit(t, report.ExitUsage, "targets", second...)
		expectKept(t, out, earlier)
	}
}

func TestARunThatCannotBeSavedDoesNotPass(t *testing.T) {
	out := t.TempDir()
	flags := heldShop(t, func() { _ = os.MkdirAll(filepath.Join(out, report.HTMLFile, "in the way"), 0o750) })
	output := expectExit(t, report.ExitUsage, report.HTMLFile, append([]string{"run", "--out", out}, flags...)...)
	if strings.Contains(output, "reports are in") || strings.Contains(output, "PASS") || filesIn(t, out)[report.JUnitFile] != "" {
		t.Errorf("the run looks saved and passed:\n%s", output)
	}
}
