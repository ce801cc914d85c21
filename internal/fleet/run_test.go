package fleet

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"flashjudge/checker"
	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/scenario"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/load"
)

func openWithWorkers(t *testing.T, workers int) *Coordinator {
	f := open(t, Options{Workers: workers})
	for range workers {
		joinWorker(t, f.URL, nil)
	}
	return f
}

// wantEachOnce checks that every user of the rush logged in, and on one worker only.
func wantEachOnce(t *testing.T, h *history.History, users []dataset.User) {
	t.Helper()
	var got, want []int32
	for _, op := range h.Ops {
		if op.Phase == history.Rush && op.Kind == history.Login && op.Probe == 0 {
			got = append(got, op.User)
		}
	}
	for _, u := range users {
		want = append(want, u.ID)
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("%d logins for %d users, or not one each", len(got), len(want))
	}
}

func TestTheReferencePassesAWholeRun(t *testing.T) {
	t.Parallel()
	for name := range testData {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := openWithWorkers(t, 3)
			run := newRun(t, f, name)
			if err := f.PrepareRun(t.Context(), run, generousTimeout); err != nil {
				t.Fatal(err)
			}
			if err := run.All(t.Context(), run.Plan(nil)); err != nil {
				t.Fatal(err)
			}
			h, result := judge(t, run)
			wantClean(t, result, checker.Pass)
			wantEachOnce(t, h, run.RushUsers)
			if shown := run.Progress.Buyers.Load(); len(h.Rush.Workers) != 3 || int(shown) != len(run.RushUsers) {
				t.Errorf("progress shows %d of %d buyers, from %+v", shown, len(run.RushUsers), h.Rush.Workers)
			}
		})
	}
}

func TestOneFleetServesRunAfterRunAndCatchesFaults(t *testing.T) {
	t.Parallel()
	f := openWithWorkers(t, 2)
	for _, fault := range []string{"lost-order", "phantom-order"} {
		run := newRun(t, f, "food", fault)
		first, second := run.Plan(nil), run.Plan(nil)
		first.Users, second.Users = run.RushUsers[:1], run.RushUsers[1:]
		h, result := rush(t, f, run, first, second)
		wantEachOnce(t, h, run.RushUsers)
		if result.Verdict != checker.Fail || result.Findings[0].Rule.Name != fault {
			t.Errorf("%s: %s, %+v", fault, result.Verdict, result.Findings)
		}
	}
}

// The run's clock is four minutes ahead of one worker's, and as far behind another's.
func TestClocksFourMinutesApartMakeOneTimeline(t *testing.T) {
	t.Parallel()
	const skew, length = 4 * time.Minute, time.Second
	f := open(t, Options{Workers: 3})
	for _, ahead := range []time.Duration{0, skew, 2 * skew} {
		joinWorker(t, f.URL, func(env *buyer.Env, _ *scenario.Sale) {
			env.Engine.Epoch = env.Engine.Epoch.Add(-ahead)
		})
	}
	run := newRun(t, f, "seat")
	run.Engine.Epoch = run.Engine.Epoch.Add(-skew)
	run.Settings.Duration = length
	started := run.Now()
	h, result := rush(t, f, run, run.Plan(steady(600, length)))
	wantClean(t, result, checker.Pass)
	wantEachOnce(t, h, run.RushUsers[:600])
	audited := h.Audits[0].Lists[0].Reads[0].Start
	for _, w := range h.Rush.Workers {
		first, last := audited, started
		for _, op := range h.Ops {
			if op.Phase == history.Rush && op.User >= w.FirstUser && op.User <= w.LastUser {
				first, last = min(first, op.Start), max(last, op.End)
			}
		}
		if first < started || last > audited+w.ClockError || last-h.Rush.Start < length*9/10 || w.ClockError <= 0 {
			t.Errorf("%+v sent from %v to %v, in a run from %v to %v", w, first, last, started, audited)
		}
	}
}

func TestTheTrueOffsetIsAlwaysWithinTheError(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(low, high time.Duration) time.Duration {
			return time.Duration(rapid.Int64Range(int64(low), int64(high)).Draw(t, "time"))
		}
		measure := func(offset time.Duration) offsetRange {
			exchange := func() offsetRange {
				sent, there, back := draw(0, time.Hour), draw(0, time.Second), draw(0, time.Second)
				return offsetFromExchange(sent, sent+there+offset, sent+there+back)
			}
			return exchange().intersect(exchange()).intersect(exchange())
		}
		before := draw(-time.Hour, time.Hour)
		after := before + draw(-time.Second, time.Second)
		got := measure(before).union(measure(after))
		if (got.middle()-before).Abs() > got.maxError() || (got.middle()-after).Abs() > got.maxError() {
			t.Fatalf("%v ± %v misses %v or %v", got.middle(), got.maxError(), before, after)
		}
	})
}

func TestSplitKeepsUsersConcurrencyAndArrivals(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		workers, buyers := rapid.IntRange(1, 9).Draw(t, "workers"), rapid.IntRange(0, 50).Draw(t, "buyers")
		plan := load.Plan{Concurrency: rapid.IntRange(workers, 99).Draw(t, "concurrency"), Due: steady(buyers, time.Minute)}
		for i := range buyers {
			plan.Users = append(plan.Users, dataset.User{ID: int32(i)})
		}
		var whole load.Plan
		for i, part := range plan.Split(workers) {
			if len(part.Due) != len(part.Users) || i < buyers && part.Due[0] != plan.Due[i] {
				t.Fatalf("worker %d has %+v", i, part)
			}
			whole = load.Plan{Users: append(whole.Users, part.Users...), Concurrency: whole.Concurrency + part.Concurrency, Due: append(whole.Due, part.Due...)}
		}
		slices.Sort(whole.Due)
		if !slices.Equal(whole.Users, plan.Users) || !slices.Equal(whole.Due, plan.Due) || whole.Concurrency != plan.Concurrency {
			t.Fatalf("%+v became %+v", plan, whole)
		}
	})
}
