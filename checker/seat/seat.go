// Package seat holds the rules of the ticket sale: a seat has one holder at a time, and is sold once.
//
// It reasons with the judge's clock alone. A hold began somewhere between its request and its
// reply, and may end up to history.ExpiryGrace sooner or later than promised.
package seat

import (
	"time"

	"flashjudge/checker"
	"flashjudge/history"
)

// The rules of this sale, beside the common ones.
var (
	SoldTwice = &checker.Rule{Name: "seat-sold-twice", Severity: checker.Violation, Impact: checker.Oversells,
		Fires:    "a seat is in two orders",
		Cause:    "Two holds were granted on it, or a timer or a late release freed it after it was sold.",
		Cure:     "Let the database decide: sell a seat only where its row is unsold and held by this very hold.",
		Requires: "holds on one seat sent at once, of which one is granted and another is refused"}
	HeldTwice = &checker.Rule{Name: "seat-held-twice", Severity: checker.Violation, Impact: checker.BreaksOrders,
		Fires: "two holds on a seat were certainly live at once; a hold that was ordered lives for good",
		Cause: "Seats are seen to be free and then taken in a separate step, or a cache's yes is believed.",
		Cure:  "Check and take all the seats in one atomic step, and free only those that this hold still has."}
	PartialHold = &checker.Rule{Name: "partial-hold", Severity: checker.Violation, Impact: checker.BreaksService,
		Fires: "a refused hold kept some of its seats",
		Cause: "Seats are taken one by one, and those before the one that failed are not given back.",
		Cure:  "Take all or none in one transaction or script."}
	FalseTaken = &checker.Rule{Name: "false-taken", Severity: checker.Violation, Impact: checker.BreaksService,
		Fires: "SEAT_TAKEN, though no hold, sale or overlapping attempt can have covered any of those seats then",
		Cause: "A cache says no for longer than the hold lasts, or a busy lock is reported as a taken seat.",
		Cure:  "Clear the cache before answering a release, let its entries lapse with the hold, and wait for locks."}
	StuckHold = &checker.Rule{Name: "stuck-hold", Severity: checker.Violation, Impact: checker.BreaksService,
		Fires: "a seat is not on sale again after release or expiry",
		Cause: "Expiry rests on timers that get lost, or a release misses one of the stores.",
		Cure:  "Store the moment of expiry with the seat, and compare it with the clock on every try."}
	BrokenHold = &checker.Rule{Name: "broken-hold", Severity: checker.Violation, Impact: checker.BreaksService,
		Fires: "an order got HOLD_EXPIRED or HOLD_NOT_FOUND although its hold was certainly live",
		Cause: "Holds live on one node or in a cache that evicts them, or they end sooner than promised.",
		Cure:  "Keep holds in the shared store for the whole of expires_in_ms."}
	WrongMap = &checker.Rule{Name: "wrong-map", Severity: checker.Violation, Impact: checker.BreaksService,
		Fires: "a map does not decode, differs from the venue, calls an unsold seat sold, or is still wrong once the sale settles",
		Cause: "The encoder departs from the format, a buffer is changed while it is sent, or a node misses updates.",
		Cure:  "Test the encoder on the format's vectors, and rebuild each map from the store into a new buffer."}
)

// Sale is the seat sale.
var Sale = &checker.Sale{
	Rules: []*checker.Rule{SoldTwice, HeldTwice, PartialHold, FalseTaken, StuckHold, BrokenHold, WrongMap},
	WrongReply: func(op *history.Op) *checker.Rule {
		if readsMap(op) {
			return WrongMap
		}
		return nil
	},
	TestedBy: testedBy,
	NewReferee: func(c *checker.Case) checker.Referee {
		r := &referee{Case: c, seats: make(map[int32]*seat, c.Data.SeatCount()), wildFrom: forever}
		for _, a := range c.Data.Areas {
			seats := make([]seat, len(a.Seats))
			for i, s := range a.Seats {
				seats[i], r.seats[s.ID] = seat{id: s.ID, price: a.Price, soldFrom: forever}, &seats[i]
			}
		}
		r.makeRoom()
		return r
	},
}

type referee struct {
	*checker.Case
	seats map[int32]*seat
	// denials are the holds that were refused with SEAT_TAKEN.
	denials []*history.Op
	// wildFrom is when a hold with an odd body may have taken seats that no one can name.
	wildFrom time.Duration
}

// seat is all that is known of one.
type seat struct {
	id, price int32
	tries     int32
	// possible has, for each try to hold it, all the time in which that may have covered it.
	possible timeline
	// certain has the times in which it was surely held or sold.
	certain []certainty
	// suspects is made when the seat is first falsely refused.
	suspects *suspects

	// soldFrom is the earliest that it can have been sold; sale is the first order known to have it.
	soldFrom time.Duration
	sale     *sale
}

// makeRoom sizes the records in advance, as growing them would leave several copies behind.
func (r *referee) makeRoom() {
	holds := 0
	for i := range r.Ops {
		if op := &r.Ops[i]; op.Kind == history.Reserve {
			holds++
			r.eachSeat(op, func(s *seat) { s.tries++ })
		}
	}
	r.denials = make([]*history.Op, 0, holds)
}

func (r *referee) Price(id int32) int64 {
	if s := r.seats[id]; s != nil {
		return int64(s.price)
	}
	return 0
}

// Visit follows each of the user's holds. A buyer who got no order was still served rightly if
// every request was answered, and the only refusal was that seats were taken.
func (r *referee) Visit(u *checker.User) (right bool) {
	right = true
	for _, op := range u.Ops {
		switch {
		case op.Kind != history.Reserve || op.Probe == history.BadBody:
		case op.Probe != history.OddBody:
			r.follow(u, op)
		case op.Outcome() != history.Failed:
			r.wildFrom = min(r.wildFrom, op.Start)
		}
		if op.Probe == 0 && op.Phase == history.Rush && (op.Kind == history.Order || !op.OK() && op.Reason != history.SoldOut) {
			right = false
		}
	}
	return right
}

func (r *referee) Finish() {
	for _, a := range r.Data.Areas {
		for _, s := range a.Seats {
			r.heldTwice(r.seats[s.ID])
		}
	}
	r.timeToSellOut()
	r.coverSoldTwice()
	if !r.Partial {
		r.falseDenials()
	}
	for i := range r.ItemReads {
		r.wrongMap(&r.ItemReads[i])
	}
}
