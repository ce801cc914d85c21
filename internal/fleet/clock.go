package fleet

import "time"

// span bounds the offset between two clocks. Both are monotonic, so the time of day on either
// machine plays no part.
type span struct{ Low, High time.Duration }

// reading is what one exchange shows: their clock was read between two readings of ours. That holds
// however unequal the two ways are.
func reading(sent, theirs, received time.Duration) span {
	return span{Low: theirs - received, High: theirs - sent}
}

// narrow combines readings taken at about one time. If drift leaves them no overlap, the offset
// passed through the gap.
func (s span) narrow(other span) span {
	low, high := max(s.Low, other.Low), min(s.High, other.High)
	return span{min(low, high), max(low, high)}
}

// widen covers the drift from before a rush to after it.
func (s span) widen(other span) span { return span{min(s.Low, other.Low), max(s.High, other.High)} }

func (s span) middle() time.Duration { return s.Low + (s.High-s.Low)/2 }

// radius is the most that middle is wrong by.
func (s span) radius() time.Duration { return s.High - s.middle() }
