// Package check runs the functional checks: short tests of the API, one request at a time.
package check

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/internal/sleep"
	"flashjudge/scenario/buyer"
)

// Check is a functional check. It is written as straight-line code. Each request must succeed unless
// the buyer was told to Expect something else, and after the first surprise no more are sent.
type Check struct {
	Name string
	Run  func(t *T)
	// Once runs it a single time, on any nodes. By default it runs on each node, with the token in
	// the query and again with it in a header.
	Once bool
	// Orders marks a check that places an order. It too runs only once if there is little on sale.
	Orders bool
}

// T is one attempt at a check.
type T struct {
	*Runner
	ctx           context.Context
	node          int
	tokenInHeader bool
	// pause is the wait after each request, for a server that limits their rate.
	pause time.Duration
	// timeout, if set, replaces the run's for each request.
	timeout time.Duration

	// mayDecline skips the attempt at a refusal.
	mayDecline bool

	client   *engine.Client
	cleanups []func()
	requests int
	slowest  time.Duration
	// result describes the latest request. Its Status is set once the attempt has ended.
	result history.Check
	// unknown says that the attempt proved nothing, and expired that this is because a hold may have expired.
	unknown, expired bool
	// expiry is when the first of the attempt's holds may expire, or zero.
	expiry time.Duration
}

func (t *T) run(c Check) {
	t.client = t.env.Engine.NewClient()
	c.Run(t)
	for _, cleanup := range t.cleanups {
		cleanup()
	}
	t.client.Disconnect()
}

// Context ends when the run is interrupted.
func (t *T) Context() context.Context { return t.ctx }

// Ended reports whether the attempt has failed or was skipped.
func (t *T) Ended() bool { return t.result.Status != "" }

// guest returns a buyer who has no order and is not logged in.
func (t *T) guest() *buyer.Buyer {
	b := t.env.BuyerOn(t.client)
	if b == nil {
		t.Skip("the dataset has too few users")
		b = t.env.NewBuyer(t.client)
	}
	return t.observe(b, b.Finish)
}

// admin returns the administrator, who is not logged in.
func (t *T) admin() *buyer.Buyer {
	b := t.env.AdminOn(t.node)
	return t.observe(b, b.Close)
}

// Resume returns a buyer from earlier in the run, who still has the same token.
func (t *T) Resume(earlier *buyer.Buyer) *buyer.Buyer {
	b := earlier.Clone()
	return t.observe(b, b.Close)
}

// observe makes a buyer's requests part of the attempt.
func (t *T) observe(b *buyer.Buyer, cleanup func()) *buyer.Buyer {
	b.Node = t.node
	b.TokenInHeader = t.tokenInHeader
	b.Timeout = t.timeout
	b.Observer = t
	t.cleanups = append(t.cleanups, cleanup)
	return b
}

// Buyer returns a buyer who has no order and is logged in.
func (t *T) Buyer() *buyer.Buyer {
	b := t.guest()
	b.Login()
	return b
}

// Reserve returns a reservation that the buyer can order.
func (t *T) Reserve(b *buyer.Buyer) buyer.Reservation {
	t.SkipIfSoldOut()
	r, _ := t.supply.Reserve(b)
	return r
}

// SkipIfSoldOut skips the check if there may be nothing left to order.
func (t *T) SkipIfSoldOut() {
	if t.supply.Available(t.ctx) == 0 {
		t.Skip("there is too little on sale")
	}
}

// Skip ends the attempt because it cannot be carried out.
func (t *T) Skip(why string) {
	if !t.Ended() {
		t.result = history.Check{Status: history.CheckSkipped, Detail: why}
	}
}

// HoldsExpire is what a run waits for while it lets holds age.
const HoldsExpire = "holds to expire (--hold)"

// SleepUntil lets the check's holds age, until a moment on the run's clock.
func (t *T) SleepUntil(at time.Duration) {
	if !t.Ended() && !t.env.WaitFor(t.ctx, HoldsExpire, at) {
		t.Skip(interrupted)
	}
}

// ForgetHolds says that the check has let its holds so far expire on purpose. Otherwise a surprise
// after a hold's expiry proves nothing.
func (t *T) ForgetHolds() { t.expiry = 0 }

