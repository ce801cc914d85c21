package seat

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strconv"

	seatapi "flashjudge/api/seat"
	"flashjudge/reference"
)

// seatSet is the indexes of a few seats. They are sorted, so that seats are always locked in the same order.
type seatSet struct {
	size    int
	indexes [seatapi.HoldLimit]int32
}

func setOf(indexes ...int32) seatSet {
	var s seatSet
	for _, index := range indexes {
		s.add(index)
	}
	return s
}

func (s *seatSet) all() []int32 { return s.indexes[:s.size] }

// add puts a seat in the set, unless it is there already or the set is full.
func (s *seatSet) add(index int32) {
	if at, found := slices.BinarySearch(s.all(), index); !found && s.size < len(s.indexes) {
		copy(s.indexes[at+1:], s.indexes[at:])
		s.indexes[at] = index
		s.size++
	}
}

// holdKey identifies a hold in the stores: its user, then 32 random bits. It is never zero.
type holdKey uint64

func newHoldKey(user int32) holdKey { return holdKey(user)<<32 | holdKey(rand.Uint32()) }

func (t holdKey) user() int32 { return int32(t >> 32) }

// hold is a user's hold on some seats. Its id carries all of its fields, so a store only has to write the
// key on the seats.
type hold struct {
	key    holdKey
	seats  seatSet
	cached bool // it has a claim in Redis, which a release must remove
}

// order is the seats that a user bought.
type order struct {
	user  int32
	seats seatSet
}

// A hold's id is a signed block, then a dash and an index for each seat. From the lowest bit up, the block's
// serial number holds the key's random bits, the cached flag, the number of seats, and a digest of the
// seats. Forging other seats with the same digest is useless, because they do not have the key.
const (
	cachedBit   = 1 << 32
	sizeShift   = 33
	digestShift = 36
	digestPrime = 4093
	indexBase   = 36
)

func (h hold) appendID(dst []byte, signer *reference.Signer) []byte {
	var digest uint64
	for _, index := range h.seats.all() {
		digest = (digest*101 + uint64(index)) % digestPrime
	}
	serial := uint64(uint32(h.key)) | uint64(h.seats.size)<<sizeShift | digest<<digestShift
	if h.cached {
		serial |= cachedBit
	}
	dst = signer.Append(dst, reference.ReservationID, h.key.user(), serial)
	for _, index := range h.seats.all() {
		dst = strconv.AppendInt(append(dst, '-'), int64(index), indexBase)
	}
	return dst
}

// parseHold reverses appendID. seats is the number of seats in the venue.
func parseHold(id []byte, signer *reference.Signer, seats int) (hold, bool) {
	block, list, _ := bytes.Cut(id, []byte("-"))
	user, serial, ok := signer.Parse(block, reference.ReservationID)
	if !ok {
		return hold{}, false
	}
	h := hold{key: holdKey(user)<<32 | holdKey(uint32(serial)), cached: serial&cachedBit != 0}
	for text := range bytes.SplitSeq(list, []byte("-")) {
		index, err := strconv.ParseUint(string(text), indexBase, 32)
		if err != nil || index >= uint64(seats) {
			return hold{}, false
		}
		h.seats.add(int32(index))
	}
	return h, bytes.Equal(id, h.appendID(make([]byte, 0, 64), signer))
}
