package seatmap

import "encoding/binary"

// maxVarint is the maximum size of a number in bytes: 35 bits hold any difference of two coordinates,
// and keep every sum that a decoder makes far inside an int64.
const maxVarint = 5

// reader consumes a binary map. After the first error it reads only zeros.
type reader struct {
	data []byte
	err  error
}

func (r *reader) fail(why string) {
	if r.err == nil {
		r.err = malformed(why)
	}
	r.data = nil
}

func (r *reader) take(n int) []byte {
	if n > len(r.data) {
		r.fail("it is cut short")
		return nil
	}
	taken := r.data[:n]
	r.data = r.data[n:]
	return taken
}

func (r *reader) byte() byte {
	if b := r.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (r *reader) uint() uint64 {
	v, n := binary.Uvarint(r.data[:min(len(r.data), maxVarint)])
	if n <= 0 {
		r.fail("a number is cut short or longer than 5 bytes")
		return 0
	}
	r.data = r.data[n:]
	return v
}

func (r *reader) int() int64 {
	v := r.uint()
	return int64(v>>1) ^ -int64(v&1)
}