// Require fails the attempt, at its latest request, unless ok.
func (t *T) Require(ok bool, expected string) {
	if ok || t.Ended() {
		return
	}
	t.result.Status = history.CheckFailed
	t.result.Expected = expected
	t.expired = t.mayBeDueToExpiry(t.result.Op)
	t.unknown = t.expired
}

func (t *T) mayBeDueToExpiry(op *history.Op) bool {
	return t.expiry != 0 && op != nil && op.Answered() && op.End > t.expiry &&
		(op.Kind == history.Reserve || op.Kind == history.Release || op.Kind == history.Order)
}

// RequireOrder reads the buyer's orders, and fails the attempt unless they are exactly the one given.
func (t *T) RequireOrder(b *buyer.Buyer, placed history.Op, r buyer.Reservation) {
	units := r.Items[:r.Size()]
	want := map[int32]int32{}
	var total int64
	for _, id := range units {
		item, _ := t.env.Item(id)
		want[id]++
		total += int64(item.Price)
	}
	orders := b.ReadBack()
	right := len(orders) == 1 && orders[0].ID == placed.ID && orders[0].Total == total
	if right {
		got := map[int32]int32{}
		for _, line := range orders[0].Lines {
			got[line.Item] += line.Count
		}
		maps.DeleteFunc(got, func(_, count int32) bool { return count == 0 })
		right = maps.Equal(got, want)
	}
	t.Require(right, fmt.Sprintf("one order, with the id that was acknowledged, the units %s and a total of %d", history.JoinIDs(units), total))
	if !t.Ended() {
		t.rememberOrder(Order{b, placed, r})
	}
}

// Observe compares a reply with what was expected. Buyers call it.
func (t *T) Observe(e buyer.Exchange) {
	op, want := &e.Op, e.Expected
	t.requests++
	t.slowest = max(t.slowest, op.End-op.Start)
	t.result = history.Check{Op: op, Request: e.Request, Actual: e.Reply}
	expected := t.describe(want, op.Step)
	switch {
	case want.Anything && !op.Reason.Unsent():
	case want.AnyRefusal && op.Declined():
	case t.mayDecline && (op.Declined() || op.Refused() && op.Reason != history.InvalidToken):
		t.Skip("the server refuses that to a user who has ordered")
	case op.OK():
		t.Require(want.AllowsSuccess(), expected)
	case op.Refused():
		t.Require(want.AnyRefusal || slices.Contains(want.Refusals, op.Reason), expected)
		if !t.Ended() && e.WrongMessage {
			t.addWrongMessage(t.result)
		}
	default:
		t.Require(false, expected)
		t.unknown = op.Reason != history.BadReply
	}
	if op.OK() && op.Kind == history.Reserve && t.env.API.Policy.ReservationsHoldStock && t.expiry == 0 {
		t.expiry = op.Start + t.env.Settings.Hold - history.ExpiryGrace
	}
	sleep.For(t.ctx, t.pause)
}

// describe says what was expected of a request.
func (t *T) describe(want buyer.Expectation, step history.Step) string {
	endpoint := t.env.API.Endpoint(step)
	var texts []string
	if want.AllowsSuccess() {
		texts = append(texts, strings.TrimSpace(fmt.Sprintf("%d %s", endpoint.Success, endpoint.Reply)))
	}
	if want.AnyRefusal {
		texts = append(texts, "a refusal")
	}
	for _, reason := range want.Refusals {
		texts = append(texts, t.describeRefusal(reason))
	}
	return strings.Join(texts, " or ")
}

func (r *Runner) describeRefusal(reason history.Reason) string {
	refusal := r.env.API.Refusal(reason)
	return fmt.Sprintf(`%d {"code":%q,"message":%q}`, refusal.Status, refusal.Code, refusal.Message)
}

// shed reports whether a check failed at a reply which says that the server has too much load.
func shed(c history.Check) bool {
	return c.Status == history.CheckFailed && c.Op != nil &&
		(c.Op.Status == http.StatusTooManyRequests || c.Op.Status == http.StatusServiceUnavailable)
}
