package seat

import (
	"cmp"
	"math"
	"slices"
	"time"

	"flashjudge/internal/history"
)

const forever = time.Duration(math.MaxInt64 / 2)

// span is a time in which a hold had a seat.
type span struct {
	op          *history.Op
	from, until time.Duration
}

func byFrom(a, b span) int { return cmp.Compare(a.from, b.from) }

// seat is all that is known of one.
type seat struct {
	id, price int32
	// possible has, for each try to hold it, all the time in which that may have covered it.
	possible []span
	// certain has the times in which it was surely held or sold.
	certain []span
	sales   []sale
	stuck   bool

	// longest[i] has the two of possible[:i+1] that end last. It is made on first use.
	longest [][2]span
}

// before returns how many of the possible spans begin by a moment.
func (s *seat) before(moment time.Duration) int {
	if s.longest == nil {
		slices.SortFunc(s.possible, byFrom)
		s.longest = make([][2]span, len(s.possible))
		var two [2]span
		for i, next := range s.possible {
			if next.until > two[0].until {
				two = [2]span{next, two[0]}
			} else if next.until > two[1].until {
				two[1] = next
			}
			s.longest[i] = two
		}
	}
	n, _ := slices.BinarySearchFunc(s.possible, span{from: moment + 1}, byFrom)
	return n
}

// covered reports whether anything but one request may have had the seat at some time in a range.
func (s *seat) covered(from, until time.Duration, but *history.Op) bool {
	n := s.before(until)
	if n == 0 {
		return false
	}
	last := s.longest[n-1][0]
	if last.op == but {
		last = s.longest[n-1][1]
	}
	return last.op != nil && last.until >= from
}
