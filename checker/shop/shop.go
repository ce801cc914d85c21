// Package shop has the rules of a shop that an API file describes.
//
// There, a purchase is several requests, and a reply or a row of the order list may lack its id or
// its user. This package sums up each purchase as one request, and ties the rows to the purchases.
// The shared checks judge that summary. The rules about limits, seats, states and the stock that a
// read shows are then applied to the shared inventory.
package shop

import (
	"fmt"
	"slices"

	"flashjudge/checker"
	"flashjudge/checker/seat"
	"flashjudge/history"
)

// The rules of this scenario, in addition to the shared ones.
var (
	OverLimit = &checker.Rule{Name: "over-limit", Severity: checker.Violation, Impact: checker.BreaksOrders,
		Fires: "a user certainly held more units of an item at one moment than the API file's `limit`",
		Cause: "The server counts a user's orders, then stores the new one in a separate step, or it locks the session and not the user.",
		Fix:   "Count the user's units and store the order in one atomic step, under a lock or a unique key on the user and the item."}
	WrongStock = &checker.Rule{Name: "wrong-stock", Severity: checker.Violation, Impact: checker.BreaksService,
		Fires: "an item's stock is not what it started with, less its live orders. On an item that the run did not create, which others may be buying, it is a warning",
		Cause: "The stock is read and written back in separate steps, or a replayed or refused order takes units.",
		Fix:   "Change the stock by a relative update, in the transaction that stores the order."}
	WrongState = &checker.Rule{Name: "wrong-state", Severity: checker.Violation, Impact: checker.BreaksOrders,
		Fires: "an acknowledged payment or cancellation is not in the list, an order was paid after it was cancelled, or an unpaid one outlived `pay_within` plus --settle. A cancellation that may have followed the payment is a refund",
		Cause: "A payment and a cancellation each read the order and write it back, so one overwrites the other, or the change is acknowledged and then not stored.",
		Fix:   "Change the state with one conditional update, such as WHERE state = 'unpaid', and reply with success only if it changed the row."}
)

// Sale is the scenario of an API file.
var Sale = &checker.Sale{
	Rules:    []*checker.Rule{checker.Oversold, OverLimit, seat.SoldTwice, WrongStock, WrongState, checker.Undersold},
	Omits:    []*checker.Rule{checker.API, checker.WrongMessage, checker.FalseRefusal, checker.WeakToken, checker.Fragile},
	TestedBy: func(*history.Op) []*checker.Rule { return nil },
	NewModel: func(a *checker.Analysis) checker.Model {
		return &model{CountedModel: checker.CountedModel{Analysis: a}}
	},
}

type model struct {
	checker.CountedModel
	recorded *history.History
	shop     history.Shop

	purchases []*purchase           // by user, then by number
	byUser    map[int32][]*purchase // each by number
	byItem    map[int32][]*purchase // each in order of start
	rows      rows
	seatOf    map[*purchase]string // built on first use
	// These have the users, and the items, for whose orders a cancellation was sent.
	userHasCancel, itemHasCancel map[int32]bool
	// freeSteps is how many of the first steps of buy are known to take no stock.
	freeSteps int
	contents  [1]checker.Amount // reused from one call to the next
}

var _ checker.Summarizer = (*model)(nil)

// Summarize leaves the recorded history as it is.
func (m *model) Summarize(recorded *history.History) *history.History {
	m.recorded = recorded
	if recorded.Shop != nil {
		m.shop = *recorded.Shop
	}
	m.findPurchases()
	m.rows = newRows(m)
	for _, own := range m.byUser {
		m.decide(own)
	}
	m.findChanges()
	summary, api := *recorded, *recorded.API
	api.Policy.IdempotentOrders = true // one id is one order, whichever purchases were told of it
	summary.API = &api
	summary.Ops = m.summarizePurchases()
	summary.Audits = m.tieAudits()
	return &summary
}

// item returns what the run knows of an item.
func (m *model) item(id int32) history.ShopItem {
	if id < 1 || int(id) > len(m.shop.Items) {
		return history.ShopItem{}
	}
	return m.shop.Items[id-1]
}

// Contents returns a purchase's units. A shop may take a count below 1 as 1.
func (m *model) Contents(_ *checker.User, op *history.Op) checker.Contents {
	m.contents[0] = checker.Amount{Item: op.Item(), Min: max(0, op.Count()), Max: max(1, op.Count())}
	return m.contents[:]
}

