package seatmap

import "encoding/binary"

// State says whether a seat can be held.
type State uint8

// The states, numbered as in the binary map.
const (
	Available State = iota
	Held
	Sold
	stateCount
)

var stateNames = [stateCount]string{"available", "held", "sold"}

// String returns the state's name in the JSON map.
func (s State) String() string { return stateNames[s] }

// The two forms of the states, named by their first byte.
const (
	formPacked = 0
	formRuns   = 1
)

const badState = "a seat has state 3"

func packedSize(n int) int { return (n + 3) / 4 }

// appendStates appends whichever form is shorter.
func appendStates(dst []byte, states []State) []byte {
	start := len(dst)
	dst = appendPackedStates(append(dst, formPacked), states)
	end := len(dst)
	if countChanges(dst[start+1:]) > packedSize(len(states)) {
		return dst // a run takes at least a byte
	}
	dst = appendStateRuns(append(dst, formRuns), states)
	if len(dst)-end < end-start {
		return append(dst[:start], dst[end:]...)
	}
	return dst[:end]
}

func appendPackedStates(dst []byte, s []State) []byte {
	for ; len(s) >= 4; s = s[4:] {
		dst = append(dst, byte(s[0]|s[1]<<2|s[2]<<4|s[3]<<6))
	}
	if len(s) == 0 {
		return dst
	}
	var last [4]State
	copy(last[:], s)
	return appendPackedStates(dst, last[:])
}

// unpacked maps a byte to its four states, and changes maps it to how many of them differ from the previous one.
var unpacked, changes = func() (states [256][4]State, changes [256]uint8) {
	for b := range states {
		for i := range 4 {
			states[b][i] = State(b >> (2 * i) & 3)
			if i > 0 && states[b][i] != states[b][i-1] {
				changes[b]++
			}
		}
	}
	return states, changes
}()

// countChanges returns a quick lower bound on the number of runs. The padding may add one change,
// but there is always one more run than there are changes.
func countChanges(packed []byte) int {
	n := 0
	for _, b := range packed {
		n += int(changes[b])
	}
	return n
}

func appendStateRuns(dst []byte, states []State) []byte {
	for len(states) > 0 {
		n := 1
		for n < len(states) && states[n] == states[0] {
			n++
		}
		dst = binary.AppendUvarint(dst, uint64(n-1)<<2|uint64(states[0]))
		states = states[n:]
	}
	return dst
}

// readStates reads n states, which must be all of data, into buf's memory.
func readStates(buf []State, data []byte, n int) ([]State, error) {
	r := reader{data: data}
	states := resize(buf, n)
	switch r.byte() {
	case formPacked:
		r.packedStates(states)
	case formRuns:
		r.stateRuns(states)
	default:
		r.fail("its states are in an unknown form")
	}
	if len(r.data) > 0 {
		r.fail("bytes follow its end")
	}
	if r.err != nil {
		return states[:0], r.err
	}
	return states, nil
}

func (r *reader) packedStates(states []State) {
	var bothBits byte
	for _, b := range r.take(packedSize(len(states))) {
		if len(states) >= 4 {
			*(*[4]State)(states) = unpacked[b]
			states = states[4:]
		} else {
			b &= 1<<(2*len(states)) - 1 // ignore the padding
			copy(states, unpacked[b][:])
		}
		bothBits |= b & (b >> 1)
	}
	if bothBits&0b01010101 != 0 {
		r.fail(badState)
	}
}

func (r *reader) stateRuns(states []State) {
	for len(states) > 0 && r.err == nil {
		v := r.uint()
		n, state := v>>2+1, State(v&3)
		switch {
		case state >= stateCount:
			r.fail(badState)
		case n > uint64(len(states)):
			r.fail("a run of states goes past the last seat")
		default:
			fill(states[:n], state)
			states = states[n:]
		}
	}
}

// fill sets every state. It copies in doubling blocks, which is far faster than a loop for a long run.
func fill(states []State, state State) {
	done := min(len(states), 8)
	for i := range done {
		states[i] = state
	}
	for done < len(states) {
		done += copy(states[done:], states[:done])
	}
}
