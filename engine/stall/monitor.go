package stall

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Interval is the longest that a monitored thread may sleep between two heartbeats.
	Interval = 5 * time.Millisecond
	// maxGap is the longest time between two heartbeats that is not a stall. The whole of a longer
	// gap counts, because the stall may have begun anywhere in it.
	maxGap = 2 * Interval
)

// Monitor finds stalls as gaps between heartbeats. It is safe for concurrent use.
type Monitor struct {
	epoch time.Time
	// last is the time of the latest heartbeat from any thread.
	last atomic.Int64
	stop chan struct{}

	mu     sync.Mutex
	stalls List
}

// Start begins to monitor this process. All times count from the epoch.
func Start(epoch time.Time) *Monitor {
	m := &Monitor{epoch: epoch, stop: make(chan struct{})}
	m.last.Store(int64(time.Since(epoch)))
	go m.tick()
	return m
}

// Stop ends the monitor's goroutine. The monitor must not be used afterwards.
func (m *Monitor) Stop() { close(m.stop) }

func (m *Monitor) tick() {
	ticker := time.NewTicker(Interval)
	defer ticker.Stop()
	for {
		select {
		case <-m.stop:
			return
		case <-ticker.C:
			m.processHeartbeat(time.Since(m.epoch))
		}
	}
}

// Heartbeat is called by a thread that can stall while the rest of the process runs. It takes
// the times of the thread's previous heartbeat and of this one.
//
// It also counts for the process, because busy threads can keep the monitor's goroutine waiting.
func (m *Monitor) Heartbeat(previous, now time.Duration) {
	m.recordGap(previous, now)
	m.processHeartbeat(now)
}

// processHeartbeat records the gap before it advances m.last. In the other order, another
// goroutine could see neither the gap nor the stall.
func (m *Monitor) processHeartbeat(now time.Duration) {
	last := m.last.Load()
	m.recordGap(time.Duration(last), now)
	if int64(now) > last {
		m.last.CompareAndSwap(last, int64(now)) // if this fails, another heartbeat has advanced it
	}
}

func (m *Monitor) recordGap(from, to time.Duration) {
	if to-from > maxGap {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.stalls = m.stalls.Add(Stall{from, to})
	}
}

// Between returns how much of the time between from and now was stalled. That includes a stall
// that has only just ended, which the monitor's goroutine may not have seen yet.
func (m *Monitor) Between(from, now time.Duration) time.Duration {
	m.processHeartbeat(now)
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stalls.Between(from, now)
}

// List returns the stalls between from and now, clipped to that period.
func (m *Monitor) List(from, now time.Duration) (stalls List) {
	m.processHeartbeat(now)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.stalls[m.stalls.EndedBy(from):] {
		if s.Start < now {
			stalls = append(stalls, Stall{max(s.Start, from), min(s.End, now)})
		}
	}
	return stalls
}
