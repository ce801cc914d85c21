package reference

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"sync"
	"sync/atomic"
)

// IDKind is part of every id, so that one kind cannot be used as another.
type IDKind byte

// The kinds of id.
const (
	TokenID IDKind = iota + 1
	ReservationID
	OrderID
)

// MaxSerial is the largest serial number that an id can carry.
const MaxSerial = 1<<48 - 1

// Key is the secret of a Signer.
type Key [16]byte

// NewKey returns a random key.
func NewKey() Key {
	var key Key
	rand.Read(key[:])
	return key
}

// Signer makes ids that any node can check without asking the store. An id is one AES block in hex, holding
// a kind, a user, a serial number and 40 zero bits. A forged id decrypts to random bits, so it is very
// unlikely to have the zeros and the right kind.
type Signer struct{ block atomic.Pointer[cipher.Block] }

// blocks saves an allocation for each id: a slice passed to a cipher.Block escapes.
var blocks = sync.Pool{New: func() any { return new([aes.BlockSize]byte) }}

// NewSigner returns a signer with a random key.
func NewSigner() *Signer {
	s := new(Signer)
	s.SetKey(NewKey())
	return s
}

// SetKey changes the key, which invalidates every earlier id.
func (s *Signer) SetKey(key Key) {
	block, err := aes.NewCipher(key[:])
	if err != nil {
		panic(err) // only a wrong key size fails
	}
	s.block.Store(&block)
}

// Append appends an id of 32 hex digits. Equal arguments give equal ids. Bits of the serial number
// above MaxSerial are dropped.
func (s *Signer) Append(dst []byte, kind IDKind, user int32, serial uint64) []byte {
	b := blocks.Get().(*[aes.BlockSize]byte)
	defer blocks.Put(b)
	binary.BigEndian.PutUint64(b[:8], uint64(kind)<<32|uint64(uint32(user)))
	binary.BigEndian.PutUint64(b[8:], serial&MaxSerial)
	(*s.block.Load()).Encrypt(b[:], b[:])
	return hex.AppendEncode(dst, b[:])
}

// Parse returns what an id of this kind carries, or false if Append did not make it.
func (s *Signer) Parse(id []byte, kind IDKind) (user int32, serial uint64, ok bool) {
	if len(id) != hex.EncodedLen(aes.BlockSize) {
		return 0, 0, false
	}
	for _, digit := range id {
		if 'A' <= digit && digit <= 'F' { // hex.Decode would give an id a second spelling
			return 0, 0, false
		}
	}
	b := blocks.Get().(*[aes.BlockSize]byte)
	defer blocks.Put(b)
	if _, err := hex.Decode(b[:], id); err != nil {
		return 0, 0, false
	}
	(*s.block.Load()).Decrypt(b[:], b[:])
	head, serial := binary.BigEndian.Uint64(b[:8]), binary.BigEndian.Uint64(b[8:])
	if head>>32 != uint64(kind) || serial > MaxSerial {
		return 0, 0, false
	}
	return int32(uint32(head)), serial, true
}

// AppendOrderStart appends the start of an order's JSON object, up to the end of its id. A user has
// one order, so the id depends only on the user.
func (s *Signer) AppendOrderStart(dst []byte, user int32) []byte {
	return append(s.Append(append(dst, `{"id":"`...), OrderID, user, 0), '"')
}
