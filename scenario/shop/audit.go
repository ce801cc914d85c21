package shop

import (
	"context"
	"slices"

	"flashjudge/history"
	"flashjudge/scenario/buyer"
)

// Read makes an audit. It reads the list and the stock until two reads of the list are equal, and
// they agree with the replies or the settling time has passed. Once ctx has ended, it reads just once.
func (s *shop) Read(ctx context.Context, after history.Phase) *history.Audit {
	audit := s.audit(ctx, after)
	// After the races, the rush can still show that the list grows further.
	if after != history.Races {
		s.withdrawIfCut()
	}
	if !s.hasList() {
		return nil
	}
	return audit
}

// usedItems returns the items that an audit covers.
func (s *shop) usedItems() []*item {
	return keep(s.items, func(it *item) bool { return it.isUsed && !it.isScratch })
}

// recordList records the list as it is, with no wait. It proves what it shows, and nothing by what it lacks.
func (s *shop) recordList(ctx context.Context) {
	if l, err := s.readListing(ctx, s.usedItems()); err == nil && l != nil && l.oddState == "" && !l.isPartial {
		audit := s.auditOf(l, history.Races)
		audit.Interrupted = true
		s.Recorder.AddOps(audit.Lists[0].Reads)
		s.Recorder.AddAudit(*audit)
	}
}

func (s *shop) audit(ctx context.Context, after history.Phase) *history.Audit {
	items := s.usedItems()
	if !s.hasList() && !s.driver.HasStock || len(s.distrusted) > 0 || !s.run.Monitor.AwaitNode(ctx, buyer.AnyNode) {
		return nil
	}
	s.SetPhase(history.AuditPhase)
	if after == history.Rush && s.canWaitAgain() {
		s.WaitFor(ctx, ordersExpire, s.lastExpiry(items))
	}
	s.noteProven()
	start := s.Now()
	v, err := s.settle(ctx, items)
	s.hasWaitedLong = s.Now()-start > s.Settings.Settle/2
	if err != nil {
		if ctx.Err() == nil {
			s.Recorder.AddDoubt("The audit could not be made: " + err.Error() + ".")
		}
		return nil
	}
	if v.listing != nil && ctx.Err() == nil && !s.trustList(v, items) {
		return nil
	}
	for _, read := range v.stock {
		if v.listing == nil || !v.listing.isPartial {
			s.Recorder.AddOps([]history.Op{read.Op})
			s.Recorder.AddItemRead(read)
		}
	}
	if v.listing == nil {
		return nil
	}
	audit := s.auditOf(v.listing, after)
	audit.Interrupted = ctx.Err() != nil
	s.Recorder.AddOps(audit.Lists[0].Reads)
	s.list.seats = v.listing.seats
	return audit
}

func (s *shop) auditOf(l *listing, after history.Phase) *history.Audit {
	read := s.adminOp(s.driver.OrdersStep, l.start, l.end)
	return &history.Audit{After: after, Lists: []history.OrderList{{Reads: []history.Op{read}, Orders: l.orders}}}
}

// trustList withdraws the list, and returns false, if it shows something that the file does not explain.
// It notes the length of a list that lacks orders.
func (s *shop) trustList(v view, items []*item) bool {
	l, line := v.listing, s.driver.Line("orders")
	if s.hasDroppedUnpaid(v, items) {
		s.list.dropsUnpaid = true
		s.withdrawList("Unpaid orders have left the list, though no one cancelled them and they were not due to expire. " +
			"If the shop expires them, set `pay_within` to its time limit. Otherwise it loses orders.")
		return false
	}
	if l.oddState != "" {
		s.withdrawList("The list has orders in the state %s, and the file does not say whether those hold stock. "+
			"Add it to `cancelled` or `paid` in the section orders on line %d.", s.quote(l.oddState), line)
		return false
	}
	if s.sumOver(l, items, s.missing) > 0 {
		s.list.shortAt = append(s.list.shortAt, l.longest)
	}
	return true
}

// withdrawIfCut withdraws a list that lacked orders only when it had its greatest length, if that
// length looks like the size of a page or came twice.
func (s *shop) withdrawIfCut() {
	const minPage = 5
	if !s.hasList() {
		return
	}
	length, shortAt := s.list.longest, s.list.shortAt
	isStuck := len(shortAt) > 1 && length >= minPage && !s.driver.Orders.AsBuyer
	if len(shortAt) > 0 && slices.Min(shortAt) == length && (isStuck || isPageSize(length)) {
		s.withdrawList("The list stops growing at %d orders, so it most likely lacks its paging. "+
			"Use {{page}}, {{offset}} or {{cursor}} in the section orders on line %d, or remove its limit.", length, s.driver.Line("orders"))
	}
}

func isPageSize(length int) bool {
	return length > 0 && length%50 == 0 || slices.Contains([]int{5, 10, 12, 15, 16, 20, 24, 25, 30, 32, 40, 64, 128, 256, 512, 1024}, length)
}

// quote returns a value from the shop, ready for a message.
func (s *shop) quote(text string) string { return s.driver.SessionOf(0).Quote(text) }
