package buyer

import (
	"slices"

	"flashjudge/history"
)

// ProbeAccess sends, in the rush, requests that must be refused: a wrong password, a forged token on
// every step, and another buyer's reservation. It leaves the decoy for the next probing buyer to try.
// It reports whether nothing got through, so that the buyer can go on.
func (b *Buyer) ProbeAccess(own, decoy Reservation) bool {
	e := b.env
	first := len(b.ops)
	b.WithWrongPassword().SendLogin()
	for step, endpoint := range e.API.Endpoints {
		if endpoint.Kind != history.Login && endpoint.Kind != history.ListAll {
			b.WithToken(b.ForgeToken()).Call(history.Step(step), own)
		}
	}
	other := e.decoy.Load()
	if decoy.Size() > 0 {
		e.decoy.Store(&decoy)
	}
	if other != nil {
		for _, step := range e.API.StepsUsing(history.VarReservation) {
			b.Call(step, *other)
		}
	}
	return !slices.ContainsFunc(b.ops[first:], func(op history.Op) bool { return op.OK() })
}

// ProbeAfterOrder tries to order the reservation again, and reads the order back.
func (b *Buyer) ProbeAfterOrder(r Reservation) {
	b.Order(r)
	b.ReadBack()
	// A server may build the whole list before it checks who is asking. So only a few early buyers
	// ask for it, and only on the first worker.
	if n := b.env.orderProbes.Add(1); b.env.Part == 0 && (n == 3 || n == 10 || n == 30) {
		b.ProbeListAll()
	}
}
