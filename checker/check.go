package checker

import (
	"fmt"
	"slices"
	"time"

	"flashjudge/internal/history"
	"flashjudge/internal/wire"
)

// Sale is what the checker needs to know of a kind of sale.
type Sale struct {
	// Rules are its own, beside Common.
	Rules []*Rule
	// Basket is what is ordered, as in "cart"; Opens is the step that makes one.
	Basket string
	Opens  wire.Step
	// Item is what is sold, as in "food".
	Item string
	// WrongReply names the rule for a success of the wrong shape, at the steps where it is not API.
	WrongReply map[wire.Step]*Rule
	// Body returns the JSON that one of its own steps sent, if any.
	Body       func(*history.Op) string
	NewReferee func(*Case) Referee
}

// Referee applies a sale's own rules to one history.
type Referee interface {
	// Visit looks at one user's requests. It reports whether, as a buyer in the rush who got no
	// order, the user had a right outcome as far as can yet be told.
	Visit(u *User) (right bool)
	// Price returns an item's price, and whether it exists.
	Price(item int32) (int64, bool)
	// Mismatch says how the items differ from all that the request can have ordered, or returns "".
	Mismatch(u *User, order *history.Op, items []history.Item) string
	// Sell notes an order that exists or may. Either the request or the listing may be nil.
	Sell(u *User, order *history.Op, listed *history.Order)
	// Finish applies the rules that span users.
	Finish()
}

// Case is one history being judged.
type Case struct {
	*history.History
	Result *Result

	sale     *Sale
	referee  Referee
	users    *index
	findings map[*Rule]*tally
	// blamed has the requests of the functional checks that broke some rule other than API.
	blamed map[history.Op]*Rule

	tokens, orderIDs map[uint64]*history.Op
	listedBy         map[uint64]int32 // made when first needed
	judgeStopped     int
	skew             time.Duration
}

// Check judges a history.
func Check(h *history.History, sale *Sale) *Result {
	c := &Case{
		History: h, sale: sale, users: newIndex(h), skew: skewOf(h), findings: map[*Rule]*tally{}, blamed: map[history.Op]*Rule{},
		Result: &Result{Rules: slices.Concat(Common, sale.Rules), Doubts: slices.Clone(h.Doubts), Sold: map[int32]int64{}},
	}
	c.referee = sale.NewReferee(c)
	c.indexIDs()
	c.users.each(c.visit)
	c.referee.Finish()
	c.weakTokens()
	c.audits()
	c.checks()
	return c.conclude()
}

func (c *Case) visit(u *User) {
	c.replies(u)
	c.refusals(u)
	confirmed := c.orders(u)
	right := c.referee.Visit(u)

	inRush, stopped := false, false
	for _, op := range u.Ops {
		if op.Phase == history.Rush {
			inRush, stopped = true, stopped || op.Failure == history.JudgeLimit
		}
	}
	switch {
	case confirmed != nil:
		c.Result.Confirmed = append(c.Result.Confirmed, confirmed.End)
		right = true
	case stopped:
		c.judgeStopped++
		return
	}
	if inRush {
		if c.Result.Buyers++; right {
			c.Result.Right++
		}
	}
}

func (c *Case) conclude() *Result {
	const tolerated = 100 // the judge may stop one buyer in this many
	r := c.Result
	slices.Sort(r.Confirmed)
	r.Findings = c.weigh()
	if c.judgeStopped*tolerated > r.Buyers {
		r.Doubts = append(r.Doubts, fmt.Sprintf("The judge ran out of ports or file handles for %d buyers. "+
			"Raise `ulimit -n`, widen net.ipv4.ip_local_port_range, or lower --concurrency.", c.judgeStopped))
	}
	failed := len(r.Findings) > 0 && r.Findings[0].Severity == Violation
	if len(c.Audits) == 0 && !failed && len(r.Doubts) == 0 {
		r.Doubts = append(r.Doubts, "The run ended before the audit.")
	}
	switch {
	case failed:
		r.Verdict = Fail
	case len(r.Doubts) > 0:
		r.Verdict = Inconclusive
	default:
		r.Verdict = Pass
	}
	return r
}
