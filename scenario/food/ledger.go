package food

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"flashjudge/history"
	"flashjudge/internal/wire"
	"flashjudge/scenario"
)

// stock is what is left of a food on a correct server. Unknown orders make it a range.
type stock struct {
	food        int32
	least, most int64
}

// ledger follows the stock from the history, to plan the checks and races. No verdict rests on it.
type ledger struct {
	stage   *scenario.Stage
	mu      sync.Mutex
	seen    int
	stocks  []stock
	byFood  map[int32]*stock
	last    time.Duration
	ordered map[int32]bool
}

func newLedger(stage *scenario.Stage) *ledger {
	l := &ledger{stage: stage, stocks: make([]stock, len(stage.Goods.Foods)), byFood: map[int32]*stock{}, ordered: map[int32]bool{}}
	for i, f := range stage.Goods.Foods {
		l.stocks[i] = stock{f.ID, int64(f.Stock), int64(f.Stock)}
		l.byFood[f.ID] = &l.stocks[i]
	}
	return l
}

// open locks the ledger and brings it up to date.
func (l *ledger) open() (done func()) {
	l.mu.Lock()
	l.stage.Since(&l.seen, func(op *history.Op) {
		if op.Step != wire.Order || op.Probe != 0 || op.Outcome() == history.Failed {
			return
		}
		l.last = max(l.last, op.End)
		// A server that acknowledges two orders from one user may have stored only one.
		certain := op.OK() && (op.Phase == history.Rush || !l.ordered[op.User])
		if certain && op.Phase != history.Rush {
			l.ordered[op.User] = true
		}
		for _, food := range op.Args {
			if s := l.byFood[food]; s != nil {
				if s.least--; certain {
					s.most--
				}
			}
		}
	})
	return l.mu.Unlock
}

func (l *ledger) left(food int32) stock {
	defer l.open()()
	return *l.byFood[food]
}

// doubt notes units that an order may hold beyond what its buyer was sure of.
func (l *ledger) doubt(food int32, units int64) {
	defer l.open()()
	l.byFood[food].least -= units
}

func (l *ledger) lastSale() time.Duration {
	defer l.open()()
	return l.last
}

// total returns how many units are certainly left.
func (l *ledger) total() (units int64) {
	defer l.open()()
	for _, s := range l.stocks {
		units += max(0, s.least)
	}
	return units
}

// plentiful picks a food that a few more orders will not exhaust, or else the one with most left.
func (l *ledger) plentiful(r *rand.Rand) int32 {
	const enough = 12
	defer l.open()()
	first := r.IntN(len(l.stocks))
	best := l.stocks[first]
	for i := 1; i < len(l.stocks) && best.least < enough; i++ {
		if s := l.stocks[(first+i)%len(l.stocks)]; s.least > best.least {
			best = s
		}
	}
	return best.food
}

// scarcestFirst returns the foods that certainly have stock.
func (l *ledger) scarcestFirst() []stock {
	defer l.open()()
	some := slices.DeleteFunc(slices.Clone(l.stocks), func(s stock) bool { return s.least <= 0 })
	slices.SortStableFunc(some, func(a, b stock) int { return cmp.Compare(a.least, b.least) })
	return some
}
