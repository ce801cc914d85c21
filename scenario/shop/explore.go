package shop

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"flashjudge/history"
	"flashjudge/scenario/race"
)

// randomSequence has at most one wait, as each takes the whole of pay_within.
func (s *shop) randomSequence(r *rand.Rand) (q sequence) {
	actions := []action{buys}
	if len(s.pay) > 0 {
		actions = append(actions, pays)
	}
	if len(s.cancel) > 0 {
		actions = append(actions, cancels, cancels)
	}
	for length := minMoves + r.IntN(maxMoves-minMoves); len(q) < length; {
		m := move{buyer: r.IntN(sequenceBuyers), action: actions[r.IntN(len(actions))]}
		if m.action == buys {
			m.count = 1 + r.Int64N(min(s.maxCount, sequenceStock))
		}
		q = append(q, m).normal()
	}
	if s.canWaitAgain() && r.IntN(3) > 0 { // two in three wait
		q = slices.Insert(q, 1+r.IntN(len(q)), move{action: waits})
	}
	return q
}

// sequencesRound plays random sequences. It shrinks the shortest one that breaks a rule, for the report.
func (s *shop) sequencesRound(x *race.Race, _ int) string {
	const purchasesEach = 10
	n := min(s.speed.fit(roundTime/purchasesEach, 2, maxSequences), s.usersAtOnce()/sequenceBuyers)
	if n == 0 {
		return "it needs more users"
	}
	r := s.NewRand()
	sequences := make([]sequence, n)
	for i := range sequences {
		sequences[i] = s.randomSequence(r)
	}
	if slices.ContainsFunc(sequences, sequence.hasWait) {
		for i, q := range sequences {
			if !q.hasWait() { // it ends with the others, so its orders expire too
				sequences[i] = append(q, move{action: waits})
			}
		}
	}
	slices.SortStableFunc(sequences, byLength)
	broken, obstacle := s.play(x, sequences)
	x.RemarkIf(len(broken) > 0, fmt.Sprintf("%d sequences", len(broken)))
	if i := slices.IndexFunc(broken, isFailure); i >= 0 {
		s.shrink(x, sequences[i], broken[i], n)
	}
	return obstacle
}

func isFailure(rules []string) bool { return len(rules) > 0 }

// shrink notes the shortest part of a sequence that breaks a rule. It plays up to n parts that do not
// wait, and only if none fails, n that do.
func (s *shop) shrink(x *race.Race, q sequence, rules []string, n int) {
	for _, withWait := range []bool{false, true} {
		parts := keep(q.parts(), func(part sequence) bool { return part.hasWait() == withWait })
		parts = parts[:min(n, len(parts))]
		broken, _ := s.play(x, parts) // an obstacle only leaves the sequence longer
		if i := slices.IndexFunc(broken, isFailure); i >= 0 {
			q, rules = parts[i], broken[i]
			break
		}
	}
	s.shortest = map[string]string{}
	for _, rule := range rules {
		s.shortest[rule] = q.String()
	}
}

// play plays sequences side by side, each on its own item, and returns the rules that each seems to
// break. It returns fewer if it cannot make an item for each, and then says why.
func (s *shop) play(x *race.Race, sequences []sequence) (broken [][]string, obstacle string) {
	ctx := x.Context()
	var items []*item
	for range sequences {
		var it *item
		if it, obstacle = s.itemToSellOut(ctx, sequenceStock, 0, 0); it == nil {
			break
		}
		items = append(items, it)
	}
	if len(items) == 0 {
		return nil, obstacle
	}
	purchases := make([][]*purchase, len(items))
	var players sync.WaitGroup
	for i, it := range items {
		players.Go(func() { purchases[i] = s.playOne(ctx, it, sequences[i]) })
	}
	players.Wait()
	x.EndRound(lastOps(slices.Concat(purchases...)))

	// The checker is asked with a settling time that fits what the shop has needed so far.
	settle := min(s.Settings.Settle, 2*max(s.list.lag, s.changeLag)+50*time.Millisecond)
	s.WaitFor(ctx, changeShows, s.Now()+settle)
	for i, it := range items {
		s.review(ctx, it, purchases[i])
		s.endRound(ctx, it, purchases[i])
	}
	s.sellOutAfterRace(ctx)
	s.WaitFor(ctx, purchaseShows, s.Now()+settle)
	v, err := s.look(ctx, items...)
	if err != nil {
		return nil, err.Error()
	}
	whole := s.run.History()
	for _, it := range items {
		broken = append(broken, s.run.BrokenRules(s.historyOf(it, whole, v, settle)))
	}
	return broken, obstacle
}

func (s *shop) playOne(ctx context.Context, it *item, q sequence) (purchases []*purchase) {
	var users [sequenceBuyers]int32
	var latest [sequenceBuyers]*purchase
	for _, m := range q {
		order := latest[m.buyer]
		switch {
		case ctx.Err() != nil:
		case m.action == waits:
			s.WaitFor(ctx, ordersExpire, s.Now()+s.driver.PayWithin+history.ExpiryGrace+min(s.expiryLag, shortWait))
		case m.action == buys:
			if users[m.buyer] == 0 {
				users[m.buyer] = s.users.next(s.sharesCart)
			}
			p := s.purchaseBy(users[m.buyer], it, m.count)
			p.staysUnpaid = true
			purchases = append(purchases, p)
			if p.complete(ctx) {
				latest[m.buyer] = p
			}
			p.end() // so that a cart which it leaves is known
		case order == nil:
		case m.action == pays:
			order.change(ctx, s.pay)
		case m.action == cancels:
			order.change(ctx, s.cancel)
		}
	}
	return purchases
}

// historyOf returns the part of a history that is about one item, with a view as its only audit.
func (s *shop) historyOf(it *item, whole *history.History, v view, settle time.Duration) *history.History {
	h := &history.History{Settings: whole.Settings, API: whole.API, Data: whole.Data, Shop: new(*whole.Shop)}
	h.Settings.Settle = settle
	h.Shop.Listed = nil
	for _, op := range whole.Ops {
		if op.IsCounted() && op.Item() == it.Number {
			h.Ops = append(h.Ops, op)
		}
	}
	h.ItemReads = keep(v.stock, func(read history.ItemRead) bool { return read.Item == it.Number })
	if v.listing != nil {
		audit := s.auditOf(v.listing, history.Races)
		audit.Lists[0].Orders = keep(v.listing.orders, func(o history.ListedOrder) bool { return o.Lines[0].Item == it.Number })
		h.Audits = []history.Audit{*audit}
	}
	return h
}
