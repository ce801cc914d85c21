package history

import (
	"io"
	"sync"
	"time"

	"flashjudge/internal/wire"
)

// maxSamples bounds the texts kept for each phase, step and kind of failure.
const maxSamples = 3

// Recorder builds a history from many goroutines.
type Recorder struct {
	mu      sync.Mutex
	history *History
	sampled [PhaseCount][wire.StepCount][FailureCount]uint8
}

// NewRecorder returns a recorder that adds to h.
func NewRecorder(h *History) *Recorder { return &Recorder{history: h} }

// With gives fn sole use of the history.
func (r *Recorder) With(fn func(*History)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fn(r.history)
}

// Add records requests.
func (r *Recorder) Add(ops []Op) { r.With(func(h *History) { h.Ops = append(h.Ops, ops...) }) }

// Expect makes room for n more requests, so that no copy stalls the load.
func (r *Recorder) Expect(n int) { r.With(func(h *History) { h.Ops = reserve(h.Ops, n) }) }

// reserve differs from slices.Grow in leaving the new memory untouched, and so unpaid for.
func reserve(ops []Op, n int) []Op {
	if cap(ops)-len(ops) >= n {
		return ops
	}
	return append(make([]Op, 0, len(ops)+n), ops...)
}

// Sample keeps the text of a failed request, unless enough of its kind are kept.
func (r *Recorder) Sample(op *Op, text func() string) {
	r.With(func(h *History) {
		if kept := &r.sampled[op.Phase][op.Step][op.Failure]; *kept < maxSamples {
			*kept++
			h.Samples = append(h.Samples, Sample{*op, text()})
		}
	})
}

// Drain hands over what has been recorded, and starts anew.
func (r *Recorder) Drain() (part *History) {
	r.With(func(h *History) { part, r.history = h, &History{Began: h.Began, Settings: h.Settings} })
	return part
}

// Merge adds the history of a worker, whose clock read zero when ours read offset. It adds
// nothing if the history cannot be read whole.
func (r *Recorder) Merge(from io.Reader, offset time.Duration) (Load, error) {
	r.mu.Lock()
	part, err := ReadOnto(from, r.history.Ops)
	if err != nil {
		r.mu.Unlock()
		return Load{}, err
	}
	h := r.history
	part.eachOp(len(h.Ops), func(o *Op) { o.Start, o.End = o.Start+offset, o.End+offset })
	h.Ops = part.Ops
	h.OrderReads = append(h.OrderReads, part.OrderReads...)
	h.ItemReads = append(h.ItemReads, part.ItemReads...)
	r.mu.Unlock()
	for _, s := range part.Samples {
		r.Sample(&s.Op, func() string { return s.Text })
	}
	part.Rush.Start += offset
	part.Rush.End += offset
	return part.Rush, nil
}
