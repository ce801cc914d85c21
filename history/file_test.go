package history

import (
	"bytes"
	"reflect"
	"strings"
	"testing"
	"time"
	"unsafe"

	"pgregory.net/rapid"
)

var testAPI = &API{Endpoints: []Endpoint{{Kind: Login}, {Kind: ListOwn}, {Kind: Order}}}

var anyOp = rapid.Custom(func(t *rapid.T) Op {
	o := rapid.Make[Op]().Draw(t, "op")
	o.Start %= time.Hour
	o.End = o.Start + (o.End % time.Hour).Abs()
	o.Step %= Step(len(testAPI.Endpoints))
	o.Kind = testAPI.Endpoint(o.Step).Kind
	o.Phase %= PhaseCount
	o.Node %= 2
	o.Probe %= ProbeCount
	o.Reason %= ReasonCount
	return o
})

var anyHistory = rapid.Custom(func(t *rapid.T) *History {
	order := rapid.Make[ListedOrder]().Filter(func(o ListedOrder) bool { return len(o.Lines) > 0 })
	orders := rapid.SliceOfN(order, 1, 3)
	return &History{
		API:        testAPI,
		Settings:   Settings{Scenario: "food", Seed: rapid.Uint64().Draw(t, "seed"), Targets: []string{"a", "b"}},
		Ops:        rapid.SliceOfN(anyOp, 1, 20).Draw(t, "ops"),
		OrderReads: []OrderRead{{anyOp.Draw(t, "view"), orders.Draw(t, "seen")}},
		ItemReads:  []ItemRead{{anyOp.Draw(t, "sighting"), 3, -4}},
		Audits:     []Audit{{Lists: []OrderList{{Reads: []Op{anyOp.Draw(t, "read")}, Orders: orders.Draw(t, "listed")}}}},
	}
})

func stored(t rapid.TB, h *History) []byte {
	var file bytes.Buffer
	if err := Write(&file, h); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestHistoriesComeBackWhole(t *testing.T) {
	for seed := range 200 {
		h := anyHistory.Example(seed)
		if seed == 0 {
			for len(h.Ops) < 3*recordsPerFrame {
				h.Ops = append(h.Ops, h.Ops...)
			}
		}
		if got, err := Read(bytes.NewReader(stored(t, h)), nil); err != nil || !reflect.DeepEqual(got, h) {
			t.Fatalf("seed %d: %v\n got %+v\nwant %+v", seed, err, got, h)
		}
	}
}

func TestEveryCutAndFlipIsNoticed(t *testing.T) {
	file := stored(t, anyHistory.Example(1))
	for i := range file {
		if _, err := Read(bytes.NewReader(file[:i]), nil); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Fatalf("cut at %d: %v", i, err)
		}
		flipped := bytes.Clone(file)
		flipped[i] ^= 0x41
		if _, err := Read(bytes.NewReader(flipped), nil); err == nil {
			t.Fatalf("a flip at %d went unnoticed", i)
		}
	}
}

func TestNewerFormatSaysToUpgrade(t *testing.T) {
	if _, err := Read(strings.NewReader("judge history 3\n"), nil); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Fatal(err)
	}
}

func TestMergeMovesAWorkerOntoOurClock(t *testing.T) {
	part := anyHistory.Example(2)
	rec, file := NewRecorder(), stored(t, part)
	rec.AddOps([]Op{{Start: 1, End: 2}})
	if _, err := rec.Merge(bytes.NewReader(file[:len(file)-1]), 0); err == nil || len(rec.Snapshot().Ops) != 1 {
		t.Fatalf("half a history was merged: %v", err)
	}
	if _, err := rec.Merge(bytes.NewReader(file), time.Minute); err != nil {
		t.Fatal(err)
	}
	whole := rec.Snapshot()
	if whole.Ops[0].Start != 1 || whole.Ops[1].End != part.Ops[0].End+time.Minute ||
		whole.OrderReads[0].Op.Start != part.OrderReads[0].Op.Start+time.Minute {
		t.Fatalf("%+v", whole)
	}
}

func TestOpStaysCompact(t *testing.T) {
	if size := unsafe.Sizeof(Op{}); size != 64 {
		t.Fatalf("an Op takes %d bytes", size)
	}
}

func FuzzFrames(f *testing.F) {
	e := encoder{}
	e.orderRead(&anyHistory.Example(3).OrderReads[0])
	f.Add(byte(frameOrderReads), e.out)
	f.Add(byte(frameList), []byte{0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 0, 0, 0xfe, 0xff, 0xff, 0x7f})
	f.Fuzz(func(t *testing.T, kind byte, payload []byte) {
		h := &History{Audits: []Audit{{Lists: []OrderList{{}}}}}
		h.load(kind, &decoder{format: Format, in: payload})
		if n := len(h.Ops) + len(h.OrderReads) + len(h.ItemReads) + len(h.Audits[0].Lists[0].Orders); n > len(payload) {
			t.Fatalf("%d records from %d bytes", n, len(payload))
		}
	})
}
