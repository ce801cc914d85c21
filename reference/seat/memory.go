package seat

import (
	"sync"
	"time"

	"flashjudge/api/seat/seatmap"
	"flashjudge/internal/wire"
	"flashjudge/reference"
)

// memory keeps a sale in this process, under one lock that is held for a few slots' worth of work.
type memory struct {
	mu       sync.Mutex
	slots    []slot
	released map[tag]bool  // tells a released hold from an expired one
	list     []order       // only appended to
	bought   map[int32]int // where each user's order is in list
}

func newMemory(seats int) *memory {
	return &memory{slots: make([]slot, seats), released: map[tag]bool{}, bought: map[int32]int{}}
}

func (m *memory) hold(_ *reference.Call, h *hold, length time.Duration) (wire.Refusal, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	at := now()
	for _, index := range h.seats.all() {
		if m.slots[index].until > at {
			return wire.SeatTaken, nil
		}
	}
	m.set(*h, at+length)
	return 0, nil
}

func (m *memory) release(_ *reference.Call, h hold) (wire.Refusal, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.released[h.tag] = true
	if !m.live(h) {
		return wire.HoldNotFound, nil
	}
	m.set(h, 0)
	return 0, nil
}

func (m *memory) order(_ *reference.Call, h hold) (wire.Refusal, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	user := h.tag.user()
	if _, ordered := m.bought[user]; ordered || !m.live(h) {
		return whyNoOrder(ordered, m.released[h.tag]), nil
	}
	m.set(h, forever)
	m.bought[user] = len(m.list)
	m.list = append(m.list, order{user, h.seats})
	return 0, nil
}

// whyNoOrder picks the refusal for an order that a store could not place.
func whyNoOrder(userHasOrdered, holdWasReleased bool) wire.Refusal {
	switch {
	case userHasOrdered:
		return wire.OrderOutOfLimit
	case holdWasReleased:
		return wire.HoldNotFound
	}
	return wire.HoldExpired
}

func (m *memory) live(h hold) bool {
	at := now()
	for _, index := range h.seats.all() {
		if s := m.slots[index]; s.tag != h.tag || s.state(at) != seatmap.Held {
			return false
		}
	}
	return true
}

func (m *memory) set(h hold, until moment) {
	for _, index := range h.seats.all() {
		m.slots[index] = slot{h.tag, until}
	}
}

func (m *memory) states(first int, into []seatmap.State) {
	m.mu.Lock()
	defer m.mu.Unlock()
	readStates(into, m.slots[first:])
}

func (m *memory) orders(_ *reference.Call, user int32) ([]order, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if user == reference.Everyone {
		return m.list, nil
	}
	if i, ok := m.bought[user]; ok {
		return m.list[i : i+1], nil
	}
	return nil, nil
}

func (m *memory) close() {}
