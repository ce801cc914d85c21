package report

import (
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"

	"flashjudge/checker"
	"flashjudge/history"
)

func TestEveryOutputShowsTheResult(t *testing.T) {
	looks := map[string]struct {
		exit         int
		colour, tone string
	}{"pass": {0, "\x1b[32m", string(Good)}, "fail": {1, "\x1b[31m", string(Bad)}, "inconclusive": {3, "\x1b[33m", string(Warn)}}
	for name, c := range map[string]struct {
		change          func(*Report)
		verdict, result string
	}{
		"all met":          {func(*Report) {}, "pass", "pass"},
		"a low score":      {func(r *Report) { r.Score = 1 }, "pass", "fail"},
		"55% accuracy":     {func(r *Report) { r.Accuracy = 0.55 }, "pass", "fail"},
		"the judge's miss": {func(r *Report) { r.Score, r.Workers = 1, []Worker{{Worker: history.Worker{Busy: 1}}} }, "pass", "inconclusive"},
		"a doubt":          {func(r *Report) { r.Score = 1; r.AddDoubt("interrupted") }, "inconclusive", "inconclusive"},
		"a violation":      {func(r *Report) { r.Verdict = checker.Fail; r.AddDoubt("interrupted") }, "fail", "fail"},
	} {
		r := foodSale(100).report()
		c.change(r)
		r.ApplyGates(Gates{MinScore: new(100), MinAccuracy: 0.9})
		want, badge, page := looks[c.result], strings.ToUpper(c.result), r.Page()
		var saved struct{ Verdict, Result string }
		err := json.Unmarshal([]byte(written(t, r.WriteJSON)), &saved)
		if err != nil || saved.Verdict != c.verdict || saved.Result != c.result || r.ExitCode() != want.exit {
			t.Errorf("%s: exit %d, and the JSON has %+v (%v)", name, r.ExitCode(), saved, err)
		}
		text := written(t, func(w io.Writer) error { return page.writeText(w, true) })
		if !strings.HasPrefix(text, want.colour+"\x1b[1m"+badge) {
			t.Errorf("%s: the text begins %.40q", name, text)
		}
		headline, _, _ := strings.Cut(written(t, page.WriteMarkdown), "\n")
		if !strings.Contains(headline, badge) {
			t.Errorf("%s: the Markdown begins %q", name, headline)
		}
		html := written(t, page.WriteHTML)
		if !strings.Contains(html, `<header class="`+want.tone+`">`) || !strings.Contains(html, `"badge">`+badge) {
			t.Errorf("%s: the HTML lacks a %s %s", name, want.tone, badge)
		}
	}
}

func TestResultOfAReportThatLacksTheField(t *testing.T) {
	r, err := decode([]byte(`{"schema": 1, "verdict": "pass", "gates": [{"name": "min-score", "passed": false}]}`))
	if err != nil {
		t.Fatal(err)
	}
	entry := r.Entry("old")
	if r.Result() != checker.Fail || entry.Result != checker.Fail || !slices.Contains(entry.row().Cells, "missed min-score") {
		t.Errorf("the result is %s, and the leaderboard has %+v", r.Result(), entry)
	}
}
