package main

import (
	"strings"
	"testing"

	"flashjudge/checker"
	"flashjudge/history"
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
		"markdown": "| 1 | hare&lt;b&gt; | 900 |", "html": ">hare&lt;b&gt;</td>",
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
		"name the folders":       {"rank"},
		"has no report.json":     {"rank", rush, t.TempDir()},
		"--format is text, json": {"rank", "--format", "pdf", rush},
		"is not comparable":      {"rank", rush, savedReport(t, checker.Pass, 100, history.Settings{Pace: "10/s"})},
	} {
		if code, out := printed(t, args...); code != report.ExitUsage || !strings.Contains(out, want) {
			t.Errorf("exit %d and %q, want %q", code, out, want)
		}
	}
}
