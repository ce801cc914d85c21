package engine

import (
	"math/bits"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// smallBodySize is the size of the buffer that each parser has for itself, outside the budget.
	smallBodySize = 16 << 10
	// Buffers of up to 1<<maxPooledBits bytes have a power of two as their size, and are reused.
	maxPooledBits = 22
	// memoryPollInterval is how often a waiting reply asks for memory again.
	memoryPollInterval = 10 * time.Millisecond
)

// replyMemory is shared by every client in the process.
var replyMemory = &memoryBudget{size: 256 << 20}

// memoryBudget bounds the memory that reply bodies take. One reply at a time may exceed it while it
// is being read. That way a reply of any allowed size can be read, and replies cannot deadlock.
type memoryBudget struct {
	size      int64
	used      atomic.Int64
	overdrawn atomic.Bool
	pools     [maxPooledBits + 1]sync.Pool // of *[]byte, by the logarithm of their size
}

// bodyBuffer holds one reply's body.
type bodyBuffer struct {
	data      []byte
	small     []byte
	borrowed  *[]byte // from the budget, or nil
	overdraws bool
}

// grow raises the capacity to at least n bytes, and reports whether the budget allowed it. limit is
// the most that the body may reach.
func (b *bodyBuffer) grow(n, limit int) bool {
	if n <= cap(b.data) {
		return true
	}
	if n <= smallBodySize {
		b.small = make([]byte, 0, smallBodySize)
		b.data = b.small
		return true
	}
	size := 1 << bits.Len(uint(n-1))
	if size > 1<<maxPooledBits {
		size = min(max(n, 2*cap(b.data)), limit)
	}
	if !b.reserve(size) {
		return false
	}
	larger := replyMemory.allocate(size)
	b.data = append((*larger)[:0], b.data...)
	replyMemory.free(b.borrowed)
	b.borrowed = larger
	return true
}

func (b *bodyBuffer) reserve(size int) bool {
	m := replyMemory
	if m.used.Add(int64(size)) <= m.size || b.overdraws {
		return true
	}
	b.overdraws = m.overdrawn.CompareAndSwap(false, true)
	if !b.overdraws {
		m.used.Add(-int64(size))
	}
	return b.overdraws
}

// stopGrowing lets another reply exceed the budget.
func (b *bodyBuffer) stopGrowing() {
	if b.overdraws {
		b.overdraws = false
		replyMemory.overdrawn.Store(false)
	}
}

// release empties the buffer, and returns its memory to the budget.
func (b *bodyBuffer) release() {
	replyMemory.free(b.borrowed)
	b.borrowed = nil
	b.data = b.small
}

func (m *memoryBudget) allocate(size int) *[]byte {
	if pool := m.poolFor(size); pool != nil {
		if buffer, ok := pool.Get().(*[]byte); ok {
			return buffer
		}
	}
	return new(make([]byte, size))
}

func (m *memoryBudget) free(buffer *[]byte) {
	if buffer == nil {
		return
	}
	m.used.Add(-int64(len(*buffer)))
	if pool := m.poolFor(len(*buffer)); pool != nil {
		pool.Put(buffer)
	}
}

// poolFor returns nil for a size that is not reused.
func (m *memoryBudget) poolFor(size int) *sync.Pool {
	if size > 1<<maxPooledBits || bits.OnesCount(uint(size)) != 1 {
		return nil
	}
	return &m.pools[bits.TrailingZeros(uint(size))]
}

// waitForMemory pauses for a moment, and reports whether to ask for memory again. The pause is added
// to the request's deadline, and all pauses together take at most its timeout.
//
// An ordinary GET does not wait, because the pause would count as the server's latency. Only a
// request that changes state waits, or a GET whose reply may take a large part of the budget.
func (c *Client) waitForMemory() bool {
	const largeReplyDivisor = 8
	p := c.parser
	if c.readOnly && int64(c.maxBody) < replyMemory.size/largeReplyDivisor || p.waited >= c.timeout {
		return false
	}
	start := c.engine.Now()
	c.executor.sleep(memoryPollInterval)
	p.waited += c.engine.Now() - start
	c.conn.raw.setDeadline(c.reply.Start + c.timeout + p.waited)
	return true
}