// Compare allows any count for a purchase of less than one unit, and a count of 1 where the list may have none.
func (m *model) Compare(_ *checker.User, order *history.Op, lines []history.OrderLine) checker.Mismatch {
	p := m.purchaseOf(order)
	item, count := contentsOf(lines)
	if item == p.item && (count == p.count || p.isOdd() || count == 1 && m.rows.mayLackCount(p)) {
		return checker.Mismatch{}
	}
	return checker.Mismatch{Text: fmt.Sprintf("the purchase was of %d × %s", p.count, m.ItemName(p.item))}
}

// CheckUser records which of the user's purchases were told of an order that the audit confirmed.
func (m *model) CheckUser(u *checker.User) (turnedAway bool) {
	for _, p := range m.byUser[u.ID] {
		switch {
		case p.toldID != 0:
			p.confirmed = u.Confirmed(p.toldID)
		case p.last().Kind == history.Poll && p.last().OK(): // its order was left to the list
			p.confirmed = slices.ContainsFunc(m.byUser[u.ID], func(other *purchase) bool { return other.item == p.item && other.listed })
		}
	}
	return false
}

// Finish applies the rules that span users.
func (m *model) Finish() {
	m.freeSteps = m.countFreeSteps()
	for i := range m.Items {
		m.addPossibleClaims(&m.Items[i])
	}
	falseSoldOut := m.CheckStock()
	for _, op := range falseSoldOut {
		m.blameItem(checker.Undersold, op.Item())
	}
	m.countBuyers(falseSoldOut)
	m.checkLogins()
	m.checkStates()
	m.checkRows()
	m.checkListedUnits()
	m.checkSeats()
	for i := range m.Items {
		item := &m.Items[i]
		m.checkLimit(item)
		m.checkStockReads(item)
		m.coverSellOut(item)
	}
	m.coverPurchases()
	m.Result.Units = m.followUnits()
	for _, check := range m.Checks {
		if check.Status == history.CheckFailed {
			m.Result.Doubts = append(m.Result.Doubts, fmt.Sprintf("The check %q failed, so the API file may not fit the shop.", check.Name))
		}
	}
}

// checkLogins reports the wrong passwords that were accepted.
func (m *model) checkLogins() {
	for i := range m.recorded.Ops {
		if op := &m.recorded.Ops[i]; op.Probe == history.BadLogin && op.OK() {
			m.Report(checker.Access, int(op.NearMiss()), func() checker.Proof { return m.ProveAccepted(op, op.NearMiss().String()) })
		}
	}
}

// countBuyers sets the accuracy. Each purchase of the rush is a buyer, and so is each login there that failed.
func (m *model) countBuyers(falseSoldOut []*history.Op) {
	misled := map[*purchase]bool{}
	for _, op := range falseSoldOut {
		misled[m.purchaseOf(op)] = true
	}
	for _, p := range m.purchases {
		if last := p.last(); last.Phase == history.Rush && !p.isOdd() {
			turnedAway := last.Reason == history.OverLimit || p.toldOfOld || last.Reason == history.SoldOut && !misled[p]
			// An order that the shop cancelled unasked is not scored, but most likely just expired.
			isServed := p.confirmed || p.acknowledged() && p.isListedCancelled
			m.countBuyer(last, isServed && !p.hasFailedChange() || turnedAway && !m.rows.unexplained[p.user])
		}
	}
	for i := range m.recorded.Ops {
		if op := &m.recorded.Ops[i]; op.Phase == history.Rush && op.Kind == history.Login && !op.OK() {
			m.countBuyer(op, false)
		}
	}
	if r := m.Result; r.Busy > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("The shop's rate limit turned away %d of the rush's %d buyers. That does not lower the accuracy. "+
			"To measure the shop itself, raise the limit.", r.Busy, r.Buyers))
	}
}

func (m *model) countBuyer(last *history.Op, right bool) {
	m.CountBuyer(last, right)
	if !right && last.Reason == history.Busy {
		m.Result.Busy++
	}
}

// hasFailedChange reports whether the shop failed a purchase's payment or cancellation in the rush.
func (p *purchase) hasFailedChange() bool {
	isFailure := func(op *history.Op) bool {
		return op.Phase == history.Rush && !op.Answered() && op.Reason != history.JudgeLimit && (op.Reason != history.Unmatched || op.Status >= 500)
	}
	return slices.ContainsFunc(p.payments.ops, isFailure) || slices.ContainsFunc(p.cancels.ops, isFailure)
}
