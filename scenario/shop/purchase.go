package shop

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"flashjudge/api"
	"flashjudge/api/apifile"
	"flashjudge/dataset"
	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/internal/sleep"
	"flashjudge/scenario/buyer"
)

// purchase is one purchase outside the rush, in a session of its own. One goroutine uses it at a time.
type purchase struct {
	*buyer.Buyer
	buyer.Purchase
	shop    *shop
	session *apifile.Session
	account *account
	item    *item

	// done counts the steps of buy that have succeeded. last is the latest request.
	done int
	last history.Op
	// isReplay is set for a copy that only repeats the last step.
	isReplay bool
	// isWatched keeps the trace of each exchange, for a message about a mistake.
	isWatched bool
	trace     *apifile.Trace
	// wording is that of the reply that said the purchase succeeded.
	wording string
	// seat is the one that its reply gave, and listedSeat the one that validation found in the list.
	seat, listedSeat string
	// isSuspect says that its success must be confirmed, whatever its wording.
	isSuspect bool
	// maxBusy is how long it goes on sending a step while the shop is busy.
	maxBusy time.Duration

	// staysUnpaid keeps its order from being paid for at once.
	staysUnpaid bool
	// These are of the last reply to a step of pay or cancel, if it is watched.
	changeTrace   *apifile.Trace
	changeWording string
}

// A purchase that has the shop to itself waits long for its turn. One of many by the same user does
// not, as a limit for each user may let only a few through.
const maxBusyAlone, maxBusyOfMany = 35 * time.Second, 2 * time.Second

// newPurchase returns a purchase of the next user.
func (s *shop) newPurchase(it *item, count int64) *purchase {
	return s.purchaseBy(s.users.next(s.sharesCart), it, count)
}

func (s *shop) purchaseBy(user int32, it *item, count int64) *purchase {
	p := &purchase{shop: s, item: it, isWatched: s.Phase() == history.Checks, maxBusy: maxBusyAlone}
	p.Item, p.Count = it.Number, count
	p.account, p.Number = s.users.begin(user)
	p.attach(s.BuyerAs(dataset.User{ID: user}, p.Number))
	return p
}

func (p *purchase) attach(b *buyer.Buyer) {
	p.Buyer = b
	p.session = sessionOf(b)
	b.Timeout = p.shop.patience()
	b.OnReply = p.onReply
}

func sessionOf(b *buyer.Buyer) *apifile.Session {
	session, _ := b.Session.(*apifile.Session) // the driver makes no other kind
	return session
}

// copy returns the same purchase on a connection of its own. It is closed when p is.
func (p *purchase) copy() *purchase {
	other := *p
	other.maxBusy = maxBusyOfMany
	other.attach(p.Clone())
	return &other
}

// replay returns a copy that sends the last step again.
func (p *purchase) replay() *purchase {
	again := p.copy()
	again.isReplay = true
	again.done = len(p.shop.driver.Buy) - 1
	return again
}

func (p *purchase) onReply(call *api.Call, reply *engine.Reply, result api.Result) {
	s := p.shop
	if s.observe != nil {
		s.observe(p.session.Trace(call, reply, result, s.reveal))
	}
	p.searchReply(reply, result)
	keep, kind := p.isWatched, s.API.Endpoint(call.Step).Kind
	if kind == history.Pay || kind == history.Cancel {
		if keep {
			p.changeTrace = p.session.Trace(call, reply, result, false)
			p.changeWording = p.session.Wording(call, reply)
		}
		return
	}
	if result.Reason == 0 && (kind == history.Order || kind == history.Poll) {
		s.rememberOrder(knownOrder{p.User.ID, string(result.ID), p.session.UserKey()})
		p.seat = string(result.Seat)
		p.wording = p.session.Wording(call, reply)
		keep = keep || !s.isConfirmed(p.wording)
	}
	if keep {
		p.trace = p.session.Trace(call, reply, result, false)
	}
}

// send sends a step of login or buy, and reports whether it succeeded.
func (p *purchase) send(ctx context.Context, step history.Step) bool {
	p.last = p.sendStep(ctx, step)
	return p.last.OK()
}

// sendStep sends a step, and again while the shop is busy.
func (p *purchase) sendStep(ctx context.Context, step history.Step) (op history.Op) {
	const firstPause, maxPause = 20 * time.Millisecond, 2 * time.Second
	var waited time.Duration
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		var result api.Result
		if p.shop.API.Endpoint(step).Kind == history.Login {
			op, result = p.Send(api.Call{Step: step}, nil)
		} else {
			op, result = p.SendStep(step, p.Purchase)
		}
		// Chance spreads out the buyers who were turned away together.
		wait := max(pause, result.RetryAfter) + time.Duration(p.Rand.Int64N(int64(pause)))
		waited += wait
		if op.Reason != history.Busy || waited > p.maxBusy || !sleep.For(ctx, wait) {
			return op
		}
	}
}

