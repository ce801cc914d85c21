package main

import (
	"cmp"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"flashjudge"

	"github.com/spf13/pflag"

	"flashjudge/checker"
	"flashjudge/history"
	"flashjudge/report"
)

// parseGates returns the gates that the flags give a saved run whose limit on every p99 is a second.
func parseGates(t *testing.T, args ...string) (report.Gates, error) {
	t.Helper()
	dir := savedRun(t, t.TempDir())
	criteria := report.Criteria{Schema: report.Schema, Gates: &report.Gates{MinAccuracy: flashjudge.DefaultMinAccuracy, MaxP99: time.Second}}
	if err := criteria.Save(dir); err != nil {
		t.Fatal(err)
	}
	var c flashjudge.CheckConfig
	fs := pflag.NewFlagSet("gates", pflag.ContinueOnError)
	fs.SetOutput(io.Discard)
	addGateFlags(fs, &c.Gates, "", "")
	if err := cmp.Or(fs.Parse(args), refuseZeroValues(fs)); err != nil {
		return report.Gates{}, err
	}
	r, err := flashjudge.Check(t.Context(), dir, c)
	if err != nil {
		return report.Gates{}, err
	}
	return *r.Criteria().Gates, nil
}

// savedReport returns a folder with the reports of a run.
func savedReport(t *testing.T, verdict checker.Verdict, score int, settings history.Settings) string {
	t.Helper()
	r := report.Build(&history.History{Settings: settings}, &checker.Result{Verdict: verdict}, nil)
	r.Score = score
	dir := t.TempDir()
	if err := r.Save(dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestGateFlags(t *testing.T) {
	type limits = map[string]time.Duration
	for args, want := range map[string]report.Gates{
		"": {MinAccuracy: 0.9, MaxP99: time.Second, StepP99: limits{}},
		"--min-score 0 --min-accuracy 99.9% --max-p99 0": {MinScore: new(0), MinAccuracy: 0.999, StepP99: limits{}},
		"--min-accuracy 0 --max-p99 order=5s":            {MaxP99: time.Second, StepP99: limits{"order": 5 * time.Second}},
		"--max-p99 login=1m,2s --max-p99 order=1h": {
			MinAccuracy: 0.9, MaxP99: 2 * time.Second, StepP99: limits{"login": time.Minute, "order": time.Hour}},
	} {
		if got, err := parseGates(t, strings.Fields(args)...); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v, %v; want %+v", args, got, err, want)
		}
	}
	got, err := parseGates(t, "--baseline", savedReport(t, checker.Pass, 500, history.Settings{Scenario: "food", Seed: 9}), "--max-regression", "5%")
	if err != nil || got.Baseline.Score != 500 || got.MaxRegression != 0.05 {
		t.Errorf("a baseline gave %+v, %v", got, err)
	}
}

func TestBadGateFlagsSayWhatToDo(t *testing.T) {
	for arg, want := range map[string]string{
		"--min-score=-1": "below 0", "--min-accuracy=90": "from 0 to 1", "--min-accuracy=NaN": "from 0 to 1", "--min-accuracy=": "from 0 to 1",
		"--max-p99=100": "with its unit", "--max-p99=-1s": "above zero", "--max-p99=": "is empty",
		"--max-p99=hold=1s": "its steps are login, foods, cart, add, order", "--max-regression=5%": "needs --baseline", "--baseline=": "is empty",
		"--baseline=" + t.TempDir(): "has no report.json",
		"--baseline=" + savedReport(t, checker.Fail, 0, history.Settings{Scenario: "food"}):                    "a run that passed",
		"--baseline=" + savedReport(t, checker.Inconclusive, 500, history.Settings{Scenario: "food"}):          "a run that passed",
		"--baseline=" + savedReport(t, checker.Pass, 500, history.Settings{Scenario: "food", Concurrency: 10}): "and the baseline with --concurrency 10",
	} {
		if _, err := parseGates(t, arg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", arg, err, want)
		}
	}
}

func FuzzGateFlags(f *testing.F) {
	f.Add("99.5%", "order=1ms")
	f.Add("0x1p-2%", "=")
	f.Fuzz(func(t *testing.T, accuracy, p99 string) {
		g, err := parseGates(t, "--min-accuracy="+accuracy, "--max-p99="+p99)
		if inRange := g.MinAccuracy >= 0 && g.MinAccuracy <= 1 && g.MaxP99 >= 0; err == nil && !inRange {
			t.Errorf("accepted %+v", g)
		}
	})
}

func TestASavedLimitOnOneStepCanBeLifted(t *testing.T) {
	t.Parallel()
	o := openShop(t).judge(t.Context(), t, "--timeout", "20s", "--max-p99", "order=1ns")
	if code, output := printed(t, "report", o.dir, "--max-p99", "order=0"); o.code == report.ExitPassed || code != report.ExitPassed {
		t.Fatalf("exit %d, and then %d:\n%s", o.code, code, output)
	}
}
