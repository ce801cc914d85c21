package checker

import (
	"fmt"
	"math"
	"slices"

	"flashjudge/internal/history"
	"flashjudge/internal/wire"
)

// indexIDs notes who was first given each token and order id, and fires DuplicateID for a second user.
func (c *Case) indexIDs() {
	users := len(c.users.ids)
	c.tokens, c.orderIDs = make(map[uint64]*history.Op, users), make(map[uint64]*history.Op, users)
	for i := range c.Ops {
		op := &c.Ops[i]
		if op.ID == 0 || op.Probe != 0 || !op.Done() {
			continue
		}
		ids, what := c.orderIDs, "order id"
		if op.Step == wire.Login {
			ids, what = c.tokens, "token"
		}
		switch first := ids[op.ID]; {
		case first == nil:
			ids[op.ID] = op
		case first.User != op.User:
			c.Fire(DuplicateID, 2, func() Proof {
				return Proof{Summary: fmt.Sprintf("Users %d and %d were given the same %s.", first.User, op.User, what),
					Ops: []*history.Op{first, op}}
			})
		}
	}
}

// ownerInLists returns a user whom some list names as the owner of an id, or zero.
func (c *Case) ownerInLists(id uint64) int32 {
	if c.listedBy == nil {
		c.listedBy = make(map[uint64]int32, len(c.users.rows))
		for _, r := range c.users.rows {
			c.listedBy[r.ID] = r.User
		}
	}
	return c.listedBy[id]
}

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
		if op.Step != wire.Login || op.Probe != 0 || !op.Done() {
			continue
		}
		if alphabet = max(alphabet, op.Args[1]); shortest == nil || op.Args[0] < shortest.Args[0] {
			shortest = op
		}
		if op.Args[2] > 0 {
			neighbours = append(neighbours, op)
		}
	}
	bits := func(characters int32) float64 { return float64(characters) * math.Log2(float64(alphabet)) }
	slices.SortFunc(neighbours, func(a, b *history.Op) int { return int(a.Args[2] - b.Args[2]) })
	var proof Proof
	switch {
	case shortest != nil && bits(shortest.Args[0]) < leastTokenBits:
		proof = Proof{Ops: []*history.Op{shortest}, Summary: fmt.Sprintf("User %d's token has %d characters, or at most %.0f bits.",
			shortest.User, shortest.Args[0], bits(shortest.Args[0]))}
	case len(neighbours) > 0 && bits(neighbours[len(neighbours)/2].Args[2]) < leastChangeBits:
		usual := neighbours[len(neighbours)/2]
		proof = Proof{Ops: []*history.Op{usual}, Summary: fmt.Sprintf(
			"Tokens follow from one another: user %d's differs from the one before in %d of its %d characters.",
			usual.User, usual.Args[2], usual.Args[0])}
	default:
		return
	}
	c.Fire(WeakToken, 1, func() Proof { return proof })
}
