package seat

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log"
	"strconv"
	"strings"
	"sync"
	"time"

	"flashjudge/reference"

	"github.com/redis/rueidis"
)

//go:embed cache.lua
var cacheSource string

var cacheScript = rueidis.NewLuaScript(cacheSource)

const (
	fastPollInterval = 5 * time.Millisecond  // while maps are being read
	pollInterval     = 50 * time.Millisecond // otherwise, and while Redis is down
	cacheTimeout     = time.Second
	claimLeadTime    = 100 * time.Millisecond // the usual upper bound on how far the cache is ahead of MySQL
)

// errNotSent means that Redis is known to be down, and certainly did not get the change.
var errNotSent = errors.New("the cache is off or down")

// cache is a node's Redis cache for one generation. It keeps one script call in flight, which sends all the
// changes queued during the last call, and returns every node's recent changes for the view. A nil cache is
// always down.
type cache struct {
	client   rueidis.Client
	keys     []string
	view     *seatView
	log      *log.Logger
	wake     chan struct{}
	stop     func()
	streamID string // of the last stream entry applied; only run uses it

	mu   sync.Mutex
	up   bool
	skew time.Duration // now() + skew is never ahead of Redis's clock
	next *batch
}

type batch struct {
	changes []string
	done    chan struct{}
	results string
	err     error
}

func newBatch() *batch { return &batch{done: make(chan struct{})} }

func startCache(client rueidis.Client, name string, view *seatView, logger *log.Logger) *cache {
	c := &cache{
		client: client, keys: []string{name + ":slots", name + ":news"}, view: view, log: logger,
		wake: make(chan struct{}, 1), streamID: "0", next: newBatch(), up: true,
	}
	c.send() // learns Redis's clock before the first claim needs it
	c.stop = reference.Background(c.run)
	return c
}

func (c *cache) close() {
	if c != nil {
		c.stop()
	}
}

func (c *cache) isUp() bool {
	if c == nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.up
}

// claim marks the hold's seats as taken, and returns false if one already is. Its expiry is fixed before it
// is sent, so however late it arrives, it expires before the hold in MySQL.
func (c *cache) claim(h hold, length time.Duration) (bool, error) {
	if c == nil {
		return false, errNotSent
	}
	c.mu.Lock()
	until := (now() + c.skew + length).Milliseconds()
	c.mu.Unlock()
	return c.apply(change{claimSeats, h.key, until, h.seats})
}

// free removes the hold's claim.
func (c *cache) free(h hold) error {
	_, err := c.apply(change{freeSeats, h.key, 0, h.seats})
	return err
}

// sell marks seats that MySQL has sold. It does not wait: if it is lost, MySQL refuses them instead.
func (c *cache) sell(seats seatSet) {
	if seats.size > 0 {
		c.enqueue(change{sellSeats, 0, soldUntil, seats})
	}
}

func (c *cache) apply(ch change) (made bool, err error) {
	b, index := c.enqueue(ch)
	if b == nil {
		return false, errNotSent
	}
	<-b.done
	return b.err == nil && b.results[index] == '1', b.err
}

// enqueue returns the batch that will carry the change and its index there, or nil if Redis is down.
func (c *cache) enqueue(ch change) (*batch, int) {
	if c == nil {
		return nil, 0
	}
	text := ch.String()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.up {
		return nil, 0
	}
	c.next.changes = append(c.next.changes, text)
	select {
	case c.wake <- struct{}{}:
	default:
	}
	return c.next, len(c.next.changes) - 1
}

func (c *cache) run(ctx context.Context) {
	timer := time.NewTimer(pollInterval)
	for {
		select {
		case <-ctx.Done():
			c.markUp(false)
			return
		case <-c.wake:
		case <-timer.C:
		}
		if c.send() && c.view.recentlyRead() {
			timer.Reset(fastPollInterval)
		} else {
			timer.Reset(pollInterval)
		}
	}
}

