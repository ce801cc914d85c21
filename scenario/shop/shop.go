// Package shop takes a shop that an API file describes through the phases of a run.
//
// The file may be wrong, and a mistake in it must never look like a fault of the shop. So the run
// first confirms what it can, one request at a time, and later looks again at each success that
// differs from those that it confirmed.
package shop

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"flashjudge/api/apifile"
	"flashjudge/api/apifile/backoffice"
	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/scenario"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/race"
)

// NewScenario returns the scenario of a file. Any number of runs may use it, each with Data(file).
// A mistake in the file is an *apifile.Error from the run's All or RunPreflight.
func NewScenario(file *apifile.File) *scenario.Scenario {
	return &scenario.Scenario{Open: func(buyer.Setup) (*scenario.Scenario, error) {
		driver := file.NewDriver()
		return &scenario.Scenario{NewDriver: driver.Bind, NewSale: func(env *buyer.Env) *scenario.Sale {
			s := &shop{buyers: buyers{Env: env, driver: driver}}
			sale := s.sale()
			sale.Phases = s
			return sale
		}}, nil
	}}
}

// Data returns the file's users, who have only their numbers, from 1. It has no catalog, as a run
// learns its items from the shop.
func Data(file *apifile.File) *dataset.Dataset {
	users := make([]dataset.User, file.Users)
	for i := range users {
		users[i].ID = int32(i + 1)
	}
	return &dataset.Dataset{Users: users}
}

// Try runs only the preflight and the validation, and passes each exchange to observe. Secrets are
// hidden unless reveal is set. A mistake in the file is an *apifile.Error. What was and was not
// confirmed is in the checks and doubts of the run's history.
func Try(ctx context.Context, run *scenario.Run, observe func(*apifile.Trace), reveal bool) error {
	s, ok := run.Sale.Phases.(*shop)
	if !ok {
		return errors.New("the run has no API file")
	}
	defer s.Close()
	s.observe, s.reveal = observe, reveal
	_, err := run.RunPreflight(ctx)
	return err
}

// shop is the state of one run. It is a scenario.Phases.
type shop struct {
	buyers
	run     *scenario.Run
	office  *backoffice.Office
	observe func(*apifile.Trace)
	reveal  bool

	users  *users
	items  []*item // by number, from 1
	ledger ledger
	list   list
	speed  speed

	// pause is how long a burst waits before its last bytes.
	pause time.Duration
	// maxCount is the most units that the run asks for in one purchase.
	maxCount int64
	// freshStockKnown says that the stock of a new item was confirmed without the section stock.
	freshStockKnown bool
	// cartsHoldStock says that a purchase was seen to take its units before its last step.
	cartsHoldStock bool
	// hasSoldOut says that a race has had an item to sell out.
	hasSoldOut bool
	// sharesCart says that all of a user's sessions have one cart.
	sharesCart bool
	// knowsSoldOut says that a whole purchase was refused as sold out, so the file tells that from a success.
	knowsSoldOut bool

	// pay and cancel are the steps of those sections, once validation has confirmed them.
	pay, cancel []history.Step
	// changeLag is how long a payment or a cancellation took to show, and expiryLag how late expired units came back.
	changeLag, expiryLag time.Duration
	// validationItem is the first that was bought, and lastSoldOut the given item that a race last sold out.
	validationItem, lastSoldOut *item
	// toSellOut are the items on which the current race has ended orders, and toResell those of earlier races.
	toSellOut, toResell []*item
	// proven are the rules that the checker last found broken. hasWaitedLong says that an audit or
	// a resale has since used up much of the settling time.
	proven        []string
	hasWaitedLong bool
	first         firstPurchases
	// shortest is as in history.Shop.
	shortest map[string]string

	mu sync.Mutex
	// wordings are those of the successes that are known to be orders.
	wordings map[string]bool
	// knownOrders are some of the run's, which buyers' replies are searched for.
	knownOrders       []knownOrder
	successesSearched [history.MaxSteps]int

	// mistake is set once the races have shown a mistake in the file.
	mistake error
	// distrusted are the purchases whose success may be a refusal that the file calls ok.
	distrusted map[history.PurchaseID]bool
}

// Attach prepares the run's users.
func (s *shop) Attach(run *scenario.Run) error {
	s.run = run
	s.pause = race.LongPause
	s.users = newUsers(s.driver.Users, len(run.RushUsers), s.Settings.Seed)
	s.wordings = map[string]bool{}
	s.distrusted = map[history.PurchaseID]bool{}
	s.ledger = newLedger(&s.buyers, s.mayBeOld)
	s.list = newList()
	return s.updateWorkers()
}

