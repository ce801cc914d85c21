package shop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/scenario"
	"flashjudge/scenario/load"
)

// PrepareRush finds stock for a rush, and fits a closed loop to the shop's speed. It returns a plan
// with no users if there must be no rush.
func (s *shop) PrepareRush(ctx context.Context, plan load.Plan) (load.Plan, error) {
	if len(s.distrusted) > 0 || ctx.Err() != nil {
		return load.Plan{}, nil
	}
	if plan = s.fitRush(plan); len(plan.Users) == 0 {
		s.Recorder.AddNote("The rush was left out, as all its users have a cart from the races. Add users.")
		return plan, nil
	}
	items, err := s.itemsForRush(ctx, int64(len(plan.Users)))
	if err != nil {
		s.Recorder.AddDoubt(fmt.Sprintf("The rush was left out, as it got no item: %v.", err))
		return load.Plan{}, nil
	}
	s.rush.Items, s.rush.AreFresh = nil, s.driver.HasNewItem
	for _, it := range items {
		s.rush.Items = append(s.rush.Items, it.Number)
	}
	if announce := s.run.Config().BeforeRush; announce != nil {
		announce(s.hostLoads(len(plan.Users)))
	}
	return plan, s.updateWorkers()
}

func (s *shop) fitRush(plan load.Plan) load.Plan {
	const longRush, shortRush = 20 * time.Second, 5 * time.Second
	file := cmp.Or(s.Settings.APIFile, new(history.APIFile))
	if len(s.pay) > 0 {
		s.rush.PayShare = file.PayShare
	}
	if len(s.cancel) > 0 {
		s.rush.CancelShare = file.CancelShare
	}
	s.fitTimeout()
	if s.sharesCart { // a cart from the races would join the purchase
		plan.Users = slices.DeleteFunc(slices.Clone(plan.Users), func(u dataset.User) bool { return s.users.hasCart(u.ID) })
		plan.Due = plan.Due[:min(len(plan.Due), len(plan.Users))]
	}
	if plan.Due != nil {
		return plan
	}
	if file.AutoConcurrency {
		// By Little's law, each of N buyers at once takes at most N times the cost.
		plan.Concurrency = cmp.Or(s.speed.concurrency, s.speed.fit(time.Duration(targetStrain*float64(s.Settings.Timeout)), 1, plan.Concurrency))
		s.Settings.Concurrency = plan.Concurrency
	}
	if whole := time.Duration(len(plan.Users)) * cmp.Or(s.speed.waveCost, s.speed.cost); plan.Duration == 0 && whole > longRush {
		plan.Duration = shortRush
		s.Recorder.AddNote(fmt.Sprintf("Buyers arrived for at most %v, as all %d might have taken %v. --duration sets another length.",
			shortRush, len(plan.Users), whole.Round(time.Second)))
	}
	return plan
}

// itemsForRush returns items with about enough stock for that many buyers, as far as there are any.
func (s *shop) itemsForRush(ctx context.Context, buyers int64) (items []*item, err error) {
	const maxNewItems, maxGivenItems, turnedAway = 10, 100, 20                        // one buyer in turnedAway finds nothing left
	wanted := max(1, int64(float64(buyers-buyers/turnedAway)*(1-s.rush.CancelShare))) // cancelled units are sold again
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
		for _, it := range s.items {
			it.isSoldOut = it.isSoldOut && s.unitsToComeBack(it) <= 0
		}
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
	for _, step := range slices.Concat(s.driver.Login, s.driver.Buy, s.driver.Poll, s.pay, s.cancel) {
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
