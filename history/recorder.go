package history

import (
	"io"
	"slices"
	"sync"
	"time"
)

// maxSamples bounds the texts kept for each phase, step and kind of error.
const maxSamples = 3

// maxShapes bounds the groups of unmatched replies. Further replies make one group for each step.
const maxShapes = 20

// Recorder builds a history from many goroutines. Records can be added, and never changed or removed.
type Recorder struct {
	mu      sync.Mutex
	history History
	sampled [PhaseCount][MaxSteps][ReasonCount]uint8
}

// NewRecorder returns a recorder with an empty history.
func NewRecorder() *Recorder { return new(Recorder) }

func (r *Recorder) locked(fn func(*History)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fn(&r.history)
}

func add[T any](r *Recorder, to *[]T, records ...T) {
	r.locked(func(*History) { *to = append(*to, records...) })
}

// Begin says what is being run. It must come before any request is added.
func (r *Recorder) Begin(at time.Time, settings Settings, api *API) {
	r.locked(func(h *History) { h.Began, h.Settings, h.API = at, settings, api })
}

// AddOps records requests.
func (r *Recorder) AddOps(ops []Op) { add(r, &r.history.Ops, ops...) }

// AddOrderRead records the orders that a buyer was shown.
func (r *Recorder) AddOrderRead(read OrderRead) { add(r, &r.history.OrderReads, read) }

// AddItemRead records what a reply showed of an item.
func (r *Recorder) AddItemRead(read ItemRead) { add(r, &r.history.ItemReads, read) }

// AddCheck records the result of a check or a race.
func (r *Recorder) AddCheck(c Check) { add(r, &r.history.Checks, c) }

// AddAudit records an audit.
func (r *Recorder) AddAudit(a Audit) { add(r, &r.history.Audits, a) }

// AddBurst records a burst for the last units.
func (r *Recorder) AddBurst(b Burst) { add(r, &r.history.Bursts, b) }

// AddCrash records that a node stopped for good.
func (r *Recorder) AddCrash(c Crash) { add(r, &r.history.Crashes, c) }

// AddNote records a remark for the reports.
func (r *Recorder) AddNote(text string) { add(r, &r.history.Notes, text) }

// AddDoubt records a reason why the run cannot pass.
func (r *Recorder) AddDoubt(text string) { add(r, &r.history.Doubts, text) }

// AddLoad records a part of the rush.
func (r *Recorder) AddLoad(load Load) { r.locked(func(h *History) { h.Rush.Extend(load) }) }

// MarkPartial records that requests were sent which the history lacks.
func (r *Recorder) MarkPartial() { r.locked(func(h *History) { h.Partial = true }) }

// AddSample keeps the text of a request that got an error, unless there are enough of its kind.
func (r *Recorder) AddSample(op *Op, text func() string) {
	r.locked(func(h *History) {
		if kept := &r.sampled[op.Phase][op.Step][op.Reason]; *kept < maxSamples {
			*kept++
			h.Samples = append(h.Samples, Sample{*op, text()})
		}
	})
}

// shop returns the history's Shop, which it adds if there is none.
func (h *History) shop() *Shop {
	if h.Shop == nil {
		h.Shop = new(Shop)
	}
	return h.Shop
}

// AddGrant records the seat that a reply gave.
func (r *Recorder) AddGrant(grant SeatGrant) {
	r.locked(func(h *History) { h.shop().Grants = append(h.shop().Grants, grant) })
}

// AddUserKey records what the shop's list calls a user.
func (r *Recorder) AddUserKey(key UserKey) {
	r.locked(func(h *History) { h.shop().UserKeys = append(h.shop().UserKeys, key) })
}

// AddUnmatched counts replies of one shape that fit no outcome. It keeps the first example of each shape.
func (r *Recorder) AddUnmatched(step Step, shape string, count int, example func() string) {
	r.locked(func(h *History) {
		s := h.shop()
		find := func() int {
			return slices.IndexFunc(s.Unmatched, func(u UnmatchedReplies) bool { return u.Step == step && u.Shape == shape })
		}
		if len(s.Unmatched) >= maxShapes && find() < 0 {
			shape = "other shapes"
		}
		if i := find(); i >= 0 {
			s.Unmatched[i].Count += count
		} else {
			s.Unmatched = append(s.Unmatched, UnmatchedReplies{Step: step, Shape: shape, Count: count, Example: example()})
		}
	})
}

// Expect makes room for n more requests, so that growing the history does not stall the load.
func (r *Recorder) Expect(n int) { r.locked(func(h *History) { h.Ops = grow(h.Ops, n) }) }

// grow is slices.Grow, but does not touch the new memory, so the system need not supply it yet.
func grow(ops []Op, n int) []Op {
	if cap(ops)-len(ops) >= n {
		return ops
	}
	return append(make([]Op, 0, len(ops)+n), ops...)
}

// Snapshot returns the history so far. It shares its records with the recorder.
func (r *Recorder) Snapshot() (snapshot *History) {
	r.locked(func(h *History) {
		snapshot = new(*h)
		if h.Shop != nil {
			snapshot.Shop = new(*h.Shop)
			snapshot.Shop.Unmatched = slices.Clone(h.Shop.Unmatched) // their counts change
		}
	})
	return snapshot
}

// Since calls fn with each request after the first *seen, and advances *seen. fn must not change them.
func (r *Recorder) Since(seen *int, fn func(*Op)) {
	r.locked(func(h *History) {
		for ; *seen < len(h.Ops); *seen++ {
			fn(&h.Ops[*seen])
		}
	})
}

// UsersWith returns the set of users who have sent a request that passes a test.
func (r *Recorder) UsersWith(test func(*Op) bool) map[int32]bool {
	users := map[int32]bool{}
	r.Since(new(int), func(op *Op) {
		if test(op) {
			users[op.User] = true
		}
	})
	return users
}

// Drain returns the history so far, and starts an empty one. A worker hands in its records this way.
func (r *Recorder) Drain() (part *History) {
	r.locked(func(h *History) {
		part = new(*h)
		*h = History{Began: h.Began, Settings: h.Settings, API: h.API}
	})
	return part
}

// Merge adds the history of a worker, whose clock read zero when ours read offset. It adds
// nothing if the history cannot be read whole.
func (r *Recorder) Merge(from io.Reader, offset time.Duration) (load Load, err error) {
	var part *History
	r.locked(func(h *History) {
		part, err = readOnto(from, nil, h.Ops)
		if err != nil {
			return
		}
		part.eachOp(len(h.Ops), func(o *Op) { o.Start, o.End = o.Start+offset, o.End+offset })
		h.Ops = part.Ops
		h.OrderReads = append(h.OrderReads, part.OrderReads...)
		h.ItemReads = append(h.ItemReads, part.ItemReads...)
		if part.Shop != nil {
			h.shop().Grants = append(h.shop().Grants, part.Shop.Grants...)
			h.shop().UserKeys = append(h.shop().UserKeys, part.Shop.UserKeys...)
		}
	})
	if err != nil {
		return load, err
	}
	for _, s := range part.Samples {
		r.AddSample(&s.Op, func() string { return s.Text })
	}
	if part.Shop != nil {
		for _, u := range part.Shop.Unmatched {
			r.AddUnmatched(u.Step, u.Shape, u.Count, func() string { return u.Example })
		}
	}
	part.Rush.Start += offset
	part.Rush.End += offset
	return part.Rush, nil
}
