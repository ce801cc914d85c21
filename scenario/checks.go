package scenario

import (
	"context"
	"errors"
	"fmt"
	"time"

	"flashjudge/history"
	"flashjudge/scenario/check"
	"flashjudge/scenario/checklist"
)

// RunPreflight checks this machine, waits for every node, and makes sure that each has the dataset
// and has sold nothing. If a node listens but logs no one in, that is a failed check and not an
// error, and up is false. A sale with its own phases is validated in place of the dataset.
func (r *Run) RunPreflight(ctx context.Context) (up bool, err error) {
	if err := r.awaitNodes(ctx); err != nil {
		return false, err
	}
	if r.Sale.Phases != nil {
		return r.Sale.Phases.Validate(ctx)
	}
	if r.config.Only != nil {
		r.readEarlierSales(ctx)
	}
	for _, node := range r.Nodes() {
		lines, answered := r.CheckData(node)
		if err := errors.Join(ctx.Err(), checklist.FirstFailure(lines...)); err != nil {
			return false, err
		}
		// If the administrator got no answer, see whether any user does.
		firstLogin := check.Check{Name: "preflight: a user can log in", Run: check.CanLogIn.Run}
		if !answered && r.Checks.RunCheck(ctx, firstLogin).Status == history.CheckFailed {
			return false, nil
		}
	}
	return true, nil
}

func (r *Run) awaitNodes(ctx context.Context) error {
	const minWait = 100 * time.Millisecond
	p := r.Preflight
	starting, cancel := context.WithTimeout(ctx, max(r.config.Wait, minWait))
	defer cancel()
	defer r.BeginWait("the nodes to come up (--wait)", r.Now()+r.config.Wait)()
	if _, err := p.FindNodes(starting); err != nil {
		return err
	}
	if r.config.SendLoad == nil {
		if err := checklist.FirstFailure(p.Limits(r.Settings.Concurrency)...); err != nil {
			return err
		}
	}
	if err := p.ReachAll(starting); err != nil {
		return errors.Join(ctx.Err(), err)
	}
	for _, node := range r.Nodes() {
		if p.AwaitLogin(starting, node) {
			p.DetectSilentClose(node)
		}
	}
	return nil
}

// CheckData checks that a node has the run's dataset and has sold nothing.
func (r *Run) CheckData(node int) (lines []checklist.Line, answered bool) {
	return r.Preflight.CheckData(node, r.config.Data.Users, r.Sale.Compare)
}

// RunChecks runs the functional checks, and reports whether the run should go on. By default it goes
// on after failed checks if a buyer can still buy, as the races may find something worse.
func (r *Run) RunChecks(ctx context.Context) bool {
	r.SetPhase(history.Checks)
	defer r.Checks.RecordWrongMessages()
	failed, buyingWorks := false, false
	var checks []check.Check
	if r.Sale.Phases == nil { // validation is all the checks of a sale that has its own phases
		checks = check.All(r.API, r.Sale.Checks)
	}
	for _, c := range checks {
		if !r.Monitor.Await(ctx) {
			return false
		}
		result := r.Checks.RunCheck(ctx, c)
		failed = failed || result.Status == history.CheckFailed
		// If ordinary requests time out, each further check would take as long and tell nothing new.
		timedOut := result.Status == history.CheckFailed && r.TimedOut(result.Op)
		if !buyingWorks && (timedOut || r.Checks.SlowReply() > 0) {
			if !r.canBuy(ctx) {
				return false
			}
			buyingWorks = true
		}
	}
	if !r.Settings.KeepGoing && r.hasViolation() {
		r.Recorder.AddNote("The run ended at the failed checks, as --keep-going=false asks.")
		return false
	}
	if failed && r.Progress.Orders.Load() == 0 && !r.canBuy(ctx) {
		return false
	}
	return r.Monitor.Await(ctx)
}

func (r *Run) hasViolation() bool {
	r.Checks.RecordWrongMessages()
	_, violation := r.config.BrokenRules(r.History())
	return violation
}

// canBuy reports whether one of a few buyers gets an order. If none does, it records why the run ends.
func (r *Run) canBuy(ctx context.Context) bool {
	const tries = 3
	for range tries {
		if !r.Monitor.Await(ctx) {
			return false
		}
		if r.buyOne(ctx) {
			return true
		}
	}
	if slow := r.Checks.SlowReply(); slow > 0 {
		r.Recorder.AddDoubt(fmt.Sprintf("A request took %v with no load, so no buyer can buy within the --timeout of %v. Raise it.",
			slow.Round(100*time.Millisecond), r.Settings.Timeout))
	} else {
		r.Recorder.AddNote("The run ended at the failed checks, as no buyer can place an order.")
	}
	return false
}

func (r *Run) buyOne(ctx context.Context) bool {
	b := r.Buyer()
	if b == nil {
		return false
	}
	defer b.Close()
	if r.Sale.Supply.Available(ctx) == 0 || !b.Login() {
		return false
	}
	reservation, ok := r.Sale.Supply.Reserve(b)
	if !ok {
		return false
	}
	op := b.Order(reservation)
	return op.OK()
}
