package shop

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"flashjudge/api/apifile"
	"flashjudge/api/apifile/backoffice"
	"flashjudge/dataset"
	"flashjudge/history"
)

// list is what the run knows about the shop's list of orders.
type list struct {
	// lastTrace is the administrator's latest exchange. It is kept only during validation.
	lastTrace *apifile.Trace
	// isWithdrawn is set once the list was found to prove nothing.
	isWithdrawn bool
	// states are those that an order is known to hold stock in, and unpaidStates those of them that it has before any payment.
	states, unpaidStates map[string]bool
	// showsPaid and showsEnded are as in history.Shop.
	showsPaid, showsEnded bool
	// hasIDs says that its rows have ids, and tiesByID that purchases capture the same ones.
	hasIDs, tiesByID bool
	// hasItems says that the row of a purchase names its item, so a row that names none is of something else.
	hasItems bool
	// dropsUnpaid is as in history.Shop.
	dropsUnpaid bool
	// lag is how long the list and the stock took to show a purchase.
	lag time.Duration
	// seats are those of the latest audit.
	seats []history.ListedSeat
	// longest is the most orders that one list has had. shortAt has that for each audit that lacked orders.
	longest int
	shortAt []int

	mu  sync.Mutex
	old oldOrders
	// sessions has, for a list with `as: buyer`, the sessions in which users may have ordered.
	sessions map[int32][]*apifile.Session
	// followsUser says that a user sees their orders in any session.
	followsUser bool
}

// listKey names one list. Each field is zero unless there is a list for each of its values.
type listKey struct{ user, item int32 }

func newList() list {
	return list{states: map[string]bool{"": true}, unpaidStates: map[string]bool{}, old: newOldOrders(), sessions: map[int32][]*apifile.Session{}}
}

func (s *shop) hasList() bool { return s.driver.Orders != nil && !s.list.isWithdrawn }

// withdrawList stops the use of the list, and makes the run inconclusive.
func (s *shop) withdrawList(format string, args ...any) {
	if !s.list.isWithdrawn {
		s.list.isWithdrawn = true
		s.Recorder.AddDoubt(fmt.Sprintf(format, args...))
	}
}

// row is a row of the list that was not there before the run.
type row struct {
	apifile.Row
	// reader is the user in whose own list it is, or zero. mayBeOld is set if that list was not read before the run.
	reader   int32
	mayBeOld bool
}

// rowKey is what tells a row from others, and stays the same when its state changes.
type rowKey struct {
	apifile.Row
	reader int32
}

func (r row) key() rowKey {
	if r.ID != "" {
		return rowKey{apifile.Row{ID: r.ID, Item: r.Item}, r.reader}
	}
	r.State = ""
	return rowKey{r.Row, r.reader}
}

// reading is one read of the list, which may take many requests.
type reading struct {
	rows []row
	// longest is the most orders that any one list had, old ones included.
	longest int
	// returned has, by the item's id, the units that old orders no longer hold.
	returned   map[string]int64
	start, end time.Duration
}

func (s *shop) keyOfList(user int32, it *item) listKey {
	key := listKey{user: user}
	if s.driver.Orders.PerItem {
		key.item = it.Number
	}
	return key
}

func cloneSession(session *apifile.Session) *apifile.Session {
	clone, _ := session.Clone().(*apifile.Session) // it returns no other kind
	return clone
}

// keep stores a copy of a buyer's session, for reading that buyer's list.
func (l *list) keep(user int32, session *apifile.Session) {
	clone := cloneSession(session)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.followsUser { // a login may end the user's earlier sessions
		l.sessions[user] = nil
	}
	l.sessions[user] = append(l.sessions[user], clone)
}

