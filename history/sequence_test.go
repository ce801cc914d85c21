package history

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"
)

// longHistory has two full frames and a short one of every kind, in each of two lists.
func longHistory() *History {
	h := &History{API: testAPI, Settings: Settings{Targets: []string{"a"}}, Audits: []Audit{{Lists: []OrderList{{Reads: []Op{{}}}, {Reads: []Op{{}}}}}}}
	for i := range 2*recordsPerFrame + 5 {
		op := Op{Step: testAPI.Step(ListOwn), Start: time.Duration(i), End: time.Duration(i + 1), Status: 200}
		h.Ops, h.OrderReads, h.ItemReads = append(h.Ops, op), append(h.OrderReads, OrderRead{Op: op}), append(h.ItemReads, ItemRead{Op: op})
		for j := range 2 {
			list := &h.Audits[0].Lists[j]
			list.Orders = append(list.Orders, ListedOrder{ID: uint64(i)})
		}
	}
	return h
}

func splitFrames(file []byte) (firstLine []byte, frames [][]byte) {
	n := bytes.IndexByte(file, '\n') + 1
	for rest := file[n:]; len(rest) > 0; {
		size := len(frameHead{}) + int(binary.LittleEndian.Uint32(rest[1:]))
		frames, rest = append(frames, rest[:size]), rest[size:]
	}
	return file[:n], frames
}

func TestMisplacedFramesAreRefused(t *testing.T) {
	firstLine, written := splitFrames(stored(t, longHistory()))
	read := func(frames [][]byte) error {
		_, err := Read(bytes.NewReader(slices.Concat(firstLine, slices.Concat(frames...))), nil)
		return err
	}
	last := len(written) - 1
	emptyEnd := binary.LittleEndian.AppendUint32([]byte{frameEnd, 0, 0, 0, 0}, checksum(frameEnd, nil))
	for summed, frames := range map[bool][][]byte{true: written, false: append(written[:last:last], emptyEnd)} {
		if err := read(frames); err != nil {
			t.Fatalf("with a sequence checksum %v, the whole file gave %v", summed, err)
		}
		changes := map[string][][]byte{"a byte after the end": append(slices.Clone(frames), []byte{0})}
		for i, frame := range frames {
			name := fmt.Sprintf("frame %d (%c)", i, frame[0])
			changes[name+" repeated"] = slices.Insert(slices.Clone(frames), i, frame)
			if i == last {
				continue
			}
			if summed || frame[0] != frameItemReads {
				changes[name+" removed"] = slices.Delete(slices.Clone(frames), i, i+1)
			}
			if firstOfSeries := i%3 == 1; summed || !firstOfSeries {
				swapped := slices.Clone(frames)
				swapped[i], swapped[i+1] = swapped[i+1], swapped[i]
				changes[name+" swapped with the next"] = swapped
			}
		}
		for name, changed := range changes {
			if err := read(changed); !errors.Is(err, errDamaged) {
				t.Errorf("with a sequence checksum %v, %s gave %v", summed, name, err)
			}
		}
	}
}

func FuzzFrameOrder(f *testing.F) {
	firstLine, frames := splitFrames(stored(f, anyHistory.Example(1)))
	f.Add([]byte{0, 1, 2, 3, 4, 5})
	f.Add([]byte{0, 1, 2, 2, 4, 5})
	f.Fuzz(func(t *testing.T, order []byte) {
		file := slices.Clone(firstLine)
		for _, i := range order {
			file = append(file, frames[int(i)%len(frames)]...)
		}
		whole := bytes.Equal(file[len(firstLine):], slices.Concat(frames...))
		if _, err := Read(bytes.NewReader(file), nil); (err == nil) != whole {
			t.Fatalf("frames %v gave %v", order, err)
		}
	})
}
