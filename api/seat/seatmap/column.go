package seatmap

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// A column's first byte is its width in bits. If lagFlag is set too, the column is delta-coded:
// it stores each value's difference from the value lag positions earlier.
const (
	lagFlag  = 0x80
	maxWidth = 32
	maxLag   = 16
)

// packing is a way to store a column.
type packing struct {
	lag, width int
	base       int64
}

// choosePacking finds the base and width that values need at this lag. lag must be less than len(values).
func choosePacking(values []int32, lag int) packing {
	low, high := int64(math.MaxInt32), int64(math.MinInt32)
	for i, v := range values[lag:] {
		stored := int64(v)
		if lag > 0 {
			stored -= int64(values[i])
		}
		low, high = min(low, stored), max(high, stored)
	}
	return packing{lag, bits.Len64(uint64(high - low)), low}
}

func (p packing) appendHead(dst []byte, values []int32) []byte {
	if p.lag == 0 {
		return binary.AppendVarint(append(dst, byte(p.width)), p.base)
	}
	dst = binary.AppendVarint(append(dst, lagFlag|byte(p.width), byte(p.lag)), p.base)
	for _, v := range values[:p.lag] {
		dst = binary.AppendVarint(dst, int64(v))
	}
	return dst
}

func (p packing) size(values []int32) int {
	var head [2 + (1+maxLag)*maxVarint]byte
	return len(p.appendHead(head[:0], values)) + ((len(values)-p.lag)*p.width+7)/8
}

// appendColumn appends one or more values, as offsets from a base in the fewest bits.
// It uses the lag if that makes them shorter.
func appendColumn(dst []byte, values []int32, lag int) []byte {
	best := choosePacking(values, 0)
	if best.width > 0 && lag < len(values) {
		if p := choosePacking(values, lag); p.width < best.width && p.size(values) < best.size(values) {
			best = p
		}
	}
	return best.appendPacked(best.appendHead(dst, values), values)
}

func (p packing) appendPacked(dst []byte, values []int32) []byte {
	if p.width == 0 {
		return dst
	}
	var pending uint64
	pendingBits := 0
	for i, v := range values[p.lag:] {
		offset := int64(v) - p.base
		if p.lag > 0 {
			offset -= int64(values[i])
		}
		pending |= uint64(offset) << (pendingBits & 63)
		pendingBits += p.width
		if pendingBits >= 32 {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(pending))
			pending, pendingBits = pending>>32, pendingBits-32
		}
	}
	for ; pendingBits > 0; pendingBits -= 8 {
		dst = append(dst, byte(pending))
		pending >>= 8
	}
	return dst
}

// column yields the values of an encoded column one by one, so decoding needs no table in memory.
type column struct {
	packing
	packed      []byte
	pending     uint64 // bits read from packed and not yet used
	pendingBits int    // the number of bits in pending
	index       int
	recent      [maxLag]int64 // the latest values, by index modulo maxLag
}

// column reads a column of n values into c.
func (r *reader) column(c *column, n int) {
	head := r.byte()
	c.width = int(head &^ lagFlag)
	if head&lagFlag != 0 {
		c.lag = int(r.byte())
	}
	if c.width > maxWidth || head&lagFlag != 0 && (c.lag < 1 || c.lag > min(n, maxLag)) {
		r.fail("a column's width or lag is out of range")
		return
	}
	c.base = r.int()
	for i := range c.lag {
		c.recent[i] = r.int()
	}
	c.packed = r.take(((n-c.lag)*c.width + 7) / 8)
}

func (c *column) next() int64 {
	i := c.index
	c.index++
	if i < c.lag {
		return c.recent[i]
	}
	for c.pendingBits < c.width {
		c.pending |= uint64(c.packed[0]) << (c.pendingBits & 63)
		c.packed, c.pendingBits = c.packed[1:], c.pendingBits+8
	}
	v := c.base + int64(c.pending&(1<<(c.width&63)-1))
	c.pending, c.pendingBits = c.pending>>(c.width&63), c.pendingBits-c.width
	if c.lag > 0 {
		v += c.recent[uint(i-c.lag)%maxLag]
		c.recent[uint(i)%maxLag] = v
	}
	return v
}
