package fleet

import "time"

// offsetRange bounds the offset between two clocks. Both are monotonic, so the time of day on either
// machine plays no part.
type offsetRange struct{ Low, High time.Duration }

// offsetFromExchange is what one exchange shows: their clock was read between two readings of ours. That holds
// however unequal the two ways are.
func offsetFromExchange(sent, theirs, received time.Duration) offsetRange {
	return offsetRange{Low: theirs - received, High: theirs - sent}
}

// intersect combines readings taken at about one time. If drift leaves them no overlap, the offset
// passed through the gap.
func (s offsetRange) intersect(other offsetRange) offsetRange {
	low, high := max(s.Low, other.Low), min(s.High, other.High)
	return offsetRange{min(low, high), max(low, high)}
}

// union covers the drift from before a rush to after it.
func (s offsetRange) union(other offsetRange) offsetRange {
	return offsetRange{min(s.Low, other.Low), max(s.High, other.High)}
}

func (s offsetRange) middle() time.Duration { return s.Low + (s.High-s.Low)/2 }

// maxError is the most that middle is wrong by.
func (s offsetRange) maxError() time.Duration { return s.High - s.middle() }
