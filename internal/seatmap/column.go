package seatmap

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// A column's first byte is its width in bits, with deltaFlag set if it
// stores the difference from each value to the next in place of the values.
const (
	deltaFlag = 0x80
	maxWidth  = 32
)

// appendColumn appends values, which are at least one, as offsets from a base in just enough bits.
func appendColumn(dst []byte, values []int32) []byte {
	low, high := values[0], values[0]
	lowStep, highStep := int64(math.MaxInt32), int64(math.MinInt32)
	for i, v := range values[1:] {
		step := int64(v) - int64(values[i])
		low, high = min(low, v), max(high, v)
		lowStep, highStep = min(lowStep, step), max(highStep, step)
	}
	width := bits.Len64(uint64(int64(high) - int64(low)))
	stepWidth := bits.Len64(uint64(highStep - lowStep))
	if stepWidth >= width {
		dst = binary.AppendVarint(append(dst, byte(width)), int64(low))
		return appendPacked(dst, values, nil, int64(low), width)
	}
	dst = binary.AppendVarint(append(dst, deltaFlag|byte(stepWidth)), lowStep)
	dst = binary.AppendVarint(dst, int64(values[0]))
	return appendPacked(dst, values[1:], values, lowStep, stepWidth)
}

// appendPacked appends each value less base, and less its predecessor if those are given.
func appendPacked(dst []byte, values, predecessors []int32, base int64, width int) []byte {
	if width == 0 {
		return dst
	}
	var pending uint64
	held := 0
	for i, v := range values {
		offset := int64(v) - base
		if predecessors != nil {
			offset -= int64(predecessors[i])
		}
		pending |= uint64(offset) << (held & 63)
		if held += width; held >= 32 {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(pending))
			pending, held = pending>>32, held-32
		}
	}
	for ; held > 0; held -= 8 {
		dst = append(dst, byte(pending))
		pending >>= 8
	}
	return dst
}

// column yields the values of an encoded column one by one, so decoding needs no table in memory.
type column struct {
	packed  []byte
	pending uint64
	held    uint8
	width   uint8
	delta   bool
	base    int64
	value   int64
}

// column reads a column of n values, which are at least one. Its value is then the first.
func (r *reader) column(n int) column {
	head := r.byte()
	c := column{width: head &^ deltaFlag, delta: head&deltaFlag != 0, base: r.int()}
	if c.width > maxWidth {
		r.fail("a column is wider than 32 bits")
	}
	if c.delta {
		c.value = r.int()
		n--
	}
	c.packed = r.take((n*int(c.width) + 7) / 8)
	if r.err == nil && !c.delta {
		c.advance()
	}
	return c
}

func (c *column) advance() {
	for c.held < c.width {
		c.pending |= uint64(c.packed[0]) << (c.held & 63)
		c.packed, c.held = c.packed[1:], c.held+8
	}
	if !c.delta {
		c.value = 0
	}
	c.value += c.base + int64(c.pending&(1<<(c.width&63)-1))
	c.pending, c.held = c.pending>>(c.width&63), c.held-c.width
}
