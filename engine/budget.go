package engine

import (
	"math/bits"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// smallBody is the size of the buffer that each parser has for itself, outside the budget.
	smallBody = 16 << 10
	// Buffers of up to 1<<maxPooledBits bytes have a power of two as their size, and are reused.
	maxPooledBits = 22
	// memoryPoll is how often a waiting reply asks for memory again.
	memoryPoll = 10 * time.Millisecond
)

// replyMemory is shared by every client in the process.
var replyMemory = &budget{size: 256 << 20}

// budget bounds the memory that reply bodies take. One reply at a time may overdraw it while it is
// being read, so a reply of any legal size can be read, and replies cannot all wait for each other.
type budget struct {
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

// grow makes room for n bytes in all, of at most limit, and reports whether the budget allowed it.
func (b *bodyBuffer) grow(n, limit int) bool {
	if n <= cap(b.data) {
		return true
	}
	if n <= smallBody {
		b.small = make([]byte, 0, smallBody)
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

// stopGrowing lets another reply overdraw the budget.
func (b *bodyBuffer) stopGrowing() {
	if b.overdraws {
		b.overdraws = false
		replyMemory.overdrawn.Store(false)
	}
}

// release empties the buffer, and returns its memory to the budget.
func (b *bodyBuffer) release() {
	replyMemory.free(b.borrowed)
	b.data, b.borrowed = b.small, nil
}

func (m *budget) allocate(size int) *[]byte {
	if pool := m.poolFor(size); pool != nil {
		if buffer, ok := pool.Get().(*[]byte); ok {
			return buffer
		}
	}
	return new(make([]byte, size))
}

func (m *budget) free(buffer *[]byte) {
	if buffer == nil {
		return
	}
	m.used.Add(-int64(len(*buffer)))
	if pool := m.poolFor(len(*buffer)); pool != nil {
		pool.Put(buffer)
	}
}

// poolFor returns nil for a size that is not reused.
func (m *budget) poolFor(size int) *sync.Pool {
	if size > 1<<maxPooledBits || bits.OnesCount(uint(size)) != 1 {
		return nil
	}
	return &m.pools[bits.TrailingZeros(uint(size))]
}

// waitForMemory pauses for a moment, and reports whether to ask for memory again. The pause is added
// to the request's deadline, and all pauses together take at most its timeout.
//
// An ordinary read does not wait, because that would count in the server's latency. A list so large
// that only a few fit the budget does, and so does the reply to a request that changes something.
func (c *Client) waitForMemory() bool {
	const fewLists = 8
	p := c.parser
	if c.readOnly && int64(c.limit) < replyMemory.size/fewLists || p.waited >= c.timeout {
		return false
	}
	began := c.engine.Now()
	c.host.sleep(memoryPoll)
	p.waited += c.engine.Now() - began
	c.links[c.node].raw.setDeadline(c.reply.Start + c.timeout + p.waited)
	return true
}
