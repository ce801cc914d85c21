package shop

import (
	"fmt"
	"hash/maphash"
	"math"
	"slices"
	"strconv"
	"time"

	"flashjudge/history"
)

// listing is a reading of the list in the history's terms.
type listing struct {
	reading
	orders []history.ListedOrder
	seats  []history.ListedSeat
	// byID has the index of the first order with each id, and units the sums for each item.
	byID  map[uint64]int
	units map[int32]listedUnits
	// hasIDs says that the list gave each order's id.
	hasIDs bool
	// isPartial says that rows were left out which may hold stock.
	isPartial bool
	// oddState is a state that may or may not hold stock, of a row that no order id ties to a purchase.
	oddState string
}

// listedUnits counts the units of one item in a listing.
type listedUnits struct {
	// live are in orders that are not cancelled, and ours in those that the run may have placed.
	live, ours int64
	// oursLive and oursPaid are those of ours that are live, and paid.
	oursLive, oursPaid int64
}

// userOf returns the user that a row names, as in history.ListedOrder.
func (s *shop) userOf(r row) int32 {
	if r.reader != 0 {
		return r.reader
	}
	if r.User == "" || !s.driver.Orders.HasUserKey {
		return 0
	}
	user, isOurs := s.ledger.userOfKey[s.HashID([]byte(r.User))]
	if !isOurs && !s.ledger.lacksKey {
		return history.OtherUser
	}
	return user
}

// parseCount accepts a whole number, which a database may give as 2.00.
func parseCount(text string) (count int64, ok bool) {
	number, err := strconv.ParseFloat(text, 64)
	return int64(number), err == nil && number == math.Trunc(number) && math.Abs(number) <= math.MaxInt32
}

// toListing keeps the rows that are about the items.
func (s *shop) toListing(r reading, items []*item) *listing {
	l := &listing{reading: r, hasIDs: true, byID: make(map[uint64]int, len(r.rows)), orders: make([]history.ListedOrder, 0, len(r.rows))}
	s.ledger.update()
	numbers := map[string]int32{}
	wanted := map[int32]*item{}
	for _, it := range items {
		numbers[it.ID] = it.Number
		wanted[it.Number] = it
	}
	rowsOfOrder := map[rowKey]int{}
	for _, row := range r.rows {
		if row.Count == "" {
			rowsOfOrder[row.key()]++
		}
	}
	repeats := map[rowKey]int{}
	oddStates := map[string]bool{}
	explained := map[listKey]int{}
	for _, row := range r.rows {
		user := s.userOf(row)
		var id uint64
		if row.ID != "" {
			id = s.HashID([]byte(row.ID))
		}
		bought := s.ledger.byID[id]
		line := history.OrderLine{Item: numbers[row.Item], Count: countOfRow(row, bought, rowsOfOrder[row.key()])}
		if row.Item == "" && !s.list.hasItems {
			line.Item = s.itemOfRow(user, bought)
			l.isPartial = l.isPartial || line.Item == 0
		}
		it := wanted[line.Item]
		if it == nil {
			continue
		}
		state := s.stateOfRow(row, bought, r.end)
		if row.mayBeOld && !it.Fresh && bought == nil && !s.explains(explained, user, it) {
			l.isPartial = true
			continue
		}
		if id == 0 {
			key := row.key()
			repeats[key]++
			id = s.HashID(fmt.Appendf(nil, "%q %d %d", key.Row, key.reader, repeats[key]))
			l.hasIDs = false
		}
		addLine(l.orderOf(id, user, state), line, state)
		if row.Seat != "" && state != history.Cancelled {
			l.seats = append(l.seats, history.ListedSeat{Order: id, Item: line.Item, Seat: row.Seat})
		}
		if state == history.Placed && !s.list.states[row.State] {
			oddStates[row.State] = true
		}
	}
	for state := range oddStates {
		if !s.list.states[state] { // a later row may have confirmed it
			l.oddState = state
		}
	}
	l.sumUnits()
	return l
}

// orderOf returns the order that a row belongs to, which it adds if the row is its first.
func (l *listing) orderOf(id uint64, user int32, state history.OrderState) *history.ListedOrder {
	first, isKnown := l.byID[id]
	if !isKnown {
		l.byID[id] = len(l.orders)
	} else if l.orders[first].User == user {
		return &l.orders[first]
	} else if last := &l.orders[len(l.orders)-1]; last.ID == id && last.User == user { // two users have this id
		return last
	}
	l.orders = append(l.orders, history.ListedOrder{ID: id, User: user, State: state})
	return &l.orders[len(l.orders)-1]
}

