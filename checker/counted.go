package checker

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"flashjudge/history"
)

// Counted is a sale of plain counted stock, in which each order or hold names its own units.
var Counted = &Sale{
	Rules: []*Rule{Oversold, Undersold},
	TestedBy: func(op *history.Op) []*Rule {
		if op.Probe == 0 && op.Kind == history.Order && op.OK() {
			return []*Rule{Undersold}
		}
		return nil
	},
	NewModel: func(a *Analysis) Model { return &CountedModel{Analysis: a} },
}

// CountedModel is the Model of Counted.
type CountedModel struct {
	*Analysis
	buffer Contents
}

// Contents returns the units that a request named. For the order of a hold, they are the hold's.
func (m *CountedModel) Contents(u *User, op *history.Op) Contents {
	if op.Kind == history.Order && m.policy.ReservationsHoldStock {
		op = cmp.Or(u.HoldOf(op), op)
	}
	m.buffer = m.buffer[:0]
	for _, id := range op.Items() {
		amount := m.buffer.Of(id)
		amount.Min++
		amount.Max++
	}
	return m.buffer
}

// Compare checks the net count of each item against the purchase's Contents.
func (m *CountedModel) Compare(u *User, order *history.Op, lines []history.OrderLine) Mismatch {
	contents := m.model.Contents(u, order)
	m.net = Net(lines, m.net)
	reservation, item := m.reservationNoun(), m.itemNoun()
	for _, want := range contents {
		var count int64
		if i := slices.IndexFunc(m.net, func(got Units) bool { return got.Item == want.Item }); i >= 0 {
			count = m.net[i].Count
		}
		switch {
		case want.Min <= count && count <= want.Max:
		case want.Min == want.Max:
			return Mismatch{Text: fmt.Sprintf("the %s held %d × %s %d", reservation, want.Min, item, want.Item)}
		default:
			return Mismatch{Text: fmt.Sprintf("the %s held from %d to %d × %s %d", reservation, want.Min, want.Max, item, want.Item)}
		}
	}
	for _, got := range m.net {
		if !slices.ContainsFunc(contents, func(want Amount) bool { return want.Item == got.Item }) {
			return Mismatch{Text: fmt.Sprintf("%s %d was not in the %s", item, got.Item, reservation)}
		}
	}
	return Mismatch{}
}

// CheckListed has no rule to apply.
func (*CountedModel) CheckListed(*User, *history.Op, *history.ListedOrder) {}

// CheckUser reports whether the user's last "sold out" came in the rush, and no order may have been placed.
func (*CountedModel) CheckUser(u *User) (turnedAway bool) {
	for _, op := range u.Ops {
		if op.Probe == 0 && op.Reason == history.SoldOut && (op.Kind == history.Order || op.Kind == history.Reserve) {
			turnedAway = op.Phase == history.Rush && len(u.Orders) == 0
		}
	}
	return turnedAway
}

// Finish applies the rules of counted stock, and records whether Oversold was tested.
func (m *CountedModel) Finish() {
	m.CheckStock()
	if m.Partial {
		return
	}
	for i := range m.Items {
		m.checkLastUnits(&m.Items[i])
		m.coverOversold(&m.Items[i])
	}
}

// CheckStock applies Oversold and Undersold. It returns the "sold out" refusals that were false.
func (m *CountedModel) CheckStock() (falseSoldOut []*history.Op) {
	var excesses []*Excess
	var oversold []int32
	for i := range m.Items {
		if x := m.Excess(&m.Items[i], certain); x != nil {
			excesses = append(excesses, x)
			oversold = append(oversold, x.Item.ID)
		}
	}
	for _, x := range excesses {
		for _, c := range x.Over {
			m.Blame(Oversold, c.Op)
		}
		// Show the item that is the most oversold. If each had an order that ended first, that may be the
		// cause, and the item with the fewest orders is easiest to follow.
		rank := int(int64(x.Item.Stock) - x.Peak)
		if m.users.ordersCanEnd && slices.ContainsFunc(x.Item.Claims, func(c Claim) bool { return c.Certain > 0 && c.Until <= x.Over[0].Op.End }) {
			rank = len(x.Item.Claims)
		}
		m.Report(Oversold, rank, func() Proof { return m.proveOversold(x, oversold) })
	}
	falseSoldOut = m.FalseSoldOut()
	for _, refusal := range falseSoldOut {
		m.Blame(Undersold, refusal)
		m.Report(Undersold, len(refusal.Items()), func() Proof { return m.proveUndersold(refusal) })
	}
	return falseSoldOut
}

