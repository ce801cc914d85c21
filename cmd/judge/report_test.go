package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flashjudge/checker"
	"flashjudge/history"
	"flashjudge/internal/results"
	"flashjudge/internal/sales"
	"flashjudge/report"
)

// savedRun makes the folder of a run that ended at a failed check, with only its history.
func savedRun(t *testing.T, dir string, waive ...string) string {
	t.Helper()
	h := &history.History{
		API:      sales.All[0].API,
		Settings: history.Settings{Scenario: "food", Targets: []string{"http://127.0.0.1:1"}, Waive: waive},
		Checks: []history.Check{{Name: "login", Phase: history.Checks, Status: history.CheckFailed, Op: &history.Op{},
			Request: "POST /login", Expected: "200", Actual: "418 teapot"}},
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		t.Fatal(err)
	}
	if err := results.SaveHistory(dir, h); err != nil {
		t.Fatal(err)
	}
	return dir
}

func loadedReport(t *testing.T, dir string) *report.Report {
	t.Helper()
	r, err := report.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestReportPrintsWhatItSaves(t *testing.T) {
	dir := savedRun(t, t.TempDir())
	for format, file := range map[string]string{
		"json": report.JSONFile, "junit": report.JUnitFile, "markdown": report.MarkdownFile, "html": report.HTMLFile,
	} {
		code, out := printed(t, "report", dir, "--write", "--format", format)
		saved, err := os.ReadFile(filepath.Join(dir, file))
		if code != report.ExitFailed || err != nil || out != string(saved) || !strings.Contains(out, "418 teapot") {
			t.Errorf("%s: exit %d, %v:\n%s", format, code, err, out)
		}
	}
}

func TestReportKeepsTheRunsWaiversUnlessTold(t *testing.T) {
	dir := savedRun(t, t.TempDir(), "api")
	for _, c := range []struct {
		flag   string
		waived bool
	}{{"--format=text", true}, {"--waive=", false}, {"--strict", true}, {"--waive=oversold", false}, {"--format=text", true}} {
		_, out := printed(t, "report", dir, c.flag, "--format=json")
		var r report.Report
		if err := json.Unmarshal([]byte(out), &r); err != nil {
			t.Fatal(err)
		}
		if r.Findings[0].Waived != c.waived || r.Settings.Strict != (c.flag == "--strict") {
			t.Errorf("%s gave %+v with %+v", c.flag, r.Findings[0], r.Settings)
		}
	}
}

// savedRuns makes the folder of `judge run --runs`, whose summary lists the given subfolders.
func savedRuns(t *testing.T, folders ...string) string {
	t.Helper()
	dir := t.TempDir()
	savedRun(t, filepath.Join(dir, "run-1"))
	savedRun(t, filepath.Join(dir, "run-2"))
	summary := report.Build(&history.History{Doubts: []string{"Only 2 of the 3 runs were made."}}, &checker.Result{Verdict: checker.Inconclusive}, nil)
	for _, folder := range folders {
		summary.Runs = append(summary.Runs, report.Run{Folder: folder})
	}
	if err := summary.Save(dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestReportOfSeveralRuns(t *testing.T) {
	dir := savedRuns(t, "run-1", "run-2")
	code, out := printed(t, "report", dir, "--write")
	if code != report.ExitFailed || !strings.Contains(out, "in run-1, run-2") || !strings.Contains(out, "Only 2 of the 3") {
		t.Errorf("exit %d:\n%s", code, out)
	}
	if _, again := printed(t, "report", dir); again != out {
		t.Errorf("the second time gave:\n%s", again)
	}
	if verdict := loadedReport(t, filepath.Join(dir, "run-2")).Verdict; verdict != checker.Fail {
		t.Errorf("the second run's own report says %s", verdict)
	}
}

func TestReportRefuses(t *testing.T) {
	whole, cut := savedRun(t, t.TempDir()), savedRun(t, t.TempDir())
	if err := os.Truncate(filepath.Join(cut, results.HistoryFile), 100); err != nil {
		t.Fatal(err)
	}
	for want, args := range map[string][]string{
		"name the folder of one run": {},
		"is not a folder":            {filepath.Join(whole, results.HistoryFile)},
		"has no history":             {t.TempDir()},
		"cut short":                  {cut},
		"there is no rule":           {whole, "--write", "--waive", "oversell"},
		"no such step":               {whole, "--write", "--max-p99", "hold=1s"},
		"for vegeta name one":        {savedRuns(t, "run-1"), "--format", "vegeta"},
		"outside it":                 {savedRuns(t, "../elsewhere")},
	} {
		if code, out := printed(t, append([]string{"report"}, args...)...); code != report.ExitUsage || !strings.Contains(out, want) {
			t.Errorf("exit %d and %q, want %q", code, out, want)
		}
	}
	if _, err := report.Load(whole); err == nil {
		t.Error("a usage error wrote reports")
	}
}
