package shop

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"flashjudge/history"
	"flashjudge/internal/sleep"
	"flashjudge/scenario/buyer"
)

// view is the list and the stock of some items, read one after the other.
type view struct {
	listing *listing // nil if there is no list
	stock   []history.ItemRead
}

// look reads the list and the stock, as far as the file has them.
func (s *shop) look(ctx context.Context, items ...*item) (v view, err error) {
	if s.hasList() {
		r, err := s.readList(ctx, items)
		if err != nil {
			return v, err
		}
		s.noteReturned(r, items)
		v.listing = s.toListing(r, items)
	}
	if !s.driver.HasStock {
		return v, nil
	}
	for _, it := range items {
		start := s.Now()
		units, err := s.readStock(ctx, it)
		if err != nil {
			return v, err
		}
		op := s.adminOp(s.driver.StockStep, start, s.Now())
		op.Args = history.ItemArgs(it.Number)
		v.stock = append(v.stock, history.ItemRead{Op: op, Item: it.Number, Value: int32(max(math.MinInt32, min(units, math.MaxInt32)))})
	}
	return v, nil
}

// adminOp stands for all the requests, queries or commands of one read.
func (s *shop) adminOp(step history.Step, start, end time.Duration) history.Op {
	const statusOK = 200
	return history.Op{Start: start, End: end, Status: statusOK, Step: step, Kind: s.API.Endpoint(step).Kind, Phase: s.Phase(), Node: uint8(s.office.Node)}
}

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

func (s *shop) audit(ctx context.Context, after history.Phase) *history.Audit {
	items := slices.DeleteFunc(slices.Clone(s.items), func(it *item) bool { return !it.isUsed || it.isScratch })
	if !s.hasList() && !s.driver.HasStock || len(s.distrusted) > 0 || !s.run.Monitor.AwaitNode(ctx, buyer.AnyNode) {
		return nil
	}
	s.SetPhase(history.AuditPhase)
	v, err := s.settle(ctx, items)
	if err != nil {
		if ctx.Err() == nil {
			s.Recorder.AddDoubt("The audit could not be made: " + err.Error() + ".")
		}
		return nil
	}
	if v.listing != nil && ctx.Err() == nil && !s.trustList(v.listing, items) {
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
	read := s.adminOp(s.driver.OrdersStep, v.listing.start, v.listing.end)
	s.Recorder.AddOps([]history.Op{read})
	s.list.seats = v.listing.seats
	return &history.Audit{After: after, Interrupted: ctx.Err() != nil, Lists: []history.OrderList{{Reads: []history.Op{read}, Orders: v.listing.orders}}}
}

// settle returns a list, and the stock that was read between it and an equal list. It returns no
// stock if the list never stood still.
func (s *shop) settle(ctx context.Context, items []*item) (view, error) {
	const maxFailures, extraReads, minPause, maxPause = 3, 3, 100 * time.Millisecond, time.Second
	if ctx.Err() != nil {
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.LongTimeout())
		defer cancel()
		v, err := s.look(last, items...)
		v.stock = nil
		return v, err
	}
	var previous view
	// progress is when the list last gained an order that it had lacked. A queue may take longer to
	// work off than one order may take to show.
	var progress time.Duration
	missing := int64(math.MaxInt64)
	pause := min(maxPause, max(minPause, 2*s.list.lag))
	for failures, late := 0, 0; ; {
		start := s.Now()
		v, err := s.look(ctx, items...)
		if err != nil {
			failures++
			if failures == maxFailures || errors.Is(err, errNoSession) || !sleep.For(ctx, maxPause) {
				return v, err
			}
			continue
		}
		failures = 0
		if now := s.totalMissing(v, items); now < missing {
			if previous.listing != nil {
				progress = s.Now()
			}
			missing = now
		}
		if s.isFinal(v, items, start, progress) {
			if v.listing == nil {
				return v, nil
			}
			if late > 0 && previous.listing.digest() == v.listing.digest() {
				return previous, nil
			}
			late++
		} else {
			late = 0
		}
		if late > extraReads || !sleep.For(ctx, pause) {
			v.stock = nil
			return v, nil
		}
		previous = v
		if late == 0 {
			pause = min(maxPause, 2*pause)
		}
	}
}

func (s *shop) totalMissing(v view, items []*item) (missing int64) {
	for _, it := range items {
		if v.listing != nil {
			missing += s.missing(v.listing, it)
		}
	}
	return missing
}

// isFinal reports whether, for each item, a view agrees with the replies or was begun after the settling time.
func (s *shop) isFinal(v view, items []*item, start, progress time.Duration) bool {
	s.ledger.update()
	for i, it := range items {
		if start >= max(progress, s.ledger.lastUse[it.Number])+s.Settings.Settle {
			continue
		}
		if v.listing != nil && s.missing(v.listing, it) > 0 || v.stock != nil && !s.stockAgrees(v.listing, it, int64(v.stock[i].Value)) {
			return false
		}
	}
	return true
}

// stockAgrees reports whether an item's stock is what the list, or else the replies, leave of it.
func (s *shop) stockAgrees(l *listing, it *item, stock int64) bool {
	t := s.ledger.tally(it.Number)
	high := it.Stock - t.sold
	low := high - t.unknown
	switch {
	case l != nil && l.isPartial:
		return true
	case l != nil:
		high = it.Stock + it.returned - l.units[it.Number].live
		low = high
	case !it.Fresh: // other people may be buying it
		return stock <= high
	}
	if s.cartsHoldStock {
		low -= t.inCarts
	}
	return low <= stock && stock <= high
}

// trustList withdraws the list, and returns false, if it has a state that the file does not explain.
// It notes the length of a list that lacks orders.
func (s *shop) trustList(l *listing, items []*item) bool {
	line := s.driver.Line("orders")
	if l.oddState != "" {
		s.withdrawList("The list has orders in the state %s, and the file does not say whether those hold stock. "+
			"Add it to `cancelled` or `paid` in the section orders on line %d.", s.quote(l.oddState), line)
		return false
	}
	if s.totalMissing(view{listing: l}, items) > 0 {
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
