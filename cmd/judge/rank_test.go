package main

import (
	"path/filepath"
	"strings"
	"testing"

	"flashjudge/checker"
	"flashjudge/history"
	"flashjudge/internal/testenv"
	"flashjudge/report"
)

// printed runs a command, and returns its exit code and all that it printed.
func printed(t *testing.T, args ...string) (int, string) {
	var b strings.Builder
	return execute(t.Context(), &b, &b, args), b.String()
}

func TestRankInEveryFormat(t *testing.T) {
	tortoise := savedReport(t, checker.Pass, 100, history.Settings{Name: "tortoise"})
	hare := savedReport(t, checker.Pass, 900, history.Settings{Name: "hare<b>"})
	for format, first := range map[string]string{
		"text": "1  hare<b>", "json": `"name": "hare\u003cb\u003e"`, "csv": "1,hare<b>,pass,900",
		"markdown": "| 1 | [hare&lt;b&gt;](/", "html": `/report.html">hare&lt;b&gt;</a>`,
	} {
		code, out := printed(t, "rank", "--format", format, tortoise, hare)
		if _, rest, _ := strings.Cut(out, first); code != report.ExitPassed || !strings.Contains(rest, "tortoise") {
			t.Errorf("%s: exit %d, want %q first in:\n%s", format, code, first, out)
		}
	}
}

func TestRankRefuses(t *testing.T) {
	rush := savedReport(t, checker.Pass, 100, history.Settings{})
	for want, args := range map[string][]string{
		"name the folders":        {"rank"},
		"none of the folders":     {"rank", t.TempDir()},
		"mistyped":                {"rank", rush, "mistyped"},
		"report.json is damaged":  {"rank", rush, folderWith(t, report.JSONFile, "{")},
		"from a newer judge":      {"rank", rush, folderWith(t, report.JSONFile, `{"schema": 2}`)},
		"started.json is damaged": {"rank", rush, folderWith(t, report.NotStartedFile, "{}")},
		"--format is text, json":  {"rank", "--format", "pdf", rush},
		"not comparable":          {"rank", rush, savedReport(t, checker.Pass, 100, history.Settings{Pace: "10/s"})},
	} {
		if code, out := printed(t, args...); code != report.ExitUsage || !strings.Contains(out, want) {
			t.Errorf("exit %d and %q, want %q", code, out, want)
		}
	}
}

func folderWith(t *testing.T, name, text string) string {
	t.Helper()
	dir := t.TempDir()
	putFile(t, dir, name, text)
	return dir
}

func TestRankSkipsWhatIsNotARun(t *testing.T) {
	run := savedReport(t, checker.Pass, 100, history.Settings{Name: "tortoise"})
	for want, path := range map[string]string{
		"is not a folder":       filepath.Join(run, report.HTMLFile),
		"holds no finished run": t.TempDir(),
		"judge report --write":  folderWith(t, "history", ""),
		"judge capacity":        folderWith(t, report.CapacityJSONFile, `{"schema": 1, "verdict": "pass", "bound": "server"}`),
	} {
		var stdout, stderr strings.Builder
		code := execute(t.Context(), &stdout, &stderr, []string{"rank", "--format", "csv", path, run})
		if code != report.ExitPassed || !strings.Contains(stderr.String(), want) || strings.Count(stdout.String(), "\n") != 2 {
			t.Errorf("exit %d, %q and %q; want one entry and %q", code, &stdout, &stderr, want)
		}
	}
}

func TestRankListsAnAppThatDidNotStart(t *testing.T) {
	testenv.Program(t, "redis-server")
	testenv.Program(t, "mariadbd")
	failed, out := savedReport(t, checker.Fail, 0, history.Settings{Name: "zoe"}), t.TempDir()
	for _, c := range []struct{ manifest, timeout, reason string }{
		{"hunter2: [", "1m", "it has no usable app.yml"},
		{"script: [echo hunter2, exit 1]", "1m", "it did not build, or exited before it listened"},
		{"script: [echo hunter2, sleep 60]", "300ms", "it did not listen within --start-timeout"},
	} {
		app := folderWith(t, "app.yml", c.manifest)
		expectExit(t, report.ExitUsage, "", "run", "--app", app+"/", "--nodes", "1", "--start-timeout", c.timeout, "--out", out)
		csv := expectExit(t, report.ExitPassed, "\n1,zoe,", "rank", "--format", "csv", out, failed)
		if want := "\n," + filepath.Base(app) + ",fail,"; !strings.Contains(csv, want) || !strings.Contains(csv, c.reason) || !strings.HasSuffix(csv, ",true\n") {
			t.Errorf("want %q and %q last in:\n%s", want, c.reason, csv)
		}
		if saved := filesIn(t, out)[report.NotStartedFile]; strings.Contains(saved, "hunter2") {
			t.Errorf("the app is quoted in %s", saved)
		}
	}
	expectExit(t, report.ExitPassed, "did not start", "rank", out)
	expectExit(t, report.ExitUsage, "did not start", "report", out)
}

func TestRankDoesNotBlameAnAppForTheSetUp(t *testing.T) {
	app := folderWith(t, "app.yml", "script: [sleep 60]")
	for _, flags := range [][]string{{"--app", filepath.Join(app, "mistyped")}, {"--app", app, "--redis", "not a URL"}} {
		out := t.TempDir()
		expectExit(t, report.ExitUsage, "app.yml", "run", "--app", t.TempDir(), "--name", "bob", "--out", out)
		expectExit(t, report.ExitPassed, "bob", "rank", out)
		expectExit(t, report.ExitUsage, "were moved", append([]string{"run", "--out", out}, flags...)...)
		expectExit(t, report.ExitUsage, "Not ranked", "rank", out)
	}
}
