package engine

import (
	"container/heap"
	"context"
	"iter"
	"time"
)

// task is a coroutine with a client. It runs one job after another on its loop.
type task struct {
	loop   *loop
	client *Client
	job    func(*Client)

	next  func() (struct{}, bool)
	stop  func()
	yield func(struct{}) bool

	// What it waits for: events on a socket, or just the deadline.
	socket    *loopSocket
	events    uint32
	waitStart time.Duration
	deadline  time.Duration
}

// start runs a job until it first waits. It reuses the most recently idle task, whose memory is in the CPU's cache.
func (l *loop) start(job func(*Client)) {
	var t *task
	if n := len(l.idle); n > 0 {
		t, l.idle = l.idle[n-1], l.idle[:n-1]
	} else {
		t = &task{loop: l}
		t.client = l.engine.newClient(t)
		t.next, t.stop = iter.Pull(t.work)
		l.tasks = append(l.tasks, t)
	}
	t.job = job
	l.active++
	t.resume()
}

func (t *task) work(yield func(struct{}) bool) {
	t.yield = yield
	for more := true; more; more = yield(struct{}{}) {
		t.job(t.client)
		t.client.releaseParser()
		t.loop.active--
		t.loop.idle = append(t.loop.idle, t)
	}
}

func (t *task) resume() { t.next() }

// waitFor yields until the socket has one of the events, and reports whether it came in time.
func (t *task) waitFor(s *loopSocket, events uint32) bool {
	if s.ready&events == 0 {
		t.socket, t.events = s, events
		t.waitStart, t.deadline = t.loop.now, s.deadline
		t.loop.nextSweep = min(t.loop.nextSweep, s.deadline)
		t.yield(struct{}{})
		t.socket = nil
	}
	return s.ready&events != 0
}

func (t *task) sleep(d time.Duration) {
	t.deadline = t.loop.engine.Now() + max(d, 1)
	heap.Push(&t.loop.sleepers, t)
	t.yield(struct{}{})
}

// The task that runs a group's dispatch function implements Group.

func (t *task) Go(job func(*Client))                       { t.loop.start(job) }
func (t *task) Active() int                                { return t.loop.active - 1 }
func (t *task) Sleep(ctx context.Context, d time.Duration) { sleep(ctx, t, d) }

// sleepers is a heap of tasks by deadline.
type sleepers []*task

func (s *sleepers) Len() int           { return len(*s) }
func (s *sleepers) Less(i, j int) bool { return (*s)[i].deadline < (*s)[j].deadline }
func (s *sleepers) Swap(i, j int)      { (*s)[i], (*s)[j] = (*s)[j], (*s)[i] }
func (s *sleepers) Push(t any)         { *s = append(*s, t.(*task)) }

func (s *sleepers) Pop() any {
	t := (*s)[len(*s)-1]
	*s = (*s)[:len(*s)-1]
	return t
}
