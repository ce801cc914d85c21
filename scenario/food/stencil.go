package food

import (
	"bytes"
	"sync/atomic"
)

// stencil is a body of /foods that was found right, with holes where the stocks are. A body that
// differs from it only in the holes needs no parsing, which would cost more than a whole journey.
type stencil struct {
	body  []byte
	holes []hole
	// latest is another body that fitted, kept once many have been unlike the last.
	latest atomic.Pointer[[]byte]
	unlike atomic.Uint32
}

type hole struct {
	from, to int
	most     int64
}

// fits reports whether a body is the stencil's, with a stock of no more than the most in each hole.
// A body that does not fit may still be right.
func (s *stencil) fits(body []byte) bool {
	const renewEvery = 32
	if latest := s.latest.Load(); latest != nil && bytes.Equal(*latest, body) {
		return true
	}
	fits := s.fitsHoles(body)
	if fits && s.unlike.Add(1)%renewEvery == 0 {
		s.latest.Store(new(bytes.Clone(body)))
	}
	return fits || bytes.Equal(s.body, body)
}

func (s *stencil) fitsHoles(body []byte) bool {
	const mostDigits = 10
	at := 0
	for _, h := range s.holes {
		rest, same := bytes.CutPrefix(body, s.body[at:h.from])
		digits, stock := 0, int64(0)
		for ; digits < min(len(rest), mostDigits) && rest[digits]-'0' < 10; digits++ {
			stock = 10*stock + int64(rest[digits]-'0')
		}
		if !same || digits == 0 || digits > 1 && rest[0] == '0' || stock > h.most {
			return false
		}
		body, at = rest[digits:], h.to
	}
	return bytes.Equal(body, s.body[at:])
}
