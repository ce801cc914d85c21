package reference

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/rueidis"

	"flashjudge/internal/redisurl"
)

const (
	// StoreTimeout is how long a request waits for a store before it gets 503.
	StoreTimeout = 2 * time.Second
	// redisStartupTimeout is how long a starting node waits for Redis, which may be starting too.
	redisStartupTimeout = 10 * time.Second
)

// DialRedis connects to a redis:// URL. The client reconnects by itself, and never sends a command twice.
//
// Commands that may take longer than StoreTimeout need their own client with a longer timeout: rueidis
// caps every wait at the client's timeout, and when an unpipelined command times out, so do all behind it.
func DialRedis(ctx context.Context, url string, timeout time.Duration) (rueidis.Client, error) {
	option, err := redisurl.Parse(url)
	if err != nil {
		return nil, err
	}
	option.PipelineMultiplex = -1 // one connection makes the largest batches
	option.Dialer.Timeout = timeout
	option.ConnWriteTimeout = timeout
	// A client for slow commands is mostly idle, and only in pipelining mode does it notice at once
	// that Redis has closed the connection.
	option.AlwaysPipelining = timeout > StoreTimeout
	deadline := time.Now().Add(redisStartupTimeout)
	for {
		client, err := rueidis.NewClient(option)
		if err == nil {
			return client, nil
		}
		if client != nil {
			client.Close()
		}
		reply, answered := rueidis.IsRedisErr(err)
		if answered && !reply.IsLoading() || time.Now().After(deadline) {
			return nil, fmt.Errorf("cannot use Redis at %s: %w; start it, or correct --store",
				strings.Join(option.InitAddress, ", "), err)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// Repeat calls f at every interval on a new goroutine. stop ends that, and waits for a call in progress.
func Repeat(interval time.Duration, f func(ctx context.Context)) (stop func()) {
	return Background(func(ctx context.Context) {
		ticks := time.Tick(interval)
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				f(ctx)
			}
		}
	})
}

// Background runs f on a new goroutine. stop cancels f's context, and waits for f to return.
func Background(f func(ctx context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { f(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

// StoreContext returns the context for one request to a store.
func StoreContext() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), StoreTimeout)
}

// Batcher combines the jobs of many calls into one round trip to a store. An event loop sends all the jobs
// of one poll together; the goroutine transport sends each alone. A shop has at most one Batcher.
type Batcher struct {
	// Send runs the concatenated jobs, and returns one byte for each.
	Send func(jobs []byte) (answers string, err error)
}

// Do runs a job and returns its answer.
func (q *Batcher) Do(c *Call, job []byte) (byte, error) {
	b := c.batch
	if b == nil {
		b = &batch{batcher: q, jobs: slices.Clone(job)}
		b.send()
		return b.answer(0)
	}
	index := b.size
	b.batcher = q
	b.jobs = append(b.jobs, job...)
	b.size++
	c.pause()
	return b.answer(index)
}

// batch is the jobs of one round trip, and then their answers.
type batch struct {
	batcher *Batcher
	jobs    []byte
	size    int
	answers string
	err     error
}

// send leaves the batch empty. The answers last until the next send.
func (b *batch) send() {
	b.answers, b.err = b.batcher.Send(b.jobs)
	b.jobs, b.size = b.jobs[:0], 0
}

func (b *batch) answer(index int) (byte, error) {
	if b.err != nil {
		return 0, b.err
	}
	return b.answers[index], nil
}
