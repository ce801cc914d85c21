package history

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
)

// frameHead is a frame's kind, length and checksum, as stored.
type frameHead [9]byte

// sequenceChecksum is the payload of the end frame. It covers the heads of all earlier frames, so
// it changes if a whole frame is removed, repeated or moved, which a frame's own checksum cannot show.
func sequenceChecksum(heads []frameHead) []byte {
	var sum uint32
	for _, head := range heads {
		sum = crc32.Update(sum, castagnoli, head[:])
	}
	return binary.LittleEndian.AppendUint32(nil, sum)
}

// sequence is the frames that were read before the end frame.
type sequence struct {
	heads []frameHead
	// series has an entry for each frame after the header.
	series []seriesPart
}

// seriesPart says which records a frame held.
type seriesPart struct {
	// key sorts in the order of writing: the kind of frame, and then the audit and the list.
	key     [3]byte
	records int
}

func partOf(kind byte, payload []byte, records int) seriesPart {
	part := seriesPart{records: records}
	part.key[0] = byte(slices.Index([]byte{frameOps, frameOrderReads, frameItemReads, frameList}, kind))
	if kind == frameList {
		copy(part.key[1:], payload)
	}
	return part
}

// intact reports whether these are the frames that were written, given the end frame's payload.
// In format 1 that may be empty; it then checks what is true of every file that a judge writes.
func (s *sequence) intact(end []byte, h *History, firstOp int) bool {
	if len(end) > 0 {
		return bytes.Equal(end, sequenceChecksum(s.heads))
	}
	return s.inOrder() && !s.repeats() && h.hasEveryOrderRead(firstOp)
}

// inOrder reports whether the series come in the order of writing, each with full frames until its last.
func (s *sequence) inOrder() bool {
	for i := 1; i < len(s.series); i++ {
		before := s.series[i-1]
		order := bytes.Compare(before.key[:], s.series[i].key[:])
		if order > 0 || order == 0 && before.records != recordsPerFrame {
			return false
		}
	}
	return true
}

func (s *sequence) repeats() bool {
	seen := map[frameHead]bool{}
	for _, head := range s.heads {
		if seen[head] {
			return true
		}
		seen[head] = true
	}
	return false
}

// hasEveryOrderRead reports whether each successful read of a buyer's own orders has its OrderRead.
func (h *History) hasEveryOrderRead(firstOp int) bool {
	missing := 0
	for i := range h.Ops[firstOp:] {
		if op := &h.Ops[firstOp+i]; op.Kind == ListOwn && op.OK() {
			missing++
		}
	}
	for i := range h.OrderReads {
		if h.OrderReads[i].Op.Kind == ListOwn {
			missing--
		}
	}
	return missing <= 0
}
