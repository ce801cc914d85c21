package checker

import (
	"fmt"
	"slices"
	"time"

	"flashjudge/history"
)

// Sale is what the checker needs to know of a kind of sale.
type Sale struct {
	// Rules are its own, beside Common.
	Rules []*Rule
	// WrongReply, if set, returns the rule that a success of the wrong shape breaks, or nil for API.
	WrongReply func(*history.Op) *Rule
	// TestedBy returns those of its own rules that an answered request tested. It may depend only on
	// the request's phase, step, probe and outcome. The referee records the rules that take a race.
	TestedBy   func(*history.Op) []*Rule
	NewReferee func(*Case) Referee
}

// Referee applies a sale's own rules to one history.
type Referee interface {
	// Visit looks at one user's requests. It reports whether, as a buyer in the rush who got no
	// order, the user had a right outcome as far as can yet be told.
	Visit(u *User) (right bool)
	// Price returns an item's price, or zero if there is no such item.
	Price(item int32) int64
	// Mismatch says how the items differ from all that the request can have ordered, or returns
	// the zero Flaw.
	Mismatch(u *User, order *history.Op, items []history.OrderLine) Flaw
	// Sell notes an order that exists or may. Either the request or the listing may be nil.
	Sell(u *User, order *history.Op, listed *history.ListedOrder)
	// Finish applies the rules that span users.
	Finish()
}

// Case is one history being judged.
type Case struct {
	*history.History
	Result *Result
	// Partial says that no rule may argue from the absence of a request.
	Partial bool

	sale     *Sale
	referee  Referee
	users    *index
	findings map[*Rule]*tally
	tested   map[*Rule]phaseSet
	// blamed has the requests of the functional checks that broke some rule other than API.
	blamed   map[history.Op]*Rule
	breaches []breach

	orderIDs, listedIDs *idTable // the latter is made when first needed
	sharedIDs           map[uint64]bool
	// rightly marks, by slot, the buyers who are counted as right though they got no order.
	rightly               []bool
	judgeStopped, tooBusy int
	skew                  time.Duration
}

// Check judges the history of a whole run. It passes only if overselling, lost orders and double
// orders were tested.
func Check(h *history.History, sale *Sale) *Result {
	c := examine(h, sale)
	// A run that failed or was interrupted has a plainer reason for not passing.
	if c.Result.Verdict != Fail && len(h.Doubts) == 0 {
		c.doubtUntested()
	}
	if c.Result.Verdict == Pass && len(c.Result.Doubts) > 0 {
		c.Result.Verdict = Inconclusive
	}
	return c.Result
}

// CheckPartOfRun judges a history that was not meant to test every rule, such as that of a search
// for capacity. A pass says only that no rule was broken.
func CheckPartOfRun(h *history.History, sale *Sale) *Result { return examine(h, sale).Result }

func examine(h *history.History, sale *Sale) *Case {
	c := &Case{
		History: h, Partial: h.Partial, sale: sale, users: newIndex(h), findings: map[*Rule]*tally{},
		blamed: map[history.Op]*Rule{}, sharedIDs: map[uint64]bool{}, tested: map[*Rule]phaseSet{},
		Result: &Result{Rules: slices.Concat(Common, sale.Rules), Doubts: slices.Clone(h.Doubts), Sold: map[int32]int64{}},
	}
	for _, w := range h.Rush.Workers {
		c.skew, c.Partial = max(c.skew, 2*w.ClockError), c.Partial || w.Lost
	}
	c.referee, c.rightly = sale.NewReferee(c), make([]bool, c.users.size())
	c.indexIDs()
	c.Result.Confirmed = make([]time.Duration, 0, len(c.orderIDs.slots)/2)
	c.users.each(c.visit)
	c.referee.Finish()
	c.weakTokens()
	c.crashes()
	c.audits()
	c.checks()
	c.doubtUnanswered()
	c.coverReplies()
	c.conclude()
	return c
}

// Skew is how far the stored times of two users' requests may be out, one against the other. It
// is zero unless workers with clocks of their own took part. A user's own requests share a clock.
func (c *Case) Skew() time.Duration { return c.skew }

func (c *Case) visit(u *User) {
	if u.tooBusy() {
		c.tooBusy, c.Partial = c.tooBusy+1, true
		return
	}
	c.replies(u)
	c.refusals(u)
	c.coverDoubleOrder(u)
	confirmed := c.orders(u)
	right := c.referee.Visit(u) && len(u.rows) == 0 && !u.Tainted

	inRush, stopped := false, false
	for _, op := range u.Ops {
		if op.Phase == history.Rush {
			inRush, stopped = true, stopped || op.Reason == history.JudgeLimit
		}
	}
	switch r := c.Result; {
	case confirmed && u.acked.Phase == history.Rush:
		r.Buyers, r.Right, r.Confirmed = r.Buyers+1, r.Right+1, append(r.Confirmed, u.acked.End)
	case stopped:
		c.judgeStopped++
	case inRush && right:
		r.Buyers, r.Right, c.rightly[u.slot] = r.Buyers+1, r.Right+1, true
	case inRush:
		r.Buyers++
	}
}

// Untrue notes that a refusal was false. A buyer who went without an order was then not served rightly.
func (c *Case) Untrue(refusal *history.Op) {
	if slot := c.users.slot(refusal.User); c.rightly[slot] {
		c.rightly[slot] = false
		c.Result.Right--
	}
}

func (c *Case) doubt(format string, args ...any) {
	c.Result.Doubts = append(c.Result.Doubts, fmt.Sprintf(format, args...))
}

func (c *Case) conclude() {
	const tolerated = 100 // the judge may stop one buyer in this many
	r := c.Result
	slices.Sort(r.Confirmed)
	r.Findings, r.Coverage = c.weigh(), c.coverage()
	if c.judgeStopped*tolerated > r.Buyers {
		c.doubt("The judge ran out of ports, file handles or memory for %d buyers. "+
			"Raise `ulimit -n`, widen net.ipv4.ip_local_port_range, or lower --concurrency.", c.judgeStopped)
	}
	if c.tooBusy > 0 {
		c.doubt("%d users were not judged, as each has over %d requests on %ss, or over %d on one. Use a dataset with more users.",
			c.tooBusy, mostDealings, c.API.ReservationNoun, mostPerBasket)
	}
	r.Doubts, r.Verdict = slices.Compact(r.Doubts), Inconclusive
	switch {
	case len(r.Findings) > 0 && r.Findings[0].Severity == Violation:
		r.Verdict = Fail
	case len(r.Doubts) > 0:
	case c.Partial:
		c.doubt("Some requests are missing from the history.")
	case len(c.Audits) == 0 || c.Audits[0].Interrupted || len(c.Audits[0].Lists)+len(c.Audits[0].Unread) == 0:
		c.doubt("The run ended before the audit.")
	default:
		r.Verdict = Pass
	}
}
