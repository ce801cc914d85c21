package shop

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"iter"
	"slices"
	"time"

	"flashjudge/api"
	"flashjudge/api/apifile"
	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/scenario"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/load"
)

// buyers is what the coordinator and the workers share: all that the buyers of the rush need.
type buyers struct {
	*buyer.Env
	driver *apifile.Driver
	// rushItems are the items that the rush buys, in turn.
	rushItems []int32
	// keepSession, if set, is given the session of each buyer who may have an order.
	keepSession func(user int32, session *apifile.Session)
}

func (b *buyers) sale() *scenario.Sale {
	d := b.driver
	return &scenario.Sale{RequestsPerBuyer: len(d.Login) + len(d.Buy) + 2*len(d.Poll), Buy: b.rushPurchase}
}

// Secrets returns what the history must not show.
func (b *buyers) Secrets() iter.Seq[string] { return b.driver.Secrets() }

// rushPurchase buys one unit, and stops at the first step that does not succeed.
func (b *buyers) rushPurchase(user *buyer.Buyer) {
	for _, step := range b.driver.Login {
		if op, _ := user.Send(api.Call{Step: step}, nil); !op.OK() {
			return
		}
	}
	p := buyer.Purchase{Number: rushPurchase, Item: b.rushItems[int(user.User.ID)%len(b.rushItems)], Count: 1}
	sessionOf(user).Begin(p.Item, p.Count)
	var op history.Op
	for _, step := range b.driver.Buy {
		if op, _ = user.SendStep(step, p); !op.OK() {
			break
		}
	}
	if op.Kind != history.Order {
		return
	}
	if op.Reason == history.Pending {
		b.poll(context.Background(), user, p, op)
	}
	b.rememberBuyer(user)
}

// poll asks about a pending purchase until it is decided or the time is up. It returns the poll that
// decided it, or else the last request that was pending.
func (b *buyers) poll(ctx context.Context, user *buyer.Buyer, p buyer.Purchase, pending history.Op) history.Op {
	const maxErrors = 3
	d := b.driver
	deadline := pending.End + d.PollWithin
	pause := d.PollEvery
	if b.Phase() == history.Checks { // to see what the file calls the reply for an order that is still queued
		pause = 0
	}
	for failed := 0; len(d.Poll) > 0 && ctx.Err() == nil && b.Now() < deadline; {
		user.Sleep(min(pause, deadline-b.Now()))
		op, result := user.SendStep(d.Poll[0], p)
		pause = max(d.PollEvery, result.RetryAfter)
		switch {
		case op.Reason == history.Pending:
			pending = op
		case op.Reason == history.Busy:
		case op.Answered():
			return op
		default:
			failed++
			if failed == maxErrors {
				return op
			}
		}
	}
	return pending
}

// rememberBuyer keeps what the audit needs to find the orders of a buyer who has sent the last step.
func (b *buyers) rememberBuyer(user *buyer.Buyer) {
	session := sessionOf(user)
	if b.driver.HasUserKey() {
		key := history.UserKey{User: user.User.ID}
		if text := session.UserKeyBytes(); len(text) > 0 {
			key.Hash = b.HashID(text)
		}
		b.Recorder.AddUserKey(key)
	}
	if b.keepSession != nil {
		b.keepSession(user.User.ID, session)
	}
}

// workerSetup is what buyer.Setup.Driver holds.
type workerSetup struct {
	Driver    []byte
	RushItems []int32
}

// WorkerScenario is the scenario of any file on a worker, which gets the file in buyer.Setup.Driver.
var WorkerScenario = &scenario.Scenario{Open: func(setup buyer.Setup) (*scenario.Scenario, error) {
	var sent workerSetup
	if err := gob.NewDecoder(bytes.NewReader(setup.Driver)).Decode(&sent); err != nil {
		return nil, fmt.Errorf("cannot decode the API file: %w", err)
	}
	driver, err := apifile.Decode(sent.Driver)
	if err != nil {
		return nil, err
	}
	return &scenario.Scenario{NewDriver: driver.Bind, NewSale: func(env *buyer.Env) *scenario.Sale {
		return (&buyers{Env: env, driver: driver, rushItems: sent.RushItems}).sale()
	}}, nil
}}

// updateWorkers puts the driver as it now is in the setup that workers are sent.
func (s *shop) updateWorkers() error {
	if s.run.Config().SendLoad == nil {
		return nil
	}
	driver, err := s.driver.Encode()
	if err != nil {
		return err
	}
	var out bytes.Buffer
	err = gob.NewEncoder(&out).Encode(workerSetup{driver, s.rushItems})
	s.Driver = out.Bytes()
	return err
}

