package fleet

import "time"

// offsetRange bounds the offset between two monotonic clocks, so neither machine's time of day matters.
type offsetRange struct{ Low, High time.Duration }

// offsetFromExchange bounds the offset from one request: the remote clock was read between sent and
// received. This holds however asymmetric the network delay is.
func offsetFromExchange(sent, remote, received time.Duration) offsetRange {
	return offsetRange{Low: remote - received, High: remote - sent}
}

// intersect combines samples taken close together. If drift leaves no overlap, it returns the gap between
// them.
func (s offsetRange) intersect(other offsetRange) offsetRange {
	low, high := max(s.Low, other.Low), min(s.High, other.High)
	return offsetRange{min(low, high), max(low, high)}
}

// union returns a range that covers both, and so covers the drift between them.
func (s offsetRange) union(other offsetRange) offsetRange {
	return offsetRange{min(s.Low, other.Low), max(s.High, other.High)}
}

func (s offsetRange) middle() time.Duration { return s.Low + (s.High-s.Low)/2 }

// maxError is the furthest that the true offset can be from middle.
func (s offsetRange) maxError() time.Duration { return s.High - s.middle() }
