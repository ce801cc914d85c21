package flashjudge

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/report"
)

func TestZeroFieldsHaveTheDefaultsAndPointersKeepZero(t *testing.T) {
	defaults, err := newRunner(Config{Reference: true, Seed: new(uint64(7))})
	if err != nil {
		t.Fatal(err)
	}
	want := history.Settings{Scenario: "food", Seed: 7, Concurrency: 1000, Timeout: 3 * time.Second, Settle: 15 * time.Second, KeepGoing: true}
	if got := defaults.nextRun; !reflect.DeepEqual(got.Settings, want) || got.Wait != 30*time.Second ||
		len(got.Data.Users) != dataset.DefaultUsers || defaults.gates.MinAccuracy != 0.9 {
		t.Errorf("the defaults are %+v, a wait of %v and %+v", got.Settings, got.Wait, defaults.gates)
	}

	zero := new(time.Duration(0))
	zeros, err := newRunner(Config{Reference: true, Scenario: "seat", Seed: new(uint64(0)), Settle: zero, Wait: zero,
		KeepGoing: new(false), Gates: Gates{MinAccuracy: new(0.0), MaxP99: zero}})
	if err != nil {
		t.Fatal(err)
	}
	if s, g := zeros.nextRun.Settings, zeros.gates; s.Seed != 0 || s.Settle != 0 || s.KeepGoing || zeros.nextRun.Wait != 0 || g.MinAccuracy != 0 || g.MaxP99 != 0 {
		t.Errorf("zeros gave %+v, a wait of %v and %+v", s, zeros.nextRun.Wait, g)
	}
}

func TestTheDataChoosesTheScenario(t *testing.T) {
	r, err := newRunner(Config{Reference: true, Data: dataset.Generate(dataset.Spec{Scenario: "seat", Users: 10})})
	if err != nil {
		t.Fatal(err)
	}
	if s := r.nextRun.Settings; s.Scenario != "seat" || s.Hold == 0 || r.gates.MaxP99 == 0 {
		t.Errorf("got %+v and %+v", s, r.gates)
	}
}

func TestAnInvalidConfigIsAnError(t *testing.T) {
	foods := dataset.Generate(dataset.Spec{Users: 10})
	for want, c := range map[string]Config{
		"exactly one of":                   {},
		"give 1 to":                        {Targets: []string{}},
		`no scenario "tea"`:                {Reference: true, Scenario: "tea"},
		"nothing to sell in the seat":      {Reference: true, Scenario: "seat", Data: foods},
		"nothing to sell in the food":      {Reference: true, Data: &dataset.Dataset{}},
		"--concurrency runs from 1":        {Reference: true, Concurrency: -1},
		"--timeout must be above zero":     {Reference: true, Timeout: -1},
		"--hold must be longer":            {Reference: true, Scenario: "seat", Hold: 1},
		"has no holds":                     {Reference: true, Hold: time.Minute},
		"--settle and --wait cannot":       {Reference: true, Wait: new(-time.Second)},
		"--runs is from 1":                 {Reference: true, Runs: 101},
		"--nodes runs from 1":              {Reference: true, Nodes: -1},
		"--fault applies only":             {App: "entry", Faults: []string{"oversell"}},
		"--min-accuracy takes a share":     {Reference: true, Gates: Gates{MinAccuracy: new(90.0)}},
		"--max-p99 takes a limit":          {Reference: true, Gates: Gates{StepP99: map[string]time.Duration{"order": -1}}},
		"--max-regression needs":           {Reference: true, Gates: Gates{MaxRegression: new(0.0)}},
		"--kill-node does not work with -": {Reference: true, Nodes: 2, KillNode: true, Workers: 1},
	} {
		if r, err := Run(t.Context(), c); r != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The nodes are this test binary. If they ran its tests, they would never listen.
func TestTheReferenceStartsFromAnyProgramAndLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	output, err := os.Create(t.TempDir() + "/output")
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	t.Chdir(dir)
	t.Setenv("TMPDIR", dir)
	stdout, stderr := os.Stdout, os.Stderr
	os.Stdout, os.Stderr = output, output
	r, err := Run(t.Context(), Config{Reference: true, Data: dataset.Generate(smallShop), Runs: 2, Concurrency: 40, Timeout: 30 * time.Second})
	os.Stdout, os.Stderr = stdout, stderr
	outcomeOf(t, r, err).want(t, report.ExitPassed)
	if len(r.Runs) != 2 {
		t.Errorf("there were %d runs", len(r.Runs))
	}
	if files, err := os.ReadDir(dir); err != nil || len(files) > 0 {
		t.Errorf("the run left %v (%v)", files, err)
	}
	if printed, err := os.ReadFile(output.Name()); err != nil || len(printed) > 0 {
		t.Errorf("the run printed %q (%v)", printed, err)
	}
}
