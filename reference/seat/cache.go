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

	"github.com/redis/rueidis"
)

//go:embed cache.lua
var cacheSource string

var cacheScript = rueidis.NewLuaScript(cacheSource)

const (
	fastPollInterval = 5 * time.Millisecond  // while anyone looks at the board
	pollInterval     = 50 * time.Millisecond // otherwise, and while Redis is down
	cacheTimeout     = time.Second
	claimLeadTime    = 100 * time.Millisecond // how far the cache is usually ahead of MySQL, at most
)

// errNotSent means that Redis is known to be down, and certainly did not get the change.
var errNotSent = errors.New("the cache is off or down")

// cache is a node's link to Redis for one round of a sale. It has one call in flight at a time,
// which carries every change that gathered during the last and brings back the news for the board.
// A nil cache is always down.
type cache struct {
	client   rueidis.Client
	keys     []string
	view     *seatView
	log      *log.Logger
	wake     chan struct{}
	stop     func()
	streamID string // the id of the last news taken in; only run uses it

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

func startCache(client rueidis.Client, name string, b *seatView, logger *log.Logger) *cache {
	c := &cache{
		client: client, keys: []string{name + ":slots", name + ":news"}, view: b, log: logger,
		wake: make(chan struct{}, 1), streamID: "0", next: newBatch(), up: true,
	}
	c.send() // learns Redis's clock before the first claim needs it
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		c.run(quit)
	}()
	c.stop = func() { close(quit); <-done }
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

// claim marks the hold's seats as taken, or reports that one already is. The end of the claim is
// fixed before it is sent, so however late it arrives, it ends before the hold in MySQL does.
func (c *cache) claim(h hold, length time.Duration) (bool, error) {
	if c == nil {
		return false, errNotSent
	}
	c.mu.Lock()
	until := (now() + c.skew + length).Milliseconds()
	c.mu.Unlock()
	return c.apply(change{claimSeats, h.key, until, h.seats})
}

// free takes back the hold's claim.
func (c *cache) free(h hold) error {
	_, err := c.apply(change{freeSeats, h.key, 0, h.seats})
	return err
}

// sell marks seats that MySQL has sold. It does not wait: a cache that misses this only lacks a no.
func (c *cache) sell(seats seatSet) {
	if seats.size > 0 {
		c.enqueue(change{sellSeats, 0, soldUntil, seats})
	}
}

func (c *cache) apply(ch change) (made bool, err error) {
	b, place := c.enqueue(ch)
	if b == nil {
		return false, errNotSent
	}
	<-b.done
	return b.err == nil && b.results[place] == '1', b.err
}

// enqueue returns the batch that will carry the change and its place there, or nil if Redis is down.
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

func (c *cache) run(quit <-chan struct{}) {
	timer := time.NewTimer(pollInterval)
	for {
		select {
		case <-quit:
			c.setUp(false)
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

// send makes one call, and reports whether it went well.
func (c *cache) send() bool {
	b := c.takeBatch()
	b.results, b.err = c.call(b.changes)
	if changed := c.setUp(b.err == nil); changed && b.err != nil {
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

// setUp records whether Redis is up. If not, it turns away the changes that are still waiting.
func (c *cache) setUp(up bool) (changed bool) {
	c.mu.Lock()
	changed, c.up = c.up != up, up
	c.mu.Unlock()
	if !up {
		waiting := c.takeBatch()
		waiting.err = errNotSent
		close(waiting.done)
	}
	return changed
}

func (c *cache) call(changes []string) (verdicts string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), cacheTimeout)
	defer cancel()
	reply, err := cacheScript.Exec(ctx, c.client, c.keys, append([]string{c.streamID}, changes...)).AsStrSlice()
	if err != nil {
		return "", err
	}
	if len(reply) != 4 || len(reply[1]) != len(changes) {
		return "", fmt.Errorf("the cache's script gave %d values that do not answer %d changes", len(reply), len(changes))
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

// applyChanges tells the board the news.
func (c *cache) applyChanges(news string, skew time.Duration) {
	by := now() + claimLeadTime
	for line := range strings.Lines(news) {
		switch ch, ok := parseChange(line, len(c.view.seats)); {
		case ok && ch.kind == claimSeats:
			c.view.apply(ch.seats, seatState{ch.key, time.Duration(ch.expires)*time.Millisecond - skew}, by)
		case ok && ch.kind == freeSeats:
			c.view.apply(ch.seats, seatState{ch.key, 0}, by)
		case ok && ch.kind == sellSeats:
			c.view.apply(ch.seats, seatState{ch.key, forever}, by)
		}
	}
}
