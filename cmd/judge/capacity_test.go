package main

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"flashjudge/capacity"
	"flashjudge/dataset"
	"flashjudge/internal/sales"
	"flashjudge/reference"
	"flashjudge/report"
	"flashjudge/scenario/checklist"
)

// tinySale serves a sale with room for a few trials, and returns the flags that name it.
func tinySale(t *testing.T, s *sales.Scenario, faults ...string) []string {
	t.Helper()
	data, dir := dataset.Generate(dataset.Spec{Scenario: s.Name, Users: 240, Foods: 10, Stock: 1000, Seats: 1000}), filepath.Join(t.TempDir(), "data")
	if err := data.Save(t.Context(), dir, false); err != nil {
		t.Fatal(err)
	}
	cluster, err := s.Reference.Start(t.Context(), reference.Options{Data: data, Faults: faults}, 2)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return []string{"--scenario", s.Name, "--data", dir, "--target", strings.Join(cluster.URLs, ","), "--timeout", "20s", "--concurrency", "50", "--json"}
}

func decoded[T report.Capacity | report.Checklist](t *testing.T, args ...string) (code int, result T) {
	t.Helper()
	var out, progress strings.Builder
	code = execute(t.Context(), &out, &progress, args)
	if err := json.Unmarshal([]byte(out.String()), &result); err != nil {
		t.Fatalf("exit %d, %v:\n%s", code, err, &progress)
	}
	return code, result
}

func TestCapacityFollowsDoctorAndUsesUpTheData(t *testing.T) {
	for _, s := range sales.All {
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			sale, out := tinySale(t, s), t.TempDir()
			if code, list := decoded[report.Checklist](t, append([]string{"doctor"}, sale...)...); code != report.ExitPassed {
				t.Fatalf("doctor: exit %d, %+v", code, list)
			}
			code, c := decoded[report.Capacity](t, append([]string{"capacity", "--out", out, "--max-p99", "20s", "--expect", "900", "--within", "1s"}, sale...)...)
			if code != report.ExitPassed || c.Rate == 0 || c.Plan == nil || len(c.Steps) < len(s.API.Endpoints)-3 || !report.HoldsCapacity(out) {
				t.Errorf("capacity: exit %d, %+v", code, c)
			}
			if short := c.Bound == capacity.Dataset; short != strings.HasPrefix(c.Dataset, "judge data ") || short && !c.AtLeast {
				t.Errorf("bound by %s, at least %v, needs %q", c.Bound, c.AtLeast, c.Dataset)
			}
			if code, list := decoded[report.Checklist](t, append([]string{"doctor"}, sale...)...); code != report.ExitFailed || list.Status != checklist.Fail {
				t.Errorf("doctor on a used sale: exit %d, %+v", code, list)
			}
		})
	}
}

func TestABrokenServerHasNoCapacity(t *testing.T) {
	t.Parallel()
	code, c := decoded[report.Capacity](t, append([]string{"capacity", "--out", t.TempDir()}, tinySale(t, sales.All[0], "counter-ids")...)...)
	if code != report.ExitFailed || c.Rate != 0 || len(c.Trials) != 1 || c.Trials[0].Passed || len(c.Findings) == 0 || c.Findings[0].Rule != "duplicate-id" {
		t.Errorf("exit %d, %+v", code, c)
	}
}

func TestPlanningFlagsSayWhatIsWrong(t *testing.T) {
	for args, want := range map[string]string{
		"capacity":                            "exactly one of",
		"capacity --reference --expect 5":     "needs --within",
		"capacity --reference --within 5s":    "only with --expect",
		"capacity --reference --trial 10ms":   "--trial runs from",
		"capacity --reference --max-p99 0s":   "above zero",
		"capacity --reference --max-p99 x=1s": "no such step",
		"doctor":                              "--target",
		"doctor --target=":                    "give 1 to",
	} {
		if code, out := printed(t, strings.Fields(args)...); code != report.ExitUsage || !strings.Contains(out, want) {
			t.Errorf("%s: exit %d, want %q in %q", args, code, want, out)
		}
	}
}