// Close closes the connections to databases.
func (s *shop) Close() {
	if s.office != nil {
		s.office.Close()
	}
}

// Describe adds the items and what the lists showed to a history.
func (s *shop) Describe(h *history.History) {
	h.Settings.Concurrency, h.Settings.Timeout = s.Settings.Concurrency, s.Settings.Timeout
	if h.Shop == nil {
		h.Shop = new(history.Shop)
	}
	h.Shop.UserKeys = nil
	h.Shop.HasOrders, h.Shop.HasStock = s.hasList(), s.driver.HasStock
	h.Shop.ShowsPaid, h.Shop.ShowsEnded = s.hasList() && s.list.showsPaid, s.hasList() && s.list.showsEnded
	h.Shop.LimitLine, h.Shop.PayWithinLine = s.driver.Line("limit"), s.driver.Line("pay_within")
	h.Shop.DropsUnpaid = s.list.dropsUnpaid
	h.Shop.Shortest = s.shortest
	h.Shop.Listed = s.list.seats
	h.Shop.ToldOfOld = s.purchasesOfOldOrders()
	for i := range h.Shop.Unmatched {
		h.Shop.Unmatched[i].Line = s.driver.StepLine(h.Shop.Unmatched[i].Step)
	}
	h.Data.Plain = nil
	for _, it := range s.items {
		h.Data.Plain = append(h.Data.Plain, dataset.Item{ID: it.Number, Stock: int32(min(it.Stock+it.returned, math.MaxInt32))})
		h.Shop.Items = append(h.Shop.Items, history.ShopItem{Name: it.name, Fresh: it.Fresh, AssumedAt: s.assumedAt(it), Returned: it.returned})
	}
	if s.list.isWithdrawn {
		h.Audits, h.ItemReads, h.Shop.Listed = nil, nil, nil
	}
	if slices.ContainsFunc(s.items, func(it *item) bool { return it.isScratch }) {
		h.Ops = keep(h.Ops, func(op history.Op) bool { return op.Purchase == 0 || !s.items[op.Item()-1].isScratch })
	}
	if len(s.distrusted) > 0 {
		h.Ops = slices.Clone(h.Ops)
		for i := range h.Ops {
			if op := &h.Ops[i]; isPlacing(op) && op.OK() && s.distrusted[op.PurchaseID()] {
				op.Reason, op.ID = history.Unmatched, 0
			}
		}
	}
}

// assumedAt returns the line that states an item's stock, if the run could not confirm that.
func (s *shop) assumedAt(it *item) int {
	switch {
	case s.driver.HasStock || it.Fresh && s.freshStockKnown:
		return 0
	case it.Fresh:
		return s.driver.Line("new_item")
	}
	return s.driver.Line("items")
}

// errorAt returns a mistake in the file. trace may be nil.
func (s *shop) errorAt(line int, trace *apifile.Trace, format string, args ...any) *apifile.Error {
	return &apifile.Error{File: s.driver.Name, Line: line, Message: fmt.Sprintf(format, args...), Trace: trace}
}

// lastStep is the step of buy that places the order.
func (b *buyers) lastStep() history.Step { return lastOf(b.driver.Buy) }

// speed is what the run has measured of the shop.
type speed struct {
	// alone is how long a login and a purchase take with no other load, and slowest is their slowest request.
	alone, slowest time.Duration
	// cost is how much longer a crowd takes for each further buyer. It is alone until a crowd was measured.
	cost time.Duration
	// concurrency is how many buyers it can serve at once, and waveCost the cost of a purchase that
	// succeeds in a crowd. Both are zero if they were not measured.
	concurrency int
	waveCost    time.Duration
}

// fit returns how many buyers the shop can serve in a time, within the bounds.
func (s speed) fit(within time.Duration, low, high int) int {
	return max(low, min(high, int(within/max(s.cost, time.Microsecond))))
}

// isSlow reports whether each purchase is worth saving.
func (s speed) isSlow() bool { return s.cost > 100*time.Millisecond }

// patience is how long a request outside the rush may take. One that is given up proves nothing.
func (s *shop) patience() time.Duration {
	const minWait, maxWait, queueLength = 30 * time.Second, 2 * time.Minute, 40
	if s.speed.slowest == 0 {
		return max(s.LongTimeout(), minWait)
	}
	return max(s.LongTimeout(), min(maxWait, queueLength*s.speed.slowest))
}
