package food

import (
	"bytes"
	"sync/atomic"
)

// menuTemplate is a correct body of /foods, and where in it the stocks are. A body that differs only
// in its stocks needs no parsing, which would cost more than all of a buyer's other requests.
type menuTemplate struct {
	body  []byte
	slots []stockSlot
	// recent is another body that fitted. An equal body is accepted at once.
	recent atomic.Pointer[[]byte]
	// misses counts the bodies that fitted but were not equal to recent.
	misses atomic.Uint32
}

// stockSlot is the place of one stock in the body, and the most that it may be.
type stockSlot struct {
	from, to int
	maxStock int64
}

// fits reports whether a body is the template's, with a valid stock in each slot. A body that does
// not fit may still be correct.
func (t *menuTemplate) fits(body []byte) bool {
	const missesPerUpdate = 32
	if recent := t.recent.Load(); recent != nil && bytes.Equal(*recent, body) {
		return true
	}
	fits := t.fitsSlots(body)
	if fits && t.misses.Add(1)%missesPerUpdate == 0 {
		t.recent.Store(new(bytes.Clone(body)))
	}
	return fits || bytes.Equal(t.body, body)
}

func (t *menuTemplate) fitsSlots(body []byte) bool {
	const maxDigits = 10
	done := 0
	for _, slot := range t.slots {
		rest, same := bytes.CutPrefix(body, t.body[done:slot.from])
		digits, stock := 0, int64(0)
		for ; digits < min(len(rest), maxDigits) && rest[digits]-'0' < 10; digits++ {
			stock = 10*stock + int64(rest[digits]-'0')
		}
		if !same || digits == 0 || digits > 1 && rest[0] == '0' || stock > slot.maxStock {
			return false
		}
		body = rest[digits:]
		done = slot.to
	}
	return bytes.Equal(body, t.body[done:])
}
