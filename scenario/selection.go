package scenario

import (
	"context"
	"slices"

	"flashjudge/history"
	"flashjudge/scenario/check"
	"flashjudge/scenario/load"
)

// Selection is the part of a run that --only or a replay asks for.
type Selection struct {
	// Phases has each phase to run, with the rules that it is to test. It ends once those are all broken.
	// A phase with no rules is run whole.
	Phases map[history.Phase][]string
	// Races, if set, names the only races of an API file to run.
	Races []string
	// Bursts, if set, take the place of the usual ones in a test of the rules on stock.
	Bursts []history.Burst
}

// Test adds a rule to some phases.
func (s *Selection) Test(rule string, phases ...history.Phase) {
	for _, phase := range phases {
		s.Phases[phase] = append(s.Phases[phase], rule)
		if phase == history.Exploration { // it tries the orders of the checks again
			s.Test(rule, history.Checks)
		}
	}
}

// Wants reports whether a phase is to be run, or to go on.
func (r *Run) Wants(phase history.Phase) bool {
	if r.config.Only == nil {
		return true
	}
	rules, isSelected := r.config.Only.Phases[phase]
	if len(rules) == 0 {
		return isSelected
	}
	broken := r.BrokenRules(r.History())
	return slices.ContainsFunc(rules, func(rule string) bool { return !slices.Contains(broken, rule) })
}

// Only returns the run's selection, which is empty for a whole run.
func (r *Run) Only() Selection {
	if r.config.Only == nil {
		return Selection{}
	}
	return *r.config.Only
}

// runSelection runs the selected phases of a built-in API. The races come before the rush, as they
// are quicker and use up less.
func (r *Run) runSelection(ctx context.Context, plan load.Plan) error {
	if up, err := r.RunPreflight(ctx); !up {
		return err
	}
	if err := r.shareUnusedUsers(len(plan.Due)); err != nil {
		return err
	}
	if r.Wants(history.Checks) && !r.RunChecks(ctx) {
		return nil
	}
	if r.Wants(history.Exploration) {
		r.Checks.LeaveCart()
	}
	wantsRaces := r.Wants(history.Races)
	if wantsRaces && r.Monitor.Await(ctx) {
		release := r.keepFewClients()
		r.BeginRaces()
		r.Sale.Races(ctx, r)
		release()
	}
	wantsRush := r.Wants(history.Rush)
	if wantsRush && r.Monitor.Await(ctx) {
		rush, err := r.Rush(ctx, r.Plan(plan.Due))
		if err != nil {
			return err
		}
		load.SuggestConcurrency(r.Env, rush)
		if r.Wants(history.Races) && r.Monitor.Await(ctx) {
			r.BeginRaces()
			r.Sale.ProbeAfterRush(ctx, r)
		}
	}
	if !r.Audit(ctx, history.Races) || ctx.Err() != nil {
		return nil
	}
	defer r.keepFewClients()()
	if r.Wants(history.Checks) {
		r.Checks.RunCheck(ctx, check.ListStaysPrivate)
	}
	if wantsRaces || wantsRush {
		r.observe(ctx)
	}
	if r.Wants(history.Exploration) {
		r.explore(ctx)
	}
	return nil
}
