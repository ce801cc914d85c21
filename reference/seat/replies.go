package seat

import (
	"sync"
	"time"

	"flashjudge/api/seat/seatmap"
	"flashjudge/reference"
)

// replyTTL is how long a cached reply is served. A change made through this node invalidates it at once, so
// the TTL delays only expiries and other nodes' changes.
const replyTTL = 2 * time.Millisecond

// replyCache keeps the encoded maps and the list of areas, because they are read far more often than seats
// change.
type replyCache struct {
	venue *venue
	store store

	mu        sync.Mutex
	maps      []cachedMap // by index in venue.areas
	list      []byte      // the reply to GET /areas
	listUntil instant
}

type cachedMap struct {
	states    []seatmap.State
	available int
	binary    []byte
	until     instant
}

func newReplyCache(v *venue, s store) *replyCache {
	rc := &replyCache{venue: v, store: s, maps: make([]cachedMap, len(v.areas))}
	for i, a := range v.areas {
		rc.maps[i].states = make([]seatmap.State, len(a.Seats))
	}
	return rc
}

// invalidate drops the cached replies that show these seats.
func (rc *replyCache) invalidate(seats seatSet) {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	rc.listUntil = 0
	for _, index := range seats.all() {
		rc.maps[rc.venue.seats[index].area].until = 0
	}
}

// current returns an area's map, and encodes it again if it is stale. The caller holds the lock.
func (rc *replyCache) current(index int, at instant) *cachedMap {
	a, m := &rc.venue.areas[index], &rc.maps[index]
	if at < m.until {
		return m
	}
	rc.store.states(a.first, m.states)
	m.available = 0
	for _, state := range m.states {
		if state == seatmap.Available {
			m.available++
		}
	}
	m.binary = a.layout.Append(m.binary[:0], m.states)
	m.until = at + replyTTL
	return m
}

func (rc *replyCache) appendMap(dst []byte, index int) []byte {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	return append(dst, rc.current(index, now()).binary...)
}

// appendJSONMap does not use the cache or its lock, so this slow format never delays the binary one.
func (rc *replyCache) appendJSONMap(dst []byte, index int) []byte {
	a := &rc.venue.areas[index]
	states := make([]seatmap.State, len(a.Seats))
	rc.store.states(a.first, states)
	return a.layout.AppendJSON(dst, states)
}

func (rc *replyCache) appendAreas(dst []byte) []byte {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	if at := now(); at >= rc.listUntil {
		rc.list = rc.renderAreas(rc.list[:0], at)
		rc.listUntil = at + replyTTL
	}
	return append(dst, rc.list...)
}

func (rc *replyCache) renderAreas(out []byte, at instant) []byte {
	out = append(out, '[')
	for i, a := range rc.venue.areas {
		if i > 0 {
			out = append(out, ',')
		}
		out = reference.AppendInt(out, `{"id":`, a.ID)
		out = reference.AppendString(out, `,"name":`, a.Name)
		out = reference.AppendInt(out, `,"price":`, a.Price)
		out = reference.AppendInt(out, `,"seats":`, len(a.Seats))
		out = append(reference.AppendInt(out, `,"available":`, rc.current(i, at).available), '}')
	}
	return append(out, ']')
}
