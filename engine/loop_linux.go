package engine

import (
	"container/heap"
	"fmt"
	"math"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"flashjudge/engine/stall"
)

const (
	never = time.Duration(math.MaxInt64)
	// sweepGap is the least time between two searches for expired deadlines.
	sweepGap = 2 * time.Millisecond
	// Waking for each reply costs more than handling it, so the loop lets replies gather: for
	// 1/napShare of the time that they have been taking, and never longer than longestNap.
	napShare    = 16
	shortestNap = 20 * time.Microsecond
	longestNap  = 500 * time.Microsecond
	// timerTick is how often the loop polls within epoll_wait's last, indivisible millisecond.
	timerTick = 60 * time.Microsecond
	// tasksPerBeat is how many tasks run between two heartbeats, so that a long batch is not a stall.
	tasksPerBeat = 32
)

// loop runs the coroutines of one group on an edge-triggered epoll instance.
type loop struct {
	engine  *Engine
	epoll   int
	events  []unix.EpollEvent
	sockets []*loopSocket // by descriptor
	woken   []*loopSocket
	routes  map[*Target]*route

	tasks, idle []*task
	active      int
	sleepers    sleepers
	nextSweep   time.Duration

	now    time.Duration // when the last poll returned
	usual  time.Duration // a moving average of how long tasks wait on a socket
	waited time.Duration

	lastBeat     time.Duration
	waitedAtBeat time.Duration
}

// beat tells the stall monitor that the loop is running, and returns the time.
func (l *loop) beat() time.Duration {
	now := l.engine.Now()
	l.engine.stalls.Beat(l.lastBeat, now)
	// A long stall in the middle of the loop's work is not work.
	worked := now - l.lastBeat - (l.waited - l.waitedAtBeat)
	if worked >= stall.MinLong {
		l.waited += worked
	}
	l.lastBeat, l.waitedAtBeat = now, l.waited
	return now
}

func (e *Engine) runTuned(n int, lead func(int, Group)) (float64, error) {
	loops := make([]*loop, n)
	for i := range loops {
		fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
		if err != nil {
			return 0, fmt.Errorf("cannot make an epoll instance: %w", err)
		}
		defer unix.Close(fd)
		loops[i] = &loop{engine: e, epoll: fd, routes: map[*Target]*route{}, events: make([]unix.EpollEvent, 256), nextSweep: never}
	}
	began := e.Now()
	worked := make([]time.Duration, n)
	each(n, func(i int) {
		l := loops[i]
		l.lastBeat = began
		l.start(func(c *Client) { lead(i, c.host.(*task)) })
		l.run()
		worked[i] = e.Now() - began - l.waited
	})
	var sum time.Duration
	for _, w := range worked {
		sum += w
	}
	return float64(sum) / float64(n) / float64(e.Now()-began+1), nil
}

func (l *loop) run() {
	for l.active > 0 {
		// Whatever arrived by now is in the poll's result, so a deadline before now was truly
		// missed, however long the judge itself stalls.
		polled := l.beat()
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
		t.client.Hangup()
		t.stop()
	}
	for _, r := range l.routes {
		for _, fd := range r.spare {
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
	gather := min(l.now+min(l.usual/napShare, longestNap), wake) - now
	if gather >= shortestNap {
		nap(gather)
	}
	n := l.wait(0)
	l.now = l.engine.Now()
	if gather >= shortestNap {
		l.waited += l.now - now
	}
	if left := wake - l.now; n == 0 && left > 0 {
		idle := l.now
		if left < time.Millisecond {
			nap(min(left, timerTick))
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

// nap sleeps without telling the runtime, which would wake another thread to take over.
func nap(d time.Duration) {
	t := unix.NsecToTimespec(int64(d))
	_, _, _ = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&t)), 0, 0) // waking early is harmless
}

// dispatch notes every event before it resumes any task, since a task may close a descriptor and
// open another with the same number.
func (l *loop) dispatch(events []unix.EpollEvent) {
	l.woken = l.woken[:0]
	for _, e := range events {
		s := l.sockets[e.Fd]
		if s == nil {
			continue // a spare
		}
		s.ready |= e.Events
		l.woken = append(l.woken, s)
	}
	for i, s := range l.woken {
		if i%tasksPerBeat == 0 {
			l.beat()
		}
		if t := s.task; t.on == s && s.ready&t.wants != 0 {
			l.usual += (l.now - t.since - l.usual) / 64
			t.resume()
		}
	}
}

// sweep times out the waits whose deadline has passed. It stands in for a timer on each request.
func (l *loop) sweep(now time.Duration) {
	l.nextSweep = never
	for _, t := range l.tasks {
		if t.on == nil {
			continue
		}
		if t.deadline <= now {
			t.deadline = t.client.extend(t.on.deadline, now)
		}
		if t.deadline <= now {
			t.resume()
		} else {
			l.nextSweep = min(l.nextSweep, t.deadline)
		}
	}
	l.nextSweep = max(l.nextSweep, now+sweepGap)
}
