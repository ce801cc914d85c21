// Package seat has the rules of the ticket sale. In the shared inventory a seat is an item with a
// stock of 1. This package says which rule the inventory's evidence breaks, and checks holds and maps.
package seat

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"flashjudge/checker"
	"flashjudge/history"
)

// The rules of this scenario, in addition to the shared ones.
var (
	SoldTwice = &checker.Rule{Name: "seat-sold-twice", Severity: checker.Violation, Impact: checker.Oversells,
		Fires:    "a seat is in two orders that were live together",
		Cause:    "Two holds were granted on it, or a timer or a late release freed it after it was sold.",
		Fix:      "Let the database decide: sell a seat only if its row is unsold and held by this hold.",
		Requires: "holds on one seat sent at once, of which one is granted and another is refused"}
	HeldTwice = &checker.Rule{Name: "seat-held-twice", Severity: checker.Violation, Impact: checker.BreaksOrders,
		Fires: "two holds on one seat were certainly live at once. A hold that was ordered never ends",
		Cause: "Seats are checked and taken in separate steps, or a cache is trusted when it says that a seat is free.",
		Fix:   "Check and take all the seats in one atomic step, and free only those that this hold still has."}
	PartialHold = &checker.Rule{Name: "partial-hold", Severity: checker.Violation, Impact: checker.BreaksService,
		Fires: "a refused hold kept some of its seats",
		Cause: "Seats are taken one by one, and those before the one that failed are not given back.",
		Fix:   "Take all or none in one transaction or script."}
	FalseTaken = &checker.Rule{Name: "false-taken", Severity: checker.Violation, Impact: checker.BreaksService,
		Fires: "a hold is refused because its seats are taken, though no hold, order or overlapping attempt can have had any of them",
		Cause: "A cache marks a seat as taken for longer than the hold lasts, or a busy lock is reported as a taken seat.",
		Fix:   "Clear the cache before answering a release, let its entries expire with the hold, and wait for locks."}
	StuckHold = &checker.Rule{Name: "stuck-hold", Severity: checker.Violation, Impact: checker.BreaksService,
		Fires: "a seat is not on sale again after release or expiry",
		Cause: "Expiry depends on timers that get lost, or a release misses one of the stores.",
		Fix:   "Store the moment of expiry with the seat, and compare it with the clock on every attempt."}
	BrokenHold = &checker.Rule{Name: "broken-hold", Severity: checker.Violation, Impact: checker.BreaksService,
		Fires: "an order is told that its hold has expired or does not exist, although the hold is certainly live",
		Cause: "Holds live on one node or in a cache that evicts them, or they end sooner than promised.",
		Fix:   "Keep holds in the shared store for as long as the reply promised."}
	WrongMap = &checker.Rule{Name: "wrong-map", Severity: checker.Violation, Impact: checker.BreaksService,
		Fires: "a map does not decode, differs from the venue, shows an unsold seat as sold, or is still wrong after `--settle`",
		Cause: "The encoder does not follow the format, a buffer is changed while it is sent, or a node misses updates.",
		Fix:   "Test the encoder on the format's test vectors, and rebuild each map from the store into a new buffer."}
)

// Sale is the seat scenario.
var Sale = &checker.Sale{
	Rules:       []*checker.Rule{SoldTwice, HeldTwice, PartialHold, FalseTaken, StuckHold, BrokenHold, WrongMap},
	UniqueItems: true,
	WrongReply: func(op *history.Op) *checker.Rule {
		if readsMap(op) {
			return WrongMap
		}
		return nil
	},
	TestedBy: testedBy,
	NewModel: func(a *checker.Analysis) checker.Model {
		return &model{CountedModel: checker.CountedModel{Analysis: a}, pastHolds: map[int32]*pastHolds{}}
	},
}

// readsMap tells a request for one area's map from one for the list of areas.
func readsMap(op *history.Op) bool { return op.Kind == history.Browse && op.Item() != 0 }

func testedBy(op *history.Op) []*checker.Rule {
	switch {
	case op.Probe != 0:
	case readsMap(op):
		return []*checker.Rule{WrongMap}
	case op.Kind == history.Reserve && op.OK():
		return []*checker.Rule{FalseTaken}
	case op.Kind == history.Reserve:
		return []*checker.Rule{PartialHold}
	case op.Kind == history.Release && op.OK():
		return []*checker.Rule{StuckHold}
	case op.Kind == history.Order:
		return []*checker.Rule{BrokenHold}
	}
	return nil
}

