package history

import (
	"encoding/binary"
	"time"
)

// An op's mask says which of its usually empty fields follow. The low four bits are its Args.
const (
	hasID = 1 << (4 + iota)
	hasWait
	hasReason // or a probe
)

// encoder writes records as varints. Times and users are differences from the op before.
type encoder struct {
	out  []byte
	end  time.Duration
	user int32
}

func (e *encoder) int(v int64)   { e.out = binary.AppendVarint(e.out, v) }
func (e *encoder) hash(v uint64) { e.out = binary.LittleEndian.AppendUint64(e.out, v) }

func bit(set bool, value byte) byte {
	if set {
		return value
	}
	return 0
}

func (e *encoder) op(o *Op) {
	mask := bit(o.ID != 0, hasID) | bit(o.WaitMicros != 0, hasWait) | bit(o.Probe != 0 || !o.OK(), hasReason)
	for i, arg := range o.Args {
		mask |= bit(arg != 0, 1<<i)
	}
	e.out = append(e.out, mask, byte(o.Step), byte(o.Phase), o.Node)
	for _, v := range [...]int64{int64(o.Start - e.end), int64(o.End - o.Start), int64(o.User - e.user),
		int64(o.Purchase), int64(o.Status), int64(o.BytesOut), int64(o.BytesIn)} {
		e.int(v)
	}
	e.end, e.user = o.End, o.User
	for _, arg := range o.Args {
		if arg != 0 {
			e.int(int64(arg))
		}
	}
	if mask&hasID != 0 {
		e.hash(o.ID)
	}
	if mask&hasWait != 0 {
		e.int(int64(o.WaitMicros))
	}
	if mask&hasReason != 0 {
		e.out = append(e.out, byte(o.Probe), byte(o.Reason))
	}
}

func (e *encoder) order(o *ListedOrder) {
	e.hash(o.ID)
	e.int(int64(o.User))
	e.int(o.Total)
	e.out = append(e.out, byte(o.State))
	e.int(int64(len(o.Lines)))
	for _, line := range o.Lines {
		e.int(int64(line.Item))
		e.int(int64(line.Count))
	}
}

func (e *encoder) orderRead(v *OrderRead) {
	e.op(&v.Op)
	e.int(int64(len(v.Orders)))
	for i := range v.Orders {
		e.order(&v.Orders[i])
	}
}

func (e *encoder) itemRead(s *ItemRead) {
	e.op(&s.Op)
	e.int(int64(s.Item))
	e.int(int64(s.Value))
}

// decoder reads what encoder wrote. After bad input, it reads only zeros.
type decoder struct {
	format int
	in     []byte
	bad    bool
	end    time.Duration
	user   int32
	lines  []OrderLine // many orders share one array
}

func (d *decoder) fail() { d.in, d.bad = nil, true }

func (d *decoder) byte() byte {
	if len(d.in) == 0 {
		d.fail()
		return 0
	}
	b := d.in[0]
	d.in = d.in[1:]
	return b
}

func (d *decoder) int() int64 {
	v, n := binary.Varint(d.in)
	if n <= 0 {
		d.fail()
		return 0
	}
	d.in = d.in[n:]
	return v
}

func (d *decoder) hash() uint64 {
	if len(d.in) < 8 {
		d.fail()
		return 0
	}
	v := binary.LittleEndian.Uint64(d.in)
	d.in = d.in[8:]
	return v
}

func (d *decoder) op(o *Op) {
	mask := d.byte()
	o.Step, o.Phase, o.Node = Step(d.byte()), Phase(d.byte()), d.byte()
	o.Start = d.end + time.Duration(d.int())
	o.End = o.Start + time.Duration(d.int())
	o.User = d.user + int32(d.int())
	d.end, d.user = o.End, o.User
	o.Purchase, o.Status, o.BytesOut, o.BytesIn = uint16(d.int()), uint16(d.int()), uint16(d.int()), uint32(d.int())
	for i := range o.Args {
		if mask&(1<<i) != 0 {
			o.Args[i] = int32(d.int())
		}
	}
	if mask&hasID != 0 {
		o.ID = d.hash()
	}
	if mask&hasWait != 0 {
		o.WaitMicros = uint32(d.int())
	}
	if mask&hasReason != 0 {
		o.Probe = Probe(d.byte())
		if d.format == 1 {
			o.Reason = format1Reason(d.byte(), d.byte())
		} else {
			o.Reason = Reason(d.byte())
		}
	}
}

func (d *decoder) order(o *ListedOrder) {
	o.ID, o.User, o.Total = d.hash(), int32(d.int()), d.int()
	if d.format > 1 {
		o.State = OrderState(d.byte())
	}
	if cap(d.lines)-len(d.lines) < MaxItems {
		d.lines = make([]OrderLine, 0, min(len(d.in)/2, 1024))
	}
	first := len(d.lines)
	for n := d.int(); n > 0 && !d.bad; n-- {
		d.lines = append(d.lines, OrderLine{int32(d.int()), int32(d.int())})
	}
	if last := len(d.lines); last > first {
		o.Lines = d.lines[first:last:last]
	}
}

func (d *decoder) orderRead(v *OrderRead) {
	d.op(&v.Op)
	for n := d.int(); n > 0 && !d.bad; n-- {
		v.Orders = append(v.Orders, ListedOrder{})
		d.order(&v.Orders[len(v.Orders)-1])
	}
}

func (d *decoder) itemRead(s *ItemRead) {
	d.op(&s.Op)
	s.Item, s.Value = int32(d.int()), int32(d.int())
}

// complete sets the Kind of each op, from Ops[first] on. It reports whether every number in the
// history is in range, so that readers can index tables with it.
func (h *History) complete(first int) bool {
	if h.API == nil || len(h.API.Endpoints) > MaxSteps {
		return false
	}
	ok := true
	h.eachOp(first, func(o *Op) {
		ok = ok && int(o.Step) < len(h.API.Endpoints) && o.Phase < PhaseCount && int(o.Node) < len(h.Settings.Targets) &&
			o.Probe < ProbeCount && o.Reason < ReasonCount && o.Start <= o.End
		if ok {
			o.Kind = h.API.Endpoint(o.Step).Kind
			ok = o.Kind < KindCount
		}
	})
	for _, c := range h.Checks {
		ok = ok && c.Phase < PhaseCount
	}
	for _, a := range h.Audits {
		ok = ok && a.After < PhaseCount
		for _, l := range a.Lists {
			ok = ok && len(l.Reads) > 0
		}
	}
	return ok
}

// eachOp visits Ops from first on, and every op that the other records hold.
func (h *History) eachOp(first int, visit func(*Op)) {
	for i := range h.Ops[first:] {
		visit(&h.Ops[first+i])
	}
	for i := range h.Samples {
		visit(&h.Samples[i].Op)
	}
	for i := range h.OrderReads {
		visit(&h.OrderReads[i].Op)
	}
	for i := range h.ItemReads {
		visit(&h.ItemReads[i].Op)
	}
	for i := range h.Crashes {
		visit(&h.Crashes[i].Probe)
	}
	for _, c := range h.Checks {
		if c.Op != nil {
			visit(c.Op)
		}
	}
	for _, a := range h.Audits {
		for i := range a.Unread {
			visit(&a.Unread[i].Op)
		}
		for _, l := range a.Lists {
			for i := range l.Reads {
				visit(&l.Reads[i])
			}
		}
	}
}
