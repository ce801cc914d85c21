package history

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
)

// Format is the version of the file that Write makes. docs/formats.md describes it.
const Format = 2

const (
	magic = "judge history "
	// recordsPerFrame is the most records in a frame.
	recordsPerFrame = 8192
	// maxFrame is far above the largest real frame, the header of a sale with a million items.
	maxFrame = 256 << 20
	// maxReserved bounds what a file's own count can make Read set aside in advance.
	maxReserved = 64 << 20
)

// The kinds of frame.
const (
	frameHeader     = 'H'
	frameOps        = 'O'
	frameOrderReads = 'V'
	frameItemReads  = 'S'
	frameList       = 'L'
	frameEnd        = 'E'
)

var (
	castagnoli   = crc32.MakeTable(crc32.Castagnoli)
	errTruncated = errors.New("the history is cut short: copy it again, or repeat the run")
	errDamaged   = errors.New("the history is damaged: copy it again, or repeat the run")
)

// header is the first frame.
type header struct {
	*History
	OpCount int `json:"op_count"`
	// ListSizes has the number of orders in each list of each audit, in turn.
	ListSizes []int `json:"list_sizes,omitempty"`
}

// Write stores a history.
func Write(to io.Writer, h *History) error {
	var sizes []int
	for _, list := range h.lists() {
		sizes = append(sizes, len(list.Orders))
	}
	head, err := json.Marshal(header{h, len(h.Ops), sizes})
	if err != nil {
		return err
	}
	w := &frameWriter{Writer: bufio.NewWriterSize(to, 1<<16)}
	fmt.Fprintf(w, "%s%d\n", magic, Format)
	w.frame(frameHeader, head)
	writeAll(w, frameOps, nil, h.Ops, (*encoder).op)
	writeAll(w, frameOrderReads, nil, h.OrderReads, (*encoder).orderRead)
	writeAll(w, frameItemReads, nil, h.ItemReads, (*encoder).itemRead)
	for i, audit := range h.Audits {
		for j, list := range audit.Lists {
			writeAll(w, frameList, []byte{byte(i), byte(j)}, list.Orders, (*encoder).order)
		}
	}
	w.frame(frameEnd, sequenceChecksum(w.heads))
	return w.Flush()
}

func (h *History) lists() (all []*OrderList) {
	for _, audit := range h.Audits {
		for i := range audit.Lists {
			all = append(all, &audit.Lists[i])
		}
	}
	return all
}

// frameWriter leaves errors to Flush, which reports the first.
type frameWriter struct {
	*bufio.Writer
	scratch []byte
	heads   []frameHead
}

func (w *frameWriter) frame(kind byte, payload []byte) {
	head := frameHead{kind}
	binary.LittleEndian.PutUint32(head[1:], uint32(len(payload)))
	binary.LittleEndian.PutUint32(head[5:], checksum(kind, payload))
	w.heads = append(w.heads, head)
	_, _ = w.Write(head[:])
	_, _ = w.Write(payload)
}

func checksum(kind byte, payload []byte) uint32 {
	return crc32.Update(crc32.Checksum([]byte{kind}, castagnoli), castagnoli, payload)
}

func writeAll[T any](w *frameWriter, kind byte, prefix []byte, records []T, put func(*encoder, *T)) {
	for some := range slices.Chunk(records, recordsPerFrame) {
		e := encoder{out: append(w.scratch[:0], prefix...)}
		for i := range some {
			put(&e, &some[i])
		}
		w.frame(kind, e.out)
		w.scratch = e.out
	}
}

// Read loads a history of any released format. Format 1 does not describe its API, so builtIn must
// have it, by the name of the scenario.
func Read(from io.Reader, builtIn map[string]*API) (*History, error) {
	return readOnto(from, builtIn, nil)
}

