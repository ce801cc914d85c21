package engine

import (
	"container/heap"
	"fmt"
	"math"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"flashjudge/engine/stall"
)

const (
	never = time.Duration(math.MaxInt64)
	// minSweepInterval is the minimum time between two searches for expired deadlines.
	minSweepInterval = 2 * time.Millisecond
	// Waking for each reply costs more than handling it, so the loop sleeps to collect a batch.
	// The delay is the mean reply time divided by batchDelayDivisor, up to maxBatchDelay.
	batchDelayDivisor = 16
	minBatchDelay     = 20 * time.Microsecond
	maxBatchDelay     = 500 * time.Microsecond
	// finePollInterval is how often the loop polls when a timer is under 1 ms away, the resolution of epoll_wait.
	finePollInterval = 60 * time.Microsecond
	// tasksPerHeartbeat is how many tasks run between two heartbeats, so that a long batch is not a stall.
	tasksPerHeartbeat = 32
)

// loop runs the coroutines of one group on an edge-triggered epoll instance.
type loop struct {
	engine  *Engine
	epoll   int
	events  []unix.EpollEvent
	sockets []*loopSocket // by descriptor
	woken   []*loopSocket
	pools   map[*Target]*socketPool

	tasks, idle []*task
	active      int
	sleepers    sleepers
	nextSweep   time.Duration

	now      time.Duration // when the last poll returned
	meanWait time.Duration // a moving average of how long tasks wait on a socket
	waited   time.Duration

	lastHeartbeat     time.Duration
	waitedAtHeartbeat time.Duration
}

// heartbeat tells the stall monitor that the loop is running, and returns the time.
func (l *loop) heartbeat() time.Duration {
	now := l.engine.Now()
	l.engine.stalls.Heartbeat(l.lastHeartbeat, now)
	// A long stall must not count as busy time.
	worked := now - l.lastHeartbeat - (l.waited - l.waitedAtHeartbeat)
	if worked >= stall.MinLong {
		l.waited += worked
	}
	l.lastHeartbeat = now
	l.waitedAtHeartbeat = l.waited
	return now
}

func (e *Engine) runEventLoops(n int, dispatch func(int, Group)) (float64, error) {
	loops := make([]*loop, n)
	for i := range loops {
		fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
		if err != nil {
			return 0, fmt.Errorf("cannot make an epoll instance: %w", err)
		}
		defer unix.Close(fd)
		loops[i] = &loop{engine: e, epoll: fd, pools: map[*Target]*socketPool{}, events: make([]unix.EpollEvent, 256), nextSweep: never}
	}
	start := e.Now()
	var worked atomic.Int64
	inParallel(n, func(i int) {
		l := loops[i]
		l.lastHeartbeat = start
		l.start(func(c *Client) { dispatch(i, c.executor.(*task)) })
		l.run()
		worked.Add(int64(e.Now() - start - l.waited))
	})
	return float64(worked.Load()) / float64(n) / float64(e.Now()-start+1), nil
}

func (l *loop) run() {
	for l.active > 0 {
		// The poll returns everything that arrived before this time. So an earlier deadline was
		// really missed, even if the judge stalls afterwards.
		polled := l.heartbeat()
		n := l.poll(polled)
		l.dispatch(l.events[:n])
		for len(l.sleepers) > 0 && l.sleepers[0].deadline <= l.now {
			heap.Pop(&l.sleepers).(*task).resume()
		}
		if n == len(l.events) {
			l.events = make([]unix.EpollEvent, 2*n)
		} else if polled >= l.nextSweep {
			l.sweep(polled)
		}
	}
	for _, t := range l.tasks {
		t.client.Disconnect()
		t.stop()
	}
	for _, pool := range l.pools {
		for _, fd := range pool.spare {
			_ = unix.Close(fd) // not connected
		}
	}
}

// poll waits for events or the next timer, and returns the number of events.
func (l *loop) poll(now time.Duration) int {
	wake := l.nextSweep
	if len(l.sleepers) > 0 {
		wake = min(wake, l.sleepers[0].deadline)
	}
	delay := min(l.now+min(l.meanWait/batchDelayDivisor, maxBatchDelay), wake) - now
	if delay >= minBatchDelay {
		rawSleep(delay)
	}
	n := l.wait(0)
	l.now = l.engine.Now()
	if delay >= minBatchDelay {
		l.waited += l.now - now
	}
	if left := wake - l.now; n == 0 && left > 0 {
		idle := l.now
		if left < time.Millisecond {
			rawSleep(min(left, finePollInterval))
		} else {
			n = l.wait(int(min(left, stall.Interval) / time.Millisecond))
		}
		l.now = l.engine.Now()
		l.waited += l.now - idle
	}
	return n
}

// wait treats a failure as no events: with a valid instance, only a signal can cause one.
func (l *loop) wait(millis int) int {
	if millis > 0 {
		n, _ := unix.EpollWait(l.epoll, l.events, millis)
		return max(n, 0)
	}
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(l.epoll),
		uintptr(unsafe.Pointer(&l.events[0])), uintptr(len(l.events)), 0, 0, 0)
	if errno != 0 {
		return 0
	}
	return int(n)
}

// rawSleep bypasses the Go scheduler, which would wake another thread while this one sleeps.
func rawSleep(d time.Duration) {
	t := unix.NsecToTimespec(int64(d))
	_, _, _ = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&t)), 0, 0) // waking early is harmless
}

// dispatch records every event before it resumes any task, since a task may close a descriptor and
// open another with the same number.
func (l *loop) dispatch(events []unix.EpollEvent) {
	l.woken = l.woken[:0]
	for _, e := range events {
		s := l.sockets[e.Fd]
		if s == nil {
			continue // a spare socket
		}
		s.ready |= e.Events
		l.woken = append(l.woken, s)
	}
	for i, s := range l.woken {
		if i%tasksPerHeartbeat == 0 {
			l.heartbeat()
		}
		if t := s.task; t.socket == s && s.ready&t.events != 0 {
			l.meanWait += (l.now - t.waitStart - l.meanWait) / 64
			t.resume()
		}
	}
}

// sweep times out the waits whose deadline has passed. It is cheaper than a timer for each request.
func (l *loop) sweep(now time.Duration) {
	l.nextSweep = never
	for _, t := range l.tasks {
		if t.socket == nil {
			continue
		}
		if t.deadline <= now {
			t.deadline = t.client.extendDeadline(t.socket.deadline, now)
		}
		if t.deadline <= now {
			t.resume()
		} else {
			l.nextSweep = min(l.nextSweep, t.deadline)
		}
	}
	l.nextSweep = max(l.nextSweep, now+minSweepInterval)
}