// PrepareRush finds stock for a rush, and fits a closed loop to the shop's speed. It returns a plan
// with no users if there must be no rush.
func (s *shop) PrepareRush(ctx context.Context, plan load.Plan) (load.Plan, error) {
	if len(s.distrusted) > 0 || ctx.Err() != nil {
		return load.Plan{}, nil
	}
	plan = s.fitRush(plan)
	items, err := s.itemsForRush(ctx, int64(len(plan.Users)))
	if err != nil {
		s.Recorder.AddDoubt(fmt.Sprintf("The rush was left out, as it got no item: %v.", err))
		return load.Plan{}, nil
	}
	s.rushItems = nil
	for _, it := range items {
		s.rushItems = append(s.rushItems, it.Number)
	}
	if announce := s.run.Config().BeforeRush; announce != nil {
		announce(s.hostLoads(len(plan.Users)))
	}
	return plan, s.updateWorkers()
}

func (s *shop) fitRush(plan load.Plan) load.Plan {
	const longRush, shortRush, timeoutFactor = 30 * time.Second, 5 * time.Second, 10
	file := cmp.Or(s.Settings.APIFile, new(history.APIFile))
	if file.AutoTimeout {
		s.Settings.Timeout = max(s.Settings.Timeout, (timeoutFactor * s.speed.slowest).Round(time.Second))
		s.Engine.Timeout = s.Settings.Timeout
	}
	if s.sharesCart { // a cart from the races would join the purchase
		plan.Users = slices.DeleteFunc(slices.Clone(plan.Users), func(u dataset.User) bool { return s.users.hasCart(u.ID) })
		plan.Due = plan.Due[:min(len(plan.Due), len(plan.Users))]
	}
	if plan.Due != nil {
		return plan
	}
	if file.AutoConcurrency {
		// By Little's law, each of N buyers at once takes N times the cost. A third of the timeout leaves a margin.
		plan.Concurrency = s.speed.fit(s.Settings.Timeout/3, 1, plan.Concurrency)
		s.Settings.Concurrency = plan.Concurrency
	}
	if plan.Duration == 0 && time.Duration(len(plan.Users))*s.speed.cost > longRush {
		plan.Duration = shortRush
		s.Recorder.AddNote(fmt.Sprintf("Buyers arrived for only %v, as all %d would take about %v. --duration sets another length.",
			shortRush, len(plan.Users), (time.Duration(len(plan.Users)) * s.speed.cost).Round(time.Second)))
	}
	return plan
}

// itemsForRush returns items with about enough stock for that many buyers, as far as there are any.
func (s *shop) itemsForRush(ctx context.Context, buyers int64) (items []*item, err error) {
	const maxNewItems, maxGivenItems, turnedAway = 10, 100, 20 // one buyer in turnedAway finds nothing left
	wanted := max(1, buyers-buyers/turnedAway)
	var units int64
	if s.driver.HasNewItem {
		// A shop may decide the stock of a new item itself.
		for units < wanted && len(items) < maxNewItems {
			it, err := s.newItem(ctx, wanted-units)
			if err != nil {
				return nil, err
			}
			items = append(items, it)
			units += it.Stock
		}
	} else {
		items = s.givenByUnitsLeft()
		slices.Reverse(items)
		for i, it := range items {
			// Each item gets an equal share of the buyers, so one with little left would turn most of its share away.
			left := s.unitsLeft(it)
			if i > 0 && (units >= wanted || left == 0 || i == maxGivenItems) {
				items = items[:i]
				break
			}
			units += left
		}
	}
	if units < wanted/2 {
		s.Recorder.AddNote(fmt.Sprintf("The rush had %d units for its %d buyers, so it mostly measures how fast the shop says \"sold out\".", units, buyers))
	}
	for _, it := range items {
		if err := s.use(ctx, it); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// hostLoads returns the hosts that a rush of that many buyers sends requests to.
func (s *shop) hostLoads(buyers int) (loads []scenario.HostLoad) {
	var hosts []int
	for _, step := range slices.Concat(s.driver.Login, s.driver.Buy, s.driver.Poll) {
		hosts = append(hosts, s.driver.StepHost(step))
	}
	slices.Sort(hosts)
	for _, host := range slices.Compact(hosts) {
		if host > 0 {
			loads = append(loads, scenario.HostLoad{Host: s.driver.HostName(host), Purchases: buyers})
			continue
		}
		for _, node := range s.Nodes() {
			loads = append(loads, scenario.HostLoad{Host: s.Settings.Targets[node], Purchases: buyers})
		}
	}
	return loads
}
