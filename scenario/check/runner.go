package check

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"flashjudge/history"
	"flashjudge/internal/sleep"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/health"
)

const (
	// A check fails once the same request of it has had maxErrors errors, or maxTimeouts timeouts.
	maxErrors   = 20
	maxTimeouts = 4
	// A check is unanswered once its holds have expired under it maxExpiries times, or after maxAttempts.
	maxExpiries = 4
	maxAttempts = 300
	// maxPause bounds the wait between requests to a server that limits their rate.
	maxPause = 40 * time.Millisecond

	interrupted = "the run was stopped"
	nodeStopped = "the node had stopped answering"
)

// Runner runs checks and records their results.
type Runner struct {
	// SkipShed records a check as skipped if the server shed its requests or left them unanswered.
	// A search for capacity sets it, as the checks alone may exceed a server's rate limit.
	SkipShed bool

	env     *buyer.Env
	monitor *health.Monitor
	supply  buyer.Supply
	plenty  int

	messages wrongMessages
	// firstOrders are the first few that checks placed, and firstCart is the one from LeaveCart.
	firstOrders []Order
	firstCart   Order
	// slowReply is how long a reply took, once one has needed more than the timeout.
	slowReply atomic.Int64
	// holdAdvice is set once a check could not be finished before its holds expired.
	holdAdvice atomic.Pointer[string]
}

// NewRunner returns a runner. A check that places orders runs on every node only if the supply has plenty for each.
func NewRunner(env *buyer.Env, monitor *health.Monitor, supply buyer.Supply, plenty int) *Runner {
	return &Runner{env: env, monitor: monitor, supply: supply, plenty: plenty}
}

// SlowReply returns how long a reply to a check took, if one needed more than the timeout, or else zero.
func (r *Runner) SlowReply() time.Duration { return time.Duration(r.slowReply.Load()) }

// RunCheck runs a check on each node and with each way to send a token, until it fails. It records
// the result and returns it.
func (r *Runner) RunCheck(ctx context.Context, c Check) history.Check {
	nodes := r.env.Nodes()
	inHeader := []bool{false, true}
	if c.Once || c.Orders && r.supply.Available(ctx) < r.plenty*len(nodes) {
		nodes = []int{buyer.AnyNode}
		inHeader = inHeader[:1]
	}
	start := r.env.Now()
	result := history.Check{Status: history.CheckPassed}
	for _, node := range nodes {
		for _, tokenInHeader := range inHeader {
			if result.Status == history.CheckPassed {
				result = r.retryUntilAnswered(ctx, c, node, tokenInHeader)
			}
		}
	}
	result.Name, result.Start, result.End = c.Name, start, r.env.Now()
	if r.SkipShed && (result.Status == history.CheckUnanswered || shed(result)) {
		r.env.RecordSkipped(c.Name, Shed)
	} else {
		r.env.RecordCheck(result)
	}
	return result
}

// Shed is the Detail of a check that was skipped because of SkipShed.
const Shed = "it got no answer to judge"

// retryUntilAnswered starts the check again, with fresh users, whenever an attempt proves nothing.
func (r *Runner) retryUntilAnswered(ctx context.Context, c Check, node int, tokenInHeader bool) history.Check {
	// The errors and timeouts are those at the furthest request that any attempt has reached.
	var furthest, errors, timeouts, expiries int
	var lastError history.Check
	var pause time.Duration
	for range maxAttempts {
		if !sleep.For(ctx, time.Duration(errors)*5*time.Millisecond) {
			return history.Check{Status: history.CheckSkipped, Detail: interrupted}
		}
		if !r.monitor.AwaitNode(ctx, node) {
			return history.Check{Status: history.CheckSkipped, Detail: nodeStopped}
		}
		t := &T{Runner: r, ctx: ctx, node: node, tokenInHeader: tokenInHeader, pause: pause}
		// A slow server is not a wrong one. The last attempt gets much longer, and so do all once one has needed that.
		if timeouts == maxTimeouts-1 || r.SlowReply() > 0 {
			t.timeout = r.env.LongTimeout() + r.monitor.Backlog()
		}
		t.run(c)
		if t.unknown && shed(t.result) {
			pause = min(2*pause+time.Millisecond, maxPause)
		}
		if t.timeout > 0 && !t.unknown && t.slowest > r.env.Settings.Timeout {
			r.slowReply.Store(int64(t.slowest))
		}
		switch {
		case !t.Ended():
			return history.Check{Status: history.CheckPassed}
		case t.result.Status == history.CheckSkipped && errors > 0:
			return history.Check{Status: history.CheckUnanswered, Detail: t.result.Detail + " to try again after: " + lastError.Actual}
		case !t.unknown:
			return t.result
		case t.result.Op.Reason == history.JudgeLimit:
			return history.Check{Status: history.CheckUnanswered, Detail: t.result.Actual}
		case t.expired:
			expiries++
			if expiries == maxExpiries || r.holdAdvice.Load() != nil {
				return history.Check{Status: history.CheckUnanswered, Detail: r.adviseLongerHold(t.slowest)}
			}
			continue
		case t.requests < furthest:
			continue
		case t.requests > furthest:
			furthest = t.requests
			errors, timeouts = 0, 0
		}
		lastError = t.result
		errors++
		if r.env.TimedOut(lastError.Op) {
			timeouts++
		}
		if errors == maxErrors || timeouts == maxTimeouts {
			return r.failIfLive(ctx, lastError, errors)
		}
	}
	return history.Check{Status: history.CheckUnanswered, Detail: "too many requests failed, such as: " + lastError.Actual}
}

// failIfLive returns a check that kept failing at one request. If the node has crashed, that is the
// finding, and the check is skipped.
func (r *Runner) failIfLive(ctx context.Context, failed history.Check, attempts int) history.Check {
	if !r.monitor.AwaitNode(ctx, int(failed.Op.Node)) {
		return history.Check{Status: history.CheckSkipped, Detail: nodeStopped}
	}
	failed.Detail = fmt.Sprintf("tried %d times", attempts)
	return failed
}

// adviseLongerHold gives the same advice for every check whose holds expired before it was done.
func (r *Runner) adviseLongerHold(latency time.Duration) string {
	const requestsPerHold = 15 // more than any check sends while it has a hold
	enough := max(requestsPerHold*latency, 2*r.env.Settings.Hold).Truncate(time.Second) + time.Second
	advice := fmt.Sprintf("the holds expired first, as requests take up to %v. Give the server and the judge a longer --hold, such as %v",
		latency.Round(time.Millisecond), enough)
	r.holdAdvice.CompareAndSwap(nil, &advice)
	return *r.holdAdvice.Load()
}