// readOnto appends the history's Ops to the given ones, so that a merge need not copy them.
func readOnto(from io.Reader, builtIn map[string]*API, ops []Op) (*History, error) {
	r := &frameReader{Reader: bufio.NewReaderSize(from, 1<<16)}
	if err := r.readFormat(); err != nil {
		return nil, err
	}
	kind, payload, err := r.frame()
	if err != nil {
		return nil, err
	}
	head := header{History: new(History)}
	if kind != frameHeader || json.Unmarshal(payload, &head) != nil || head.OpCount < 0 {
		return nil, errDamaged
	}
	h := head.History
	if len(head.ListSizes) != len(h.lists()) {
		return nil, errDamaged
	}
	for i, list := range h.lists() {
		list.Orders = make([]ListedOrder, 0, max(0, min(head.ListSizes[i], head.OpCount, maxReserved)))
	}
	h.Ops = grow(ops, min(head.OpCount, maxReserved))
	end, err := r.records(h)
	if err == nil && r.format == 1 {
		err = h.convertFormat1(builtIn)
	}
	if err != nil {
		return nil, err
	}
	if len(h.Ops)-len(ops) != head.OpCount || !h.complete(len(ops)) || !r.read.intact(end, h, len(ops)) {
		return nil, errDamaged
	}
	for i, list := range h.lists() {
		if len(list.Orders) != head.ListSizes[i] {
			return nil, errDamaged
		}
	}
	return h, nil
}

type frameReader struct {
	*bufio.Reader
	format  int
	scratch []byte
	read    sequence
}

// records loads the frames after the header, and returns the payload of the end frame.
func (r *frameReader) records(h *History) (end []byte, err error) {
	for {
		kind, payload, err := r.frame()
		if err != nil {
			return nil, err
		}
		if kind == frameEnd {
			return payload, r.expectEOF()
		}
		before := h.recordCount()
		if !h.load(kind, &decoder{format: r.format, in: payload}) {
			return nil, errDamaged
		}
		r.read.series = append(r.read.series, partOf(kind, payload, h.recordCount()-before))
	}
}

func (h *History) recordCount() int {
	n := len(h.Ops) + len(h.OrderReads) + len(h.ItemReads)
	for _, list := range h.lists() {
		n += len(list.Orders)
	}
	return n
}

func (r *frameReader) expectEOF() error {
	_, err := r.ReadByte()
	if errors.Is(err, io.EOF) {
		return nil
	}
	return cmp.Or(err, errDamaged)
}

func (r *frameReader) readFormat() error {
	line, err := r.ReadSlice('\n')
	if errors.Is(err, io.EOF) && len(line) <= len(magic)+1 {
		return errTruncated
	}
	if _, err := fmt.Sscanf(string(line), magic+"%d\n", &r.format); err != nil || r.format < 1 {
		return errors.New("this is not a history that judge wrote")
	}
	if r.format > Format {
		return fmt.Errorf("the history has format %d, newer than this judge's %d: upgrade judge", r.format, Format)
	}
	return nil
}

func (r *frameReader) frame() (kind byte, payload []byte, err error) {
	var head frameHead
	if err := r.fill(head[:]); err != nil {
		return 0, nil, err
	}
	size := int(binary.LittleEndian.Uint32(head[1:]))
	if size < 0 || size > maxFrame {
		return 0, nil, errDamaged
	}
	r.scratch = slices.Grow(r.scratch[:0], size)[:size]
	if err := r.fill(r.scratch); err != nil {
		return 0, nil, err
	}
	if checksum(head[0], r.scratch) != binary.LittleEndian.Uint32(head[5:]) {
		return 0, nil, errDamaged
	}
	if head[0] != frameEnd {
		r.read.heads = append(r.read.heads, head)
	}
	return head[0], r.scratch, nil
}

func (r *frameReader) fill(b []byte) error {
	_, err := io.ReadFull(r, b)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errTruncated
	}
	return err
}

// load adds a frame's records, and reports whether they were well formed.
func (h *History) load(kind byte, d *decoder) bool {
	switch kind {
	case frameOps:
		h.Ops = readAll(d, h.Ops, (*decoder).op)
	case frameOrderReads:
		h.OrderReads = readAll(d, h.OrderReads, (*decoder).orderRead)
	case frameItemReads:
		h.ItemReads = readAll(d, h.ItemReads, (*decoder).itemRead)
	case frameList:
		i, j := int(d.byte()), int(d.byte())
		if i >= len(h.Audits) || j >= len(h.Audits[i].Lists) {
			return false
		}
		list := &h.Audits[i].Lists[j]
		list.Orders = readAll(d, list.Orders, (*decoder).order)
	default:
		return false
	}
	return !d.bad
}

func readAll[T any](d *decoder, records []T, get func(*decoder, *T)) []T {
	for len(d.in) > 0 {
		var zero T
		records = append(records, zero)
		get(d, &records[len(records)-1])
	}
	return records
}
