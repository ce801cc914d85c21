package shop

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"flashjudge/history"
	"flashjudge/internal/sleep"
)

// settle returns a list, and the stock that was read between it and an equal list. It returns no
// stock if the list never stood still.
func (s *shop) settle(ctx context.Context, items []*item) (view, error) {
	const maxFailures, maxUnsteady, minPause, maxPause = 3, 3, 100 * time.Millisecond, time.Second
	if ctx.Err() != nil {
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.LongTimeout())
		defer cancel()
		l, err := s.readListing(last, items)
		return view{listing: l}, err
	}
	// progress is when the list last caught up with something. A queue may take longer to work off
	// than one order may take to show.
	var progress time.Duration
	minBehind := int64(math.MaxInt64)
	pause := min(maxPause, max(minPause, 2*s.list.lag))
	endWait := s.BeginWait(shopAgrees, s.Now()+s.Settings.Settle)
	defer func() { endWait() }()
	for failures, unsteady := 0, 0; ; {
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
		if behind := s.sumOver(v.listing, items, s.outOfDate); behind < minBehind {
			if minBehind < math.MaxInt64 {
				progress = s.Now()
				endWait()
				endWait = s.BeginWait(shopAgrees, progress+s.Settings.Settle)
			}
			minBehind = behind
		}
		stock, unsettled := s.sortOut(v, items, start, progress)
		switch {
		case len(unsettled) > 0:
			s.nudge(ctx, unsettled)
		case v.listing == nil || s.staysTheSame(ctx, v.listing, items, pause):
			return view{v.listing, stock}, nil
		default:
			unsteady++
		}
		if unsteady > maxUnsteady || !sleep.For(ctx, pause) {
			return view{listing: v.listing}, nil
		}
		pause = min(maxPause, 2*pause)
	}
}

// staysTheSame reports whether a listing is the same after a pause.
func (s *shop) staysTheSame(ctx context.Context, l *listing, items []*item, pause time.Duration) bool {
	sleep.For(ctx, pause)
	again, err := s.readListing(ctx, items)
	return err == nil && again.digest() == l.digest()
}

// sumOver adds up a count over the items of a listing, which may be nil.
func (s *shop) sumOver(l *listing, items []*item, count func(*listing, *item) int64) (sum int64) {
	for _, it := range items {
		if l != nil {
			sum += count(l, it)
		}
	}
	return sum
}

// sortOut returns the reads of the stock that can be judged, and the items to wait for: those on which a
// view differs from the replies, and was begun within the settling time. It does not wait for more
// proof of a rule that is already broken.
func (s *shop) sortOut(v view, items []*item, start, progress time.Duration) (stock []history.ItemRead, unsettled []*item) {
	for i, it := range items {
		isSettled := start > max(progress+s.Settings.Settle, s.ledger.settledAt(it.Number, start)) && !s.needsNudge(it, start)
		isListBehind := v.listing != nil && s.outOfDate(v.listing, it) > 0 && (!s.isProven("wrong-state") || s.missing(v.listing, it) > 0)
		switch {
		case isListBehind && !isSettled:
			unsettled = append(unsettled, it)
		case v.stock == nil:
		case isSettled || s.stockAgrees(v.listing, it, int64(v.stock[i].Value)):
			stock = append(stock, v.stock[i])
		case !s.isProven("wrong-stock"):
			unsettled = append(unsettled, it)
		}
	}
	return stock, unsettled
}

// nudge tries once to buy each item whose orders have come due, as some shops expire orders only then.
// The new order is cancelled or paid for if it can be, so that it does not come due in turn.
func (s *shop) nudge(ctx context.Context, items []*item) {
	now := s.Now()
	items = keep(items, func(it *item) bool { return s.needsNudge(it, now) })
	s.SetPhase(history.Races)
	defer s.SetPhase(history.AuditPhase)
	s.concurrently(len(items), func(i int) {
		it := items[i]
		it.lastNudge = now
		it.nudges++
		p := s.newPurchase(it, 1)
		p.staysUnpaid = len(s.cancel) > 0
		if p.complete(ctx) && p.staysUnpaid {
			p.change(ctx, s.cancel)
		}
		p.end()
	})
}

func (s *shop) needsNudge(it *item, now time.Duration) bool {
	const maxNudges = 3 // so that an audit does not wait for one such order after another
	return it.nudges < maxNudges && s.ledger.lastExpiryBy(it.Number, now) > it.lastNudge
}

func (s *shop) isProven(rule string) bool { return slices.Contains(s.proven, rule) }

// noteProven asks the checker what is broken so far, if a long wait may have proved something.
func (s *shop) noteProven() {
	if s.hasWaitedLong {
		s.hasWaitedLong = false
		s.proven = s.run.BrokenRules(s.run.History())
	}
}
