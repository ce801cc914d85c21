package history

import (
	"math"
	"slices"
)

// MaxItems is the most items of one request that are recorded.
const MaxItems = 4

// Args stores a request's parameters in 16 bytes, so that an Op has a fixed size. The layout is
// private to this file: use the functions here to make Args, and Op's methods to read them.
type Args [MaxItems]int32

// ownerIndex is where a ForeignID probe keeps the owner, in place of the last item.
const ownerIndex = MaxItems - 1

// ItemArgs returns the Args of a request that names items, with one id for each unit.
func ItemArgs(items ...int32) (a Args) {
	copy(a[:], items)
	return a
}

// AmendArgs returns the Args of a request that changes the count of an item in a cart.
func AmendArgs(item int32, count int64) Args { return Args{item, int32(count), int32(count >> 32)} }

// PurchaseArgs returns the Args of any step of a purchase of one item with a count, as an API file makes.
func PurchaseArgs(item int32, count int64) Args { return Args{item, int32(count), countedMark} }

// countedMark is in the third place of PurchaseArgs. No item has that id.
const countedMark = math.MinInt32

// IsCounted reports whether the request has PurchaseArgs.
func (o *Op) IsCounted() bool { return o.Kind != Amend && o.Args[2] == countedMark }

// TokenArgs returns the Args of a successful login.
func TokenArgs(t TokenShape) Args { return Args{t.Length, t.Alphabet, t.Changed} }

// BodyArgs returns the Args of a probe that sent one of API.BadBodies or API.OddBodies.
func BodyArgs(index int) Args { return Args{int32(index)} }

// nearMissIndex is where a BadLogin probe keeps its NearMiss.
const nearMissIndex = MaxItems - 1

// WithNearMiss returns the Args of the same login, sent with a wrong password.
func (a Args) WithNearMiss(miss NearMiss) Args {
	a[nearMissIndex] = int32(miss)
	return a
}

// WithOwner returns the Args of the same request, sent with the id of another user's reservation.
func (a Args) WithOwner(user int32) Args {
	a[ownerIndex] = user
	return a
}

// TokenShape is all that is recorded of a token, beside its hash.
type TokenShape struct {
	Length int32
	// Alphabet is the size of the alphabet that it seems to be drawn from.
	Alphabet int32
	// Changed is in how many places it differs from the previous user's, or zero if they were not compared.
	Changed int32
}

// Items returns the items that the request named. For an order, these are the units that the buyer
// believed to be in the reservation.
func (o *Op) Items() []int32 {
	items := o.Args[:]
	switch {
	case o.Kind == Login || o.Probe == BadBody || o.Probe == OddBody:
		return nil
	case o.Kind == Amend || o.IsCounted():
		return items[:1]
	case o.Probe == ForeignID:
		items = items[:ownerIndex]
	}
	if end := slices.Index(items, 0); end >= 0 {
		return items[:end]
	}
	return items
}

// Item returns the first item that the request named, or zero.
func (o *Op) Item() int32 { return o.Args[0] }

// Count returns how many units a counted purchase asked for, or how many an Amend request added.
// The latter is negative if units were taken out.
func (o *Op) Count() int64 {
	if o.IsCounted() {
		return int64(o.Args[1])
	}
	return int64(o.Args[2])<<32 | int64(uint32(o.Args[1]))
}

// Token returns the shape of the token that a login got.
func (o *Op) Token() TokenShape { return TokenShape{o.Args[0], o.Args[1], o.Args[2]} }

// Owner returns the user whose reservation a ForeignID probe named.
func (o *Op) Owner() int32 { return o.Args[ownerIndex] }

// NearMiss returns how the password of a BadLogin probe was made.
func (o *Op) NearMiss() NearMiss {
	if miss := o.Args[nearMissIndex]; miss > 0 && miss < int32(NearMissCount) {
		return NearMiss(miss)
	}
	return 0
}

// BodyIndex returns which body a BadBody or OddBody probe sent.
func (o *Op) BodyIndex() int { return int(o.Args[0]) }
