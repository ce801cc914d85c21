package seat

import (
	"sync"
	"time"

	"flashjudge/api/seat/seatmap"
	"flashjudge/reference"
)

// memoryStore keeps a sale in this process. One lock is enough, because a change touches only a few seats.
type memoryStore struct {
	mu         sync.Mutex
	seats      []seatState
	released   map[holdKey]bool // tells a released hold from an expired one
	list       []order          // only appended to
	orderIndex map[int32]int    // where each user's order is in list
}

func newMemoryStore(seats int) *memoryStore {
	return &memoryStore{seats: make([]seatState, seats), released: map[holdKey]bool{}, orderIndex: map[int32]int{}}
}

func (m *memoryStore) hold(_ *reference.Call, h *hold, length time.Duration) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	at := now()
	for _, index := range h.seats.all() {
		if m.seats[index].expires > at {
			return reference.ErrSoldOut
		}
	}
	m.set(*h, at+length)
	return nil
}

func (m *memoryStore) release(_ *reference.Call, h hold) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.released[h.key] = true
	if !m.isActive(h) {
		return reference.ErrUnknownReservation
	}
	m.set(h, 0)
	return nil
}

func (m *memoryStore) order(_ *reference.Call, h hold) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	user := h.key.user()
	if _, ordered := m.orderIndex[user]; ordered || !m.isActive(h) {
		return orderRefusal(ordered, m.released[h.key])
	}
	m.set(h, forever)
	m.orderIndex[user] = len(m.list)
	m.list = append(m.list, order{user, h.seats})
	return nil
}

// orderRefusal picks the refusal for an order that a store could not place.
func orderRefusal(userHasOrdered, holdWasReleased bool) error {
	switch {
	case userHasOrdered:
		return reference.ErrOverLimit
	case holdWasReleased:
		return reference.ErrUnknownReservation
	}
	return reference.ErrExpired
}

func (m *memoryStore) isActive(h hold) bool {
	at := now()
	for _, index := range h.seats.all() {
		if s := m.seats[index]; s.key != h.key || s.state(at) != seatmap.Held {
			return false
		}
	}
	return true
}

func (m *memoryStore) set(h hold, until instant) {
	for _, index := range h.seats.all() {
		m.seats[index] = seatState{h.key, until}
	}
}

func (m *memoryStore) states(first int, into []seatmap.State) {
	m.mu.Lock()
	defer m.mu.Unlock()
	readStates(into, m.seats[first:])
}

func (m *memoryStore) orders(_ *reference.Call, user int32) ([]order, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if user == reference.AllUsers {
		return m.list, nil
	}
	if i, ok := m.orderIndex[user]; ok {
		return m.list[i : i+1], nil
	}
	return nil, nil
}

func (m *memoryStore) close() {}
