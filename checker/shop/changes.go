package shop

import (
	"cmp"
	"slices"
	"strings"

	"flashjudge/history"
)

// changes are the requests that may have paid for an order, or may have cancelled it.
type changes struct {
	// ops are in order of start. Refused ones are among them.
	ops []*history.Op
	// first is the earliest that may have had an effect, and acked the earliest that certainly had. Either may be nil.
	first, acked *history.Op
	// isQueued says that the shop took one that was certainly about the order, to carry it out later.
	isQueued bool
}

// add takes a request, and whether its success would mean that the order was changed.
func (c *changes) add(op *history.Op, decides bool) {
	c.ops = append(c.ops, op)
	if op.Outcome() != history.Failed {
		c.first = cmp.Or(c.first, op)
	}
	c.isQueued = c.isQueued || op.Reason == history.Pending && decides
	if op.OK() && decides && (c.acked == nil || op.End < c.acked.End) {
		c.acked = op
	}
}

// mayFollow reports whether one of the requests may have taken effect after another request did.
func (c *changes) mayFollow(other *history.Op) bool {
	return slices.ContainsFunc(c.ops, func(op *history.Op) bool {
		return op.Outcome() == history.Unknown || op.OK() && op.End >= other.Start
	})
}

// section is what the steps of pay, or of cancel, say of the order that they are about.
type section struct {
	lastStep history.Step
	// namesID says that they use {{order}}, and namesPurchase that they use anything of one purchase.
	namesID, namesPurchase, namesItem, namesSeat bool
}

func (m *model) sectionOf(kind history.Kind) (s section) {
	api := m.recorded.API
	ofPurchase := []string{"key"}
	for _, step := range api.Steps(history.Reserve, history.Order, history.Poll) {
		for _, c := range api.Endpoint(step).Captures {
			ofPurchase = append(ofPurchase, c.Name)
		}
	}
	for _, step := range api.Steps(kind) {
		e := api.Endpoint(step)
		s.lastStep = step
		s.namesID = s.namesID || sends(e, "{{order}}")
		s.namesSeat = s.namesSeat || sends(e, "{{seat}}")
		s.namesItem = s.namesItem || sends(e, "{{item.")
		s.namesPurchase = s.namesPurchase || slices.ContainsFunc(ofPurchase, func(name string) bool { return sends(e, "{{"+name+"}}") })
	}
	return s
}

// sends reports whether a step's path or body has a variable.
func sends(e *history.Endpoint, variable string) bool {
	return strings.Contains(strings.ReplaceAll(e.Path+e.Body, " ", ""), variable)
}

// findChanges gives each purchase the payments and cancellations that may concern its order.
func (m *model) findChanges() {
	var ops []*history.Op
	for i := range m.recorded.Ops {
		if op := &m.recorded.Ops[i]; (op.Kind == history.Pay || op.Kind == history.Cancel) && op.Probe != history.Unchecked {
			ops = append(ops, op)
		}
	}
	slices.SortFunc(ops, func(a, b *history.Op) int { return cmp.Compare(a.Start, b.Start) })
	pay, cancel := m.sectionOf(history.Pay), m.sectionOf(history.Cancel)
	for _, op := range ops {
		from := m.purchaseOf(op)
		if from == nil {
			continue
		}
		s := pay
		if op.Kind == history.Cancel {
			s = cancel
		}
		targets := m.targetsOf(op, from, s)
		if s.namesSeat && !s.namesID && (from.cancels.first != nil || m.isOldEnoughToExpire(op.End-from.start())) {
			targets = append(targets, m.laterHoldersOfSeat(from, op)...)
		}
		for _, p := range targets {
			c := &p.payments
			switch {
			case op.Probe == history.ForeignID:
				c = &p.foreignCancels
			case op.Kind == history.Cancel:
				c = &p.cancels
			}
			c.add(op, op.Step == s.lastStep && len(targets) == 1 && len(p.acks) == 1)
		}
	}
}

// targetsOf returns the purchases whose order a request of one purchase may be about. A poll answers
// for the user, and some steps name only the user or the item.
func (m *model) targetsOf(op *history.Op, from *purchase, s section) (targets []*purchase) {
	wasPolled := slices.ContainsFunc(from.ops, func(op *history.Op) bool { return op.Kind == history.Poll })
	if s.namesPurchase && !wasPolled {
		return []*purchase{from}
	}
	id := from.toldID
	if !s.namesID || slices.ContainsFunc(from.ops, func(op *history.Op) bool { return op.OK() && op.Kind == history.Poll && op.ID != id }) {
		id = 0
	}
	for _, p := range m.byUser[from.user] {
		isOtherItem := p.item != from.item && (s.namesItem || s.namesPurchase)
		isOtherID := id != 0 && p.hasID() && p.orderID() != id
		cameLater := op.Outcome() != history.Unknown && p.start() > op.End
		switch {
		case p.hasID() && p.orderID() == id:
			return []*purchase{p}
		case p.refusal == nil && !isOtherItem && !isOtherID && !cameLater:
			targets = append(targets, p)
		}
	}
	return targets
}

// laterHoldersOfSeat returns the purchases that may have had a purchase's seat by the time of a request.
// With the staff's credentials, a request that names only the seat acts on whoever has it.
func (m *model) laterHoldersOfSeat(from *purchase, op *history.Op) (holders []*purchase) {
	if m.seatOf == nil {
		m.seatOf = map[*purchase]string{}
		for _, grant := range m.shop.Grants {
			m.seatOf[m.purchase(grant.User, grant.Purchase)] = grant.Seat
		}
	}
	for _, p := range m.byItem[from.item] {
		if p != from && p.last().End > from.start() && p.start() <= op.End && p.acknowledged() && m.seatOf[p] == m.seatOf[from] {
			holders = append(holders, p)
		}
	}
	return holders
}

// summarizeChanges appends what the shared checks need to know how long a purchase's order lasted.
// Another buyer's cancellation is unknown whatever its reply, as only its effect is a fault.
func (p *purchase) summarizeChanges(ops []history.Op) []history.Op {
	add := func(op *history.Op, reason history.Reason) {
		if op == nil {
			return
		}
		own := *op
		own.User, own.Purchase, own.Args = p.user, p.number, p.ops[0].Args
		own.Probe, own.Reason = 0, reason
		ops = append(ops, own)
	}
	for _, c := range []*changes{&p.payments, &p.cancels} {
		if c.first != c.acked {
			add(c.first, history.Pending)
		}
		add(c.acked, 0)
	}
	add(p.foreignCancels.first, history.Pending)
	return ops
}

// allChanges returns every request that may have paid for a purchase's order, or cancelled it.
func (p *purchase) allChanges() []*history.Op {
	return slices.Concat(p.payments.ops, p.cancels.ops, p.foreignCancels.ops)
}
