package scenario

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/internal/wire"
)

// Check is a functional check. It is written as straight-line code: each request must succeed
// unless the buyer is Expecting otherwise, and after the first that does not, none is sent.
type Check struct {
	Name string
	Run  func(t *Trial)
	// Once runs it a single time, across the nodes, and not on each with each way to send a token.
	Once bool
	// Sells marks a check that orders. It too runs once where goods are scarce.
	Sells bool
}

// Trial is one try of a check.
type Trial struct {
	*Run
	node     int
	inHeader bool
	client   *engine.Client
	buyers   []*Buyer

	// gap is how long to rest after each request, for a server that limits their rate.
	gap      time.Duration
	requests int
	// timeout, if set, replaces the run's for each request. slowest is the longest that one took.
	timeout, slowest time.Duration
	// last is the latest request. Its status is set when the trial is over.
	last    history.Check
	unknown bool
	// lapsed says that the outcome is unknown because a hold may have expired.
	lapsed bool
	// expiry is when the first of the trial's holds may lapse, or zero.
	expiry time.Duration
}

// Expires tells a check that one of its holds may lapse at a moment. A reply after that which
// surprises it proves nothing. Zero says that the check has waited for that on purpose.
func (b *Buyer) Expires(at time.Duration) {
	if t := b.trial; t != nil && (at == 0 || t.expiry == 0 || at < t.expiry) {
		t.expiry = at
	}
}

// late reports whether the latest request may have been answered as it was because a hold lapsed.
func (t *Trial) late() bool {
	op := t.last.Op
	return t.expiry != 0 && op != nil && op.Answered() && op.End > t.expiry &&
		(op.Step == wire.Hold || op.Step == wire.Release || op.Step == wire.Order)
}

// Over reports whether the trial has failed, or cannot go on.
func (t *Trial) Over() bool { return t.last.Status != "" }

// Stranger returns a buyer who is not logged in.
func (t *Trial) Stranger() *Buyer {
	b := t.buyerAt(t.client)
	if b == nil {
		t.Skip("the dataset has too few users")
		b = t.newBuyer(t.client, t.phase())
	}
	b.Node, b.InHeader, b.trial = t.node, t.inHeader, t
	t.buyers = append(t.buyers, b)
	return b
}

// Buyer returns a buyer who is logged in and has no order.
func (t *Trial) Buyer() *Buyer {
	b := t.Stranger()
	b.Login()
	return b
}

// Basket returns a basket that the buyer can order.
func (t *Trial) Basket(b *Buyer) Basket {
	if t.sale.Room() == 0 {
		t.Skip("there is too little on sale")
	}
	basket, _ := t.sale.Fill(b)
	return basket
}

// Require fails the trial, at its latest request, unless ok.
func (t *Trial) Require(ok bool, expected string) {
	if !ok && !t.Over() {
		t.last.Status, t.last.Expected = history.CheckFailed, expected
		t.lapsed = t.late()
		t.unknown = t.lapsed
	}
}

// Skip ends the trial because the data leaves no room for it.
func (t *Trial) Skip(why string) {
	if !t.Over() {
		t.last = history.Check{Status: history.CheckSkipped, Detail: why}
	}
}

// retry ends the trial as one that proved nothing.
func (t *Trial) retry(expected string) {
	if !t.Over() {
		t.Require(false, expected)
		t.unknown = true
	}
}

func (t *Trial) observe(b *Buyer, op *history.Op, r *engine.Reply, flaw error, want twist) {
	kept := *op
	t.requests++
	t.slowest = max(t.slowest, op.End-op.Start)
	t.last = history.Check{Op: &kept, Request: describeRequest(b, op), Actual: want.mask(describeReply(op, r, flaw))}
	switch {
	case want.anything && !op.Failure.Unsent(), want.success && op.Declined():
	case op.OK():
		t.Require(len(want.refusals) == 0 || want.success, want.String(op.Step))
	case op.Refusal != 0:
		t.Require(slices.Contains(want.refusals, op.Refusal), want.String(op.Step))
		if !t.Over() && string(b.textField(r.Body, "message")) != op.Refusal.Message() {
			t.messages.add(t.last)
		}
	case op.Failure == history.BadReply:
		t.Require(false, want.String(op.Step))
	default:
		t.retry(want.String(op.Step))
	}
	time.Sleep(t.gap)
}

func refusalText(r wire.Refusal) string { return fmt.Sprintf("%d %s", r.Status(), r.Body()) }

// String says what was expected of a request.
func (t *twist) String(step wire.Step) string {
	success := strings.TrimSpace(fmt.Sprintf("%d %s", step.Endpoint().Success, step.Endpoint().Reply))
	switch {
	case t.success:
		return success + ", or a refusal"
	case len(t.refusals) == 0:
		return success
	}
	texts := make([]string, len(t.refusals))
	for i, r := range t.refusals {
		texts[i] = refusalText(r)
	}
	return strings.Join(texts, " or ")
}
