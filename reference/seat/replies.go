package seat

import (
	"strconv"
	"sync"
	"time"

	"flashjudge/api/seat/seatmap"
	"flashjudge/reference"
)

// replyTTL is how long a ready reply is served. A change made through this node ends it sooner, so
// it only delays the news of expiry and of other nodes.
const replyTTL = 2 * time.Millisecond

// replyCache keeps the maps and the list of areas as ready bytes: the crowd looks far more often than
// a seat changes.
type replyCache struct {
	venue *venue
	store store

	mu        sync.Mutex
	maps      []cachedMap // by place in venue.areas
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
	d := &replyCache{venue: v, store: s, maps: make([]cachedMap, len(v.areas))}
	for i, a := range v.areas {
		d.maps[i].states = make([]seatmap.State, len(a.Seats))
	}
	return d
}

// invalidate notes that the seats have new states.
func (d *replyCache) invalidate(seats seatSet) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.listUntil = 0
	for _, index := range seats.all() {
		d.maps[d.venue.seats[index].area].until = 0
	}
}

// current returns an area's map, made again if it is stale. The caller holds the lock.
func (d *replyCache) current(place int, at instant) *cachedMap {
	a, m := &d.venue.areas[place], &d.maps[place]
	if at < m.until {
		return m
	}
	d.store.states(a.first, m.states)
	available := 0
	for _, state := range m.states {
		if state == seatmap.Available {
			available++
		}
	}
	m.available, m.binary, m.until = available, a.layout.Append(m.binary[:0], m.states), at+replyTTL
	return m
}

func (d *replyCache) appendMap(dst []byte, place int) []byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	return append(dst, d.current(place, now()).binary...)
}

// appendJSONMap keeps no ready bytes and takes no lock, so this slow form never delays the binary one.
func (d *replyCache) appendJSONMap(dst []byte, place int) []byte {
	a := &d.venue.areas[place]
	states := make([]seatmap.State, len(a.Seats))
	d.store.states(a.first, states)
	return a.layout.AppendJSON(dst, states)
}

func (d *replyCache) appendAreas(dst []byte) []byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	if at := now(); at >= d.listUntil {
		d.list, d.listUntil = d.renderAreas(d.list[:0], at), at+replyTTL
	}
	return append(dst, d.list...)
}

func (d *replyCache) renderAreas(out []byte, at instant) []byte {
	out = append(out, '[')
	for i, a := range d.venue.areas {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendField(out, `{"id":`, int64(a.ID))
		out = reference.AppendString(append(out, `,"name":`...), a.Name)
		out = appendField(out, `,"price":`, int64(a.Price))
		out = appendField(out, `,"seats":`, int64(len(a.Seats)))
		out = append(appendField(out, `,"available":`, int64(d.current(i, at).available)), '}')
	}
	return append(out, ']')
}

func appendField(out []byte, key string, value int64) []byte {
	return strconv.AppendInt(append(out, key...), value, 10)
}
