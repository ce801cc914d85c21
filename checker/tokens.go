package checker

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"flashjudge/history"
)

// A token is weak if it, or what changes in it from one user to the next, holds fewer bits.
const (
	leastTokenBits  = 48
	leastChangeBits = 32
)

func (c *Case) weakTokens() {
	var shortest *history.Op
	var neighbours []*history.Op
	alphabet := int32(2)
	for i := range c.Ops {
		op := &c.Ops[i]
		if op.Kind != history.Login || op.Probe != 0 || !op.OK() {
			continue
		}
		if alphabet = max(alphabet, op.Token().Alphabet); shortest == nil || op.Token().Length < shortest.Token().Length {
			shortest = op
		}
		if op.Token().Changed > 0 {
			neighbours = append(neighbours, op)
		}
	}
	bits := func(characters int32) float64 { return float64(characters) * math.Log2(float64(alphabet)) }
	slices.SortFunc(neighbours, func(a, b *history.Op) int { return cmp.Compare(a.Token().Changed, b.Token().Changed) })
	var proof Proof
	switch {
	case shortest != nil && bits(shortest.Token().Length) < leastTokenBits:
		proof = Proof{Ops: []*history.Op{shortest}, Summary: fmt.Sprintf("User %d's token has %d characters, or at most %.0f bits.",
			shortest.User, shortest.Token().Length, bits(shortest.Token().Length))}
	case len(neighbours) > 0 && bits(neighbours[len(neighbours)/2].Token().Changed) < leastChangeBits:
		usual := neighbours[len(neighbours)/2]
		proof = Proof{Ops: []*history.Op{usual}, Summary: fmt.Sprintf(
			"Tokens follow from one another: user %d's differs from the one before in %d of its %d characters.",
			usual.User, usual.Token().Changed, usual.Token().Length)}
	default:
		return
	}
	c.Fire(WeakToken, 1, func() Proof { return proof })
}
