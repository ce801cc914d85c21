package buyer

import (
	"cmp"

	"flashjudge/api"
	"flashjudge/history"
)

// Purchase is some units of one item, bought through the steps of an API file.
type Purchase struct {
	Number uint16 // as in history.Op.Purchase
	Item   int32
	Count  int64
	// Owner is set if the purchase is another user's.
	Owner int32
	// Unchecked marks a purchase that is made only to learn how the shop behaves.
	Unchecked bool
}

// SendStep sends a step of a purchase that the buyer's session has begun, and records any seat that it got.
func (b *Buyer) SendStep(step history.Step, p Purchase) (history.Op, api.Result) {
	b.items = append(b.items[:0], p.Item)
	switch {
	case p.Unchecked:
		b.AsProbe(history.Unchecked)
	case p.Count < 1:
		b.AsProbe(history.WrongSize)
	}
	op, result := b.Send(api.Call{Step: step, Items: b.items, Count: p.Count, Repeat: true}, &Reservation{Owner: cmp.Or(p.Owner, b.User.ID), Purchase: p.Number})
	if len(result.Seat) > 0 && !p.Unchecked {
		b.env.Recorder.AddGrant(history.SeatGrant{User: b.User.ID, Purchase: p.Number, Seat: string(result.Seat)})
	}
	return op, result
}