// addRows adds the new rows of one list to a reading.
func (s *shop) addRows(to *reading, key listKey, rows []apifile.Row) {
	l := &s.list
	l.mu.Lock()
	defer l.mu.Unlock()
	for item, units := range l.old.liveUnits[key] {
		to.returned[item] += units
	}
	seen := map[rowKey]int{}
	mayBeOld := !l.old.wasRead[key]
	orders := 0
	to.rows = slices.Grow(to.rows, len(rows))
	for i, r := range rows {
		if r.ID == "" || i == 0 || r.ID != rows[i-1].ID { // an order's rows are together
			orders++
		}
		k := row{Row: r, reader: key.user}.key()
		isOld := l.old.rows[k] > 0
		if isOld && r.ID == "" { // there may be new rows that equal the old ones
			seen[k]++
			isOld = seen[k] <= l.old.rows[k]
		}
		if isOld {
			to.returned[r.Item] -= s.maxUnitsHeld(r)
		} else {
			to.rows = append(to.rows, row{r, key.user, mayBeOld})
		}
	}
	to.longest = max(to.longest, orders)
	l.longest = max(l.longest, orders)
}

// readList reads the orders of some items. It may also return rows of others.
func (s *shop) readList(ctx context.Context, items []*item) (r reading, err error) {
	r.start = s.Now()
	r.returned = map[string]int64{}
	defer func() { r.end = s.Now() }()
	s.ledger.update()
	if s.driver.Orders.AsBuyer {
		err = s.readBuyersLists(ctx, items, &r)
		return r, err
	}
	if !s.driver.Orders.PerItem {
		items = items[:min(1, len(items))]
	}
	err = s.readEach(ctx, len(items), func(ctx context.Context, office *backoffice.Office, i int) error {
		rows, err := office.Orders(ctx, []*apifile.Item{items[i].Item})
		if err == nil {
			s.addRows(&r, s.keyOfList(0, items[i]), rows)
		}
		return err
	})
	return r, err
}

// readBuyersLists reads the list of each user who has sent the last step for one of the items.
func (s *shop) readBuyersLists(ctx context.Context, items []*item, into *reading) error {
	itemsOf := map[int32][]*item{}
	for _, it := range items {
		for _, e := range s.ledger.byItem[it.Number] {
			if had := itemsOf[e.user]; e.wasSent && (len(had) == 0 || s.driver.Orders.PerItem && !slices.Contains(had, it)) {
				itemsOf[e.user] = append(had, it)
			}
		}
	}
	users := slices.Sorted(maps.Keys(itemsOf))
	err := s.readEach(ctx, len(users), func(ctx context.Context, office *backoffice.Office, i int) error {
		for _, it := range itemsOf[users[i]] {
			rows, err := s.readListOf(ctx, office, users[i], it)
			if err != nil {
				return err
			}
			s.addRows(into, s.keyOfList(users[i], it), rows)
		}
		return nil
	})
	slices.SortStableFunc(into.rows, func(a, b row) int { return int(a.reader - b.reader) })
	return err
}

var errNoSession = errors.New("each buyer's list can be read only in the session that bought, and workers do not hand in their sessions")

// readListOf reads a user's list in the sessions that bought, or else in a new one.
func (s *shop) readListOf(ctx context.Context, office *backoffice.Office, user int32, it *item) (all []apifile.Row, err error) {
	s.list.mu.Lock()
	sessions := s.list.sessions[user]
	s.list.mu.Unlock()
	if s.list.followsUser && len(sessions) > 0 {
		sessions = sessions[len(sessions)-1:]
	}
	err = errNoSession
	for _, session := range sessions {
		var rows []apifile.Row
		if rows, err = office.OrdersOf(ctx, session, []*apifile.Item{it.Item}); err != nil {
			break
		}
		all = append(all, rows...)
	}
	if err == nil || !s.list.followsUser || ctx.Err() != nil {
		return all, err
	}
	session, err := s.newSessionOf(ctx, user, it)
	if err != nil {
		return nil, err
	}
	s.list.keep(user, session)
	return office.OrdersOf(ctx, session, []*apifile.Item{it.Item})
}

// newSessionOf logs a user in, and buys nothing.
func (s *shop) newSessionOf(ctx context.Context, user int32, it *item) (*apifile.Session, error) {
	p := &purchase{shop: s, item: it, account: new(account), maxBusy: maxBusyAlone}
	p.attach(s.BuyerAs(dataset.User{ID: user}, 0))
	defer p.Close()
	if !p.logIn(ctx) {
		return nil, fmt.Errorf("user %d could not log in to read their list (%s)", user, s.API.OutcomeText(&p.last))
	}
	p.session.Begin(it.Number, 1)
	return p.session, nil
}
