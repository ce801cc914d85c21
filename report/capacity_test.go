package report

import (
	"strings"
	"testing"
	"time"

	"flashjudge/report/traffic"

	"flashjudge/api/food"
	"flashjudge/capacity"
	"flashjudge/checker"
	"flashjudge/history"
)

// addTrial judges and adds a trial of 100 buyers who log in at once and take that long to order.
func addTrial(c *Capacity, a capacity.Attempt, order time.Duration) {
	e := capacity.Evidence{Buyers: 100, Right: 100}
	for user := range int32(100) {
		e.Ops = append(e.Ops, history.Op{User: user, Phase: history.Rush, Step: food.Login, End: ms, BytesOut: 100, BytesIn: 250},
			history.Op{User: user, Phase: history.Rush, Step: food.Order, End: order, BytesOut: 150, BytesIn: 1000})
	}
	c.AddTrial(c.Judge(a, e))
}

func emptyCapacity() *Capacity {
	return NewCapacity(food.API, Gates{MaxP99: 100 * time.Millisecond, MinAccuracy: 0.99})
}

func TestEachMissHasItsWords(t *testing.T) {
	order := traffic.Step{Name: "order", Counts: traffic.Counts{Errors: map[string]int{"reset": 2}}}
	for want, trial := range map[string]capacity.Trial{
		"passed":                    {Passed: true},
		"missed: a rule was broken": {Miss: capacity.RuleBroken},
		"missed: accuracy is under 99% (order: 2 reset)": {Miss: capacity.Inaccurate, Bottleneck: order},
		"missed: p99 is over 100 ms":                     {Miss: capacity.TooSlow, Steps: []traffic.Step{order}},
		"missed: the backlog grew by 40.0 ms":            {Miss: capacity.BacklogGrew, Growth: 40 * ms},
		"faster than they were served":                   {Miss: capacity.FellBehind},
		"or memory; the judge was the bottleneck":        {Miss: capacity.NotSent, JudgeLimited: true},
	} {
		if got := emptyCapacity().AddTrial(trial).result(); !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestCapacitySizesASale(t *testing.T) {
	c := emptyCapacity()
	addTrial(c, capacity.Attempt{Rate: 1000}, 10*time.Millisecond)
	addTrial(c, capacity.Attempt{Rate: 1050}, time.Second)
	c.AddHistory(&history.History{Settings: history.Settings{Targets: []string{"http://a", "http://<b>"}}}, &checker.Result{Verdict: checker.Pass})
	c.Conclude(capacity.Result{Rate: 1000, Missed: 1050, Bound: capacity.Server}, &capacity.Demand{Buyers: 50_000, Within: 25 * time.Second, Headroom: 0.3})
	var text, html strings.Builder
	if c.Page().WriteText(&text) != nil || c.Page().WriteHTML(&html) != nil || c.ExitCode() != ExitPassed {
		t.Fatal("the report cannot be written, or did not pass")
	}
	for _, want := range []string{"capacity 1,000 buyers/s on 2 nodes", "Bottleneck: order; at 1,050", "Nodes: 6, each serving 500",
		"26.0 Mbit/s of replies and 5.20 of requests", "the shared store scales", "█│█"} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("no %q in:\n%s", want, &text)
		}
	}
	if page := html.String(); !strings.Contains(page, "<svg") || strings.Contains(page, "//<b>") {
		t.Error("the page has no chart, or a target's markup")
	}
}

func TestCapacityDrawsEveryTrial(t *testing.T) {
	c := emptyCapacity()
	addTrial(c, capacity.Attempt{Rate: 25, WarmUp: true}, time.Second)
	addTrial(c, capacity.Attempt{Rate: 500}, 250*time.Millisecond)
	addTrial(c, capacity.Attempt{Rate: 500}, 10*time.Millisecond)
	addTrial(c, capacity.Attempt{Rate: 500}, 10*time.Millisecond)
	c.Conclude(capacity.Result{Rate: 500, Bound: capacity.Dataset}, nil)
	drawings := 0
	for _, section := range c.Page().Sections {
		for _, b := range section.Blocks {
			drawn := len(b.Code) - 1
			if chart, ok := b.Picture.(Chart); ok {
				drawn = len(chart.Labels)
			} else if !b.TextOnly {
				continue
			}
			drawings++
			if drawn != len(c.Trials) {
				t.Errorf("%q shows %d of the %d trials", b.Label+b.Text, drawn, len(c.Trials))
			}
		}
	}
	var text strings.Builder
	if err := c.Page().WriteText(&text); err != nil || drawings != 3 || !strings.Contains(text.String(), "1 trial missed at or below this rate") {
		t.Errorf("%d drawings, error %v:\n%s", drawings, err, &text)
	}
}

func TestCapacityHasOneResult(t *testing.T) {
	for _, want := range []struct {
		verdict checker.Verdict
		found   capacity.Result
		result  string
		code    int
	}{
		{checker.Pass, capacity.Result{Rate: 100, Bound: capacity.Server}, "pass", 0},
		{checker.Pass, capacity.Result{Bound: capacity.Server}, "fail", 1},
		{checker.Pass, capacity.Result{Bound: capacity.Dataset}, "inconclusive", 3},
		{checker.Fail, capacity.Result{Rate: 100, Bound: capacity.Server}, "fail", 1},
		{checker.Inconclusive, capacity.Result{Rate: 100, Bound: capacity.Unsettled}, "inconclusive", 3},
	} {
		c := emptyCapacity()
		c.Verdict = want.verdict
		c.Conclude(want.found, nil)
		var file strings.Builder
		if err := c.WriteJSON(&file); err != nil {
			t.Fatal(err)
		}
		if c.ExitCode() != want.code || c.Page().Badge != strings.ToUpper(want.result) ||
			!strings.Contains(file.String(), `"result": "`+want.result+`"`) || !strings.Contains(file.String(), `"verdict": "`+string(want.verdict)+`"`) {
			t.Errorf("want %+v, got exit %d, headline %s and:\n%s", want, c.ExitCode(), c.Page().Badge, &file)
		}
	}
}