type model struct {
	checker.CountedModel
	pastHolds map[int32]*pastHolds // by seat, made when a diagnosis first needs them
}

// CheckUser checks the replies about each of the user's holds. A buyer was properly turned away if
// every request was answered, and the only refusal was that seats were taken.
func (m *model) CheckUser(u *checker.User) (turnedAway bool) {
	turnedAway = true
	for _, op := range u.Ops {
		switch {
		case op.Probe != 0:
			continue
		case op.Kind == history.Reserve && op.Reason == history.UnknownItem && op.Phase > history.Checks:
			m.ReportFalseRefusal(u, op, "seats that exist")
		case op.Kind != history.Reserve && op.Refused():
			m.checkRefusal(u, op)
		case op.Kind == history.Order && op.OK():
			m.checkNotReleased(u, op)
		}
		if op.Phase == history.Rush && (op.Kind == history.Order || !op.OK() && op.Reason != history.SoldOut) {
			turnedAway = false
		}
	}
	return turnedAway
}

// checkRefusal reports an order or a release that was refused although its hold was certainly live.
func (m *model) checkRefusal(u *checker.User, op *history.Op) {
	gone := op.Reason == history.Expired || op.Reason == history.UnknownReservation
	switch hold := m.LiveHold(u, op); {
	case hold == nil || !gone && op.Reason != history.NotOwner || u.MayHaveOrdered(op):
	case gone && op.Kind == history.Order:
		m.ReportOnce(BrokenHold, u, op, func() checker.Proof {
			return checker.Proof{Ops: u.PurchaseUpTo(op), Items: hold.Items(), Summary: fmt.Sprintf("User %d's order got %s at most %v into a hold of %v.",
				u.ID, m.API.Refusal(op.Reason).Code, (op.End - hold.Start).Round(100*time.Microsecond), m.Settings.Hold)}
		})
	case op.Phase > history.Checks:
		m.ReportFalseRefusal(u, op, "a live hold")
	}
}

// checkNotReleased reports a successful order of a hold that had been released. If an earlier order
// may have been placed, the release came too late to matter.
func (m *model) checkNotReleased(u *checker.User, order *history.Op) {
	released := func(op *history.Op) bool {
		return isRelease(op) && op.Probe == 0 && op.Purchase == order.Purchase && checker.Precedes(op, order)
	}
	first := u.Orders[slices.IndexFunc(u.Orders, func(op *history.Op) bool { return op.Purchase == order.Purchase })]
	if order == first && u.IntactAt(order.End) && slices.ContainsFunc(u.Ops, released) {
		m.ReportOnce(checker.API, u, order, func() checker.Proof { return u.Proof(order, "User %d ordered a hold after releasing it.", u.ID) })
	}
}

func isRelease(op *history.Op) bool { return op.Kind == history.Release && op.OK() }

// Compare treats the seats as sets, because a hold that named a seat twice may list it once.
func (m *model) Compare(u *checker.User, order *history.Op, lines []history.OrderLine) checker.Mismatch {
	held := cmp.Or(u.HoldOf(order), order).Items()
	same := len(lines) <= len(held)
	for _, line := range lines {
		same = same && slices.Contains(held, line.Item)
	}
	for _, id := range held {
		same = same && slices.Contains(lines, history.OrderLine{Item: id, Count: 1})
	}
	if !same {
		return checker.Mismatch{Text: "the hold was on seats " + history.JoinIDs(held)}
	}
	return checker.Mismatch{}
}

// CheckListed reports an order that charges for one seat twice.
func (m *model) CheckListed(u *checker.User, order *history.Op, listed *history.ListedOrder) {
	if order == nil || order.Phase != history.Exploration {
		return
	}
	for _, units := range checker.Net(listed.Lines, nil) {
		if units.Count > 1 {
			m.ReportOnce(checker.OddOrder, u, order, func() checker.Proof { return u.Proof(order, "User %d paid twice for seat %d.", u.ID, units.Item) })
		}
	}
}