// countOfRow returns a row's count. If it has none, that is its purchase's, unless the order has a row for each unit.
func countOfRow(r row, bought *entry, rowsOfOrder int) int32 {
	if count, ok := parseCount(r.Count); ok {
		return int32(count)
	}
	if bought != nil && rowsOfOrder == 1 {
		return int32(bought.count)
	}
	return 1
}

// addLine adds a row to an order. The order is cancelled only if all its rows are.
func addLine(order *history.ListedOrder, line history.OrderLine, state history.OrderState) {
	if isCancelled := state == history.Cancelled; isCancelled != (order.State == history.Cancelled) {
		if isCancelled {
			return
		}
		order.State, order.Lines = state, nil
	}
	if i := slices.IndexFunc(order.Lines, func(l history.OrderLine) bool { return l.Item == line.Item }); i >= 0 {
		order.Lines[i].Count += line.Count
	} else {
		order.Lines = append(order.Lines, line)
	}
}

// itemOfRow returns the only item that a row which names none can be about, or zero.
func (s *shop) itemOfRow(user int32, bought *entry) int32 {
	switch {
	case bought != nil:
		return bought.item
	case user > 0:
		return s.ledger.onlyItemOf(user)
	case user == 0 && len(s.items) == 1:
		return 1
	}
	return 0
}

// explains reports whether one more of a user's rows can be a purchase of this run that has no id.
// used counts those that earlier rows have taken.
func (s *shop) explains(used map[listKey]int, user int32, it *item) bool {
	purchases := 0
	for _, e := range s.ledger.byUser[user] {
		if e.item == it.Number && e.isOK && (e.id == 0 || !s.list.hasIDs) {
			purchases++
		}
	}
	used[listKey{user, it.Number}]++
	return used[listKey{user, it.Number}] <= purchases
}

// stateOfRow is stateOf, and learns what it can from the row of a purchase. bought may be nil. A paid order that
// has moved on to a state which the file does not name, such as "shipped", counts as paid.
func (s *shop) stateOfRow(r row, bought *entry, readAt time.Duration) history.OrderState {
	state := s.stateOf(r.State)
	if bought != nil {
		bought.wasListed = true
	}
	if bought != nil && bought.cancellation == maybeDone && state == history.Cancelled {
		bought.cancellation = done
		s.ledger.lastChange[bought.item] = max(s.ledger.lastChange[bought.item], readAt)
	}
	if state != history.Placed || bought == nil || !bought.isOK || s.ledger.statusAt(bought, readAt) != live {
		return state
	}
	s.list.states[r.State] = true
	switch {
	case bought.payment == notDone:
		s.list.unpaidStates[r.State] = true
	case !s.list.unpaidStates[r.State]:
		return history.Paid
	}
	return state
}

func (s *shop) stateOf(text string) history.OrderState {
	switch source := s.driver.Orders; {
	case slices.Contains(source.Cancelled, text):
		return history.Cancelled
	case slices.Contains(source.Paid, text):
		return history.Paid
	}
	return history.Placed
}

func (l *listing) sumUnits() {
	l.units = map[int32]listedUnits{}
	for _, o := range l.orders {
		for _, line := range o.Lines {
			sum, count := l.units[line.Item], int64(line.Count)
			if o.State != history.Cancelled {
				sum.live += count
			}
			if o.User != history.OtherUser {
				sum.ours += count
				if o.State != history.Cancelled {
					sum.oursLive += count
				}
				if o.State == history.Paid {
					sum.oursPaid += count
				}
			}
			l.units[line.Item] = sum
		}
	}
}

var digestSeed = maphash.MakeSeed()

// digest is the same for equal listings, however they are sorted.
func (l *listing) digest() (digest uint64) {
	for _, o := range l.orders {
		sum := o.ID + uint64(o.State)<<32 + uint64(uint32(o.User))
		for _, line := range o.Lines {
			sum += maphash.Comparable(digestSeed, line)
		}
		digest += maphash.Comparable(digestSeed, sum)
	}
	return digest
}