// logIn runs the section login, and reports whether that worked.
func (p *purchase) logIn(ctx context.Context) bool {
	p.account.login.Lock()
	defer p.account.login.Unlock()
	for _, step := range p.shop.driver.Login {
		if ctx.Err() != nil || !p.send(ctx, step) {
			return false
		}
	}
	return true
}

// begin logs in and begins the purchase, and reports whether that worked.
func (p *purchase) begin(ctx context.Context) bool {
	p.last = history.Op{Reason: history.JudgeLimit}           // until a request is sent
	if p.shop.sharesCart && p.shop.users.hasCart(p.User.ID) { // that cart would join the purchase
		return false
	}
	if ctx.Err() != nil || !p.logIn(ctx) {
		return false
	}
	p.shop.beginPurchase(p.Buyer, p.Purchase, p.item.Fresh)
	p.shop.readOldOrdersOf(ctx, p)
	return true
}

// beginIn begins the purchase in a copy of a session that is logged in.
func (p *purchase) beginIn(session *apifile.Session) {
	p.session = cloneSession(session)
	p.Session = p.session
	p.session.Begin(p.Item, p.Count)
}

// isReady reports whether only the last step is left.
func (p *purchase) isReady() bool { return p.done == len(p.shop.driver.Buy)-1 }

// advance sends the next step, which must not be the last, and reports whether it succeeded.
func (p *purchase) advance(ctx context.Context) bool {
	if ctx.Err() != nil {
		p.last.Reason = history.JudgeLimit
		return false
	}
	if !p.send(ctx, p.shop.driver.Buy[p.done]) {
		return false
	}
	p.done++
	return true
}

// prepare does all that comes before the last step, and reports whether that worked.
func (p *purchase) prepare(ctx context.Context) bool {
	return p.begin(ctx) && (p.isReady() || p.advanceToLast(ctx))
}

// advanceToLast sends the steps up to the last, and reports whether they succeeded. It sends the first
// even if the run is interrupted, as a round waits for it.
func (p *purchase) advanceToLast(ctx context.Context) bool {
	ok := p.advance(context.WithoutCancel(ctx))
	for ok && !p.isReady() {
		ok = p.advance(ctx)
	}
	return ok
}

// order sends the last step and any polls, and returns the request that decided the outcome.
func (p *purchase) order(ctx context.Context) history.Op {
	s := p.shop
	p.send(ctx, s.lastStep())
	if p.last.Reason == history.Pending {
		p.last = s.poll(ctx, p.Buyer, p.Purchase, p.last)
	}
	if !p.isReplay {
		s.rememberBuyer(p.Buyer)
	}
	if p.succeeded() && p.Count > 0 && !p.isReplay && s.Phase() != history.Checks {
		p.payIfExpiring(ctx)
		if !p.item.Fresh {
			s.keepOrder(p)
		}
	}
	return p.last
}

// complete makes the whole purchase, and reports whether it succeeded.
func (p *purchase) complete(ctx context.Context) bool {
	if p.prepare(ctx) {
		p.order(ctx)
	}
	return p.succeeded()
}

func (p *purchase) succeeded() bool { return isPlacing(&p.last) && p.last.OK() }

// isQueued reports whether the shop took the purchase, and has not said what became of it.
func (p *purchase) isQueued() bool { return isPlacing(&p.last) && p.last.Reason == history.Pending }

// isPlacing reports whether a request's success says that an order was placed.
func isPlacing(op *history.Op) bool { return op.Kind == history.Order || op.Kind == history.Poll }

// end closes the purchase's connections. What it has recorded stays readable.
func (p *purchase) end() {
	if !p.succeeded() && (p.done > 0 || p.last.Kind == history.Reserve && !p.last.Refused()) {
		p.shop.users.leftCart(p.account)
	}
	p.Close()
}

func endAll(purchases []*purchase) {
	for _, p := range purchases {
		p.end()
	}
}

// buy makes a whole purchase for the next user.
func (s *shop) buy(ctx context.Context, it *item, count int64) *purchase {
	p := s.newPurchase(it, count)
	defer p.end()
	p.complete(ctx)
	return p
}

// concurrently calls do with each index below n, as many at a time as the shop takes with ease.
func (s *shop) concurrently(n int, do func(i int)) {
	const minConcurrency, maxConcurrency = 4, 24
	var group errgroup.Group
	group.SetLimit(s.speed.fit(time.Second, minConcurrency, maxConcurrency))
	for i := range n {
		group.Go(func() error {
			do(i)
			return nil
		})
	}
	_ = group.Wait() // none returns an error
}
