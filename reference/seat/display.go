package seat

import (
	"strconv"
	"sync"
	"time"

	"flashjudge/api/seat/seatmap"
	"flashjudge/reference"
)

// shelfLife is how long a ready reply is served. A change made through this node ends it sooner, so
// it only delays the news of expiry and of other nodes.
const shelfLife = 2 * time.Millisecond

// display keeps the maps and the list of areas as ready bytes: the crowd looks far more often than
// a seat changes.
type display struct {
	venue *venue
	store store

	mu        sync.Mutex
	maps      []shownMap // by place in venue.areas
	list      []byte     // the reply to GET /areas
	listUntil moment
}

type shownMap struct {
	states    []seatmap.State
	available int
	binary    []byte
	until     moment
}

func newDisplay(v *venue, s store) *display {
	d := &display{venue: v, store: s, maps: make([]shownMap, len(v.areas))}
	for i, a := range v.areas {
		d.maps[i].states = make([]seatmap.State, len(a.Seats))
	}
	return d
}

// changed notes that the seats have new states.
func (d *display) changed(seats seatSet) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.listUntil = 0
	for _, index := range seats.all() {
		d.maps[d.venue.seats[index].area].until = 0
	}
}

// current returns an area's map, made again if it is stale. The caller holds the lock.
func (d *display) current(place int, at moment) *shownMap {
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
	m.available, m.binary, m.until = available, a.layout.Append(m.binary[:0], m.states), at+shelfLife
	return m
}

func (d *display) appendMap(dst []byte, place int) []byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	return append(dst, d.current(place, now()).binary...)
}

// appendJSONMap keeps no ready bytes and takes no lock, so this slow form never delays the binary one.
func (d *display) appendJSONMap(dst []byte, place int) []byte {
	a := &d.venue.areas[place]
	states := make([]seatmap.State, len(a.Seats))
	d.store.states(a.first, states)
	return a.layout.AppendJSON(dst, states)
}

func (d *display) appendAreas(dst []byte) []byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	if at := now(); at >= d.listUntil {
		d.list, d.listUntil = d.renderAreas(d.list[:0], at), at+shelfLife
	}
	return append(dst, d.list...)
}

func (d *display) renderAreas(out []byte, at moment) []byte {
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