// proveOversold shows the orders around the one that took the total above the stock.
func (a *Analysis) proveOversold(x *Excess, oversold []int32) Proof {
	const shownEachSide = 4
	item := x.Item
	proof := Proof{Items: oversold, Summary: fmt.Sprintf("%s had a stock of %d, and %d were sold.", capitalize(a.ItemName(item.ID)), item.Stock, x.Peak)}
	for _, c := range slices.Concat(x.Earlier[max(0, len(x.Earlier)-shownEachSide):], x.Over[:min(len(x.Over), shownEachSide)]) {
		proof.Ops = append(proof.Ops, c.Op)
	}
	left := int64(item.Stock)
	for _, c := range x.Earlier {
		left -= int64(c.Certain)
	}
	if first := x.Over[0]; !isUnrecorded(first.Op) {
		what := "order"
		if first.Op.Kind == history.Pay {
			what = "late payment"
		}
		proof.Details = []string{fmt.Sprintf("User %d's %s, in the %s, took %d with %d left. Orders accepted after it: %d.",
			first.Op.User, what, first.Op.Phase, first.Certain, left, len(x.Over)-1)}
	}
	if first := x.Over[0].Op; first.Phase == history.Exploration && !isUnrecorded(first) { // the cart's shape is then the likely cause
		proof.Ops = append(proof.Ops, a.User(first.User).PurchaseUpTo(first)...)
	}
	// Orders that are listed with more than their buyers asked for are the cause, so show one of them.
	enlarged := slices.DeleteFunc(slices.Concat(x.Earlier, x.Over), func(c *Claim) bool {
		asked := len(slices.DeleteFunc(slices.Clone(c.Op.Items()), func(id int32) bool { return id != item.ID }))
		if c.Op.IsCounted() {
			asked *= int(max(0, c.Op.Count()))
		}
		return c.Op.Phase == history.Exploration || asked == 0 || int(c.Certain) <= asked
	})
	if len(enlarged) > 0 {
		user := enlarged[0].Op.User
		proof.Details = append(proof.Details, fmt.Sprintf(
			"Orders listed with more of it than their %s held when they were sent: %d, such as user %d's.", a.reservationNoun(), len(enlarged), user))
		proof.Ops = slices.Concat(a.User(user).Proof(enlarged[0].Op, "").Ops, proof.Ops[len(proof.Ops)/4:len(proof.Ops)*3/4])
	}
	return proof
}

// proveUndersold shows the scarcest item of a refused purchase, and a few orders for it that were in flight.
func (a *Analysis) proveUndersold(refusal *history.Op) Proof {
	const maxShown = 6
	proof := Proof{Ops: []*history.Op{refusal}}
	scarcest, minLeft := int32(0), int64(math.MaxInt64)
	for _, amount := range a.model.Contents(a.User(refusal.User), refusal) {
		item := a.Item(amount.Item)
		proof.Items = append(proof.Items, item.ID)
		left := int64(item.Stock) - a.maxHeld(item, refusal.Start, refusal.End)
		if a.refusalsHaveClaims() {
			left += amount.Max // its own claim
		}
		if left < minLeft {
			scarcest, minLeft = item.ID, left
			proof.Summary = fmt.Sprintf("User %d asked for %d of %s in the %s, and was told that it was sold out with at least %d left.",
				refusal.User, a.wanted(amount), a.ItemName(item.ID), refusal.Phase, left)
		}
	}
	for _, op := range a.ordersFor(scarcest) {
		if op != refusal && op.Start <= refusal.End && op.End >= refusal.Start && len(proof.Ops) < maxShown {
			proof.Ops = append(proof.Ops, op)
		}
	}
	if len(proof.Ops) == 1 {
		proof.Details = []string{"No other order for it was in flight, so the units were lost earlier."}
	}
	return proof
}

// ordersFor returns the orders that named an item, whatever their outcome, in order of start.
func (a *Analysis) ordersFor(item int32) (orders []*history.Op) {
	for i := range a.Ops {
		if op := &a.Ops[i]; isOrder(op) && slices.Contains(op.Items(), item) {
			orders = append(orders, op)
		}
	}
	slices.SortFunc(orders, byStart)
	return orders
}

// checkLastUnits reports a server that will not sell units which it still shows. That is a violation,
// whereas losing units under contention is only Undersold. The proof is a false "sold out" for a
// single unit, with no other order for the item in flight, and a read after the settling time.
func (a *Analysis) checkLastUnits(item *Item) {
	var read *history.ItemRead
	for _, r := range a.Reads(item) {
		if r.Op.Phase == history.Races && r.Value > 0 && int64(r.Value) <= a.MaxLeft(item, &r.Op) && (read == nil || r.Op.Start > read.Op.Start) {
			read = r
		}
	}
	if read == nil {
		return
	}
	candidates := map[*history.Op]bool{}
	for _, d := range item.demands {
		r := a.refusals[d.refusal]
		candidates[r.op] = !r.mayBeTrue && r.units == 1 && r.op.End+a.Settings.Settle < read.Op.Start
	}
	var refusal *history.Op // the last that was alone
	orders := a.ordersFor(item.ID)
	lastEnd := -Forever
	for i, op := range orders {
		if candidates[op] && lastEnd < op.Start && (i+1 == len(orders) || orders[i+1].Start > op.End) {
			refusal = op
		}
		lastEnd = max(lastEnd, op.End)
	}
	if refusal == nil {
		return
	}
	a.Blame(API, refusal)
	a.Report(API, 1, func() Proof {
		return Proof{Items: []int32{item.ID}, Ops: []*history.Op{refusal, &read.Op}, Summary: fmt.Sprintf(
			"User %d was refused one unit of %s %d as sold out, with no other order for it in flight. More than %v later, %s still showed %d.",
			refusal.User, a.itemNoun(), item.ID, a.Settings.Settle, a.Describe(&read.Op), read.Value),
			Advice: Advice{
				Cause: "The stock check is off by one, or the last units are set aside for a node that cannot sell them.",
				Fix:   "Accept an order whenever the stock is at least its count, on every node.",
			}}
	})
}

// coverOversold looks for requests that raced for the last units of an item.
func (a *Analysis) coverOversold(item *Item) {
	firstRefusal := Forever
	// Only the requests around the last sale can have raced, and leaving out the rest saves sorting them.
	var competing []*history.Op
	for _, d := range item.demands {
		r := a.refusals[d.refusal]
		if forThisItem := d.mayBeShort || int32(d.units) == r.units; forThisItem && r.op.Start < item.lastSale {
			competing = append(competing, r.op)
			firstRefusal = min(firstRefusal, r.op.Start)
		}
	}
	for _, c := range item.Claims {
		if len(competing) > 0 && Acknowledged.units(&c) > 0 && c.Op.End > firstRefusal {
			competing = append(competing, c.Op)
		}
	}
	a.TestedIfRaced(competing, Oversold)
}