// send makes one call, and reports whether it succeeded.
func (c *cache) send() bool {
	b := c.takeBatch()
	b.results, b.err = c.call(b.changes)
	if changed := c.markUp(b.err == nil); changed && b.err != nil {
		c.log.Printf("Redis failed, so every attempt now goes to MySQL: %v", b.err)
	} else if changed {
		c.log.Print("Redis is back")
	}
	close(b.done)
	return b.err == nil
}

func (c *cache) takeBatch() *batch {
	c.mu.Lock()
	defer c.mu.Unlock()
	b := c.next
	c.next = newBatch()
	return b
}

// markUp records whether Redis is up. If it is not, the queued changes fail with errNotSent.
func (c *cache) markUp(up bool) (changed bool) {
	c.mu.Lock()
	changed = c.up != up
	c.up = up
	c.mu.Unlock()
	if !up {
		waiting := c.takeBatch()
		waiting.err = errNotSent
		close(waiting.done)
	}
	return changed
}

func (c *cache) call(changes []string) (results string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), cacheTimeout)
	defer cancel()
	reply, err := cacheScript.Exec(ctx, c.client, c.keys, append([]string{c.streamID}, changes...)).AsStrSlice()
	if err != nil {
		return "", err
	}
	if len(reply) != 4 || len(reply[1]) != len(changes) {
		return "", fmt.Errorf("the cache's script returned a malformed reply of %d values for %d changes", len(reply), len(changes))
	}
	clock, err := strconv.ParseInt(reply[0], 10, 64)
	if err != nil {
		return "", err
	}
	skew := time.Duration(clock)*time.Millisecond - now()
	c.mu.Lock()
	c.skew = skew
	c.mu.Unlock()
	c.streamID = reply[2]
	c.applyChanges(reply[3], skew)
	return reply[1], nil
}

// applyChanges applies the changes from the stream, one on each line, to the view.
func (c *cache) applyChanges(lines string, skew time.Duration) {
	by := now() + claimLeadTime
	for line := range strings.Lines(lines) {
		ch, ok := parseChange(line, len(c.view.seats))
		switch {
		case ok && ch.kind == claimSeats:
			c.view.apply(ch.seats, seatState{ch.key, time.Duration(ch.expires)*time.Millisecond - skew}, by)
		case ok && ch.kind == freeSeats:
			c.view.apply(ch.seats, seatState{ch.key, 0}, by)
		case ok && ch.kind == sellSeats:
			c.view.apply(ch.seats, seatState{ch.key, forever}, by)
		}
	}
}

// The kinds of change that cache.lua knows.
const (
	claimSeats = "claim" // all or none, unless one is taken
	freeSeats  = "free"  // those that have the key
	sellSeats  = "sell"
)

// soldUntil is a sold seat's expiry time on Redis's clock. A Lua number can hold it exactly.
const soldUntil = 1 << 52

// change is a request to the cache. Once applied, it is also streamed to every node.
type change struct {
	kind    string
	key     holdKey
	expires int64 // in ms on Redis's clock
	seats   seatSet
}

func (c change) String() string {
	text := reference.AppendInt(append(make([]byte, 0, 80), c.kind...), " ", int64(c.key))
	text = reference.AppendInt(text, " ", c.expires)
	for _, index := range c.seats.all() {
		text = reference.AppendInt(text, " ", index)
	}
	return string(text)
}

// parseChange reverses String. seats is the number of seats in the venue.
func parseChange(line string, seats int) (c change, ok bool) {
	fields := strings.Fields(line)
	if len(fields) < 4 {
		return c, false
	}
	c.kind = fields[0]
	for i, field := range fields[1:] {
		n, err := strconv.ParseUint(field, 10, 63)
		switch {
		case err != nil, i > 1 && n >= uint64(seats):
			return c, false
		case i == 0:
			c.key = holdKey(n)
		case i == 1:
			c.expires = int64(n)
		default:
			c.seats.add(int32(n))
		}
	}
	return c, true
}
