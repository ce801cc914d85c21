package seat

import (
	"context"
	"math/rand/v2"

	"flashjudge/internal/wire"
	"flashjudge/scenario"
)

type action uint8

const (
	holds action = iota
	holdsUnknown
	releases
	orders
	reads
	logsInAgain
	sendsOddBody
)

// move is one call in a sequence. A user has three seats to play with, and two holds.
type move struct {
	action action
	hold   int
	seats  []int // may name one twice
	step   wire.Step
	body   int // of wire.OddBodies
}

const (
	sequences = 40
	seatsEach = 3
)

func (s *sale) Explore(ctx context.Context, r *scenario.Run) {
	random := s.NewRand(1)
	take := func(hold int, seats ...int) move { return move{action: holds, hold: hold, seats: seats} }
	order, letGo := move{action: orders}, move{action: releases}
	plain := [][]move{
		{take(0, 0), letGo, order},
		{take(0, 0), order, letGo, take(1, 0), {action: reads}},
		{take(0, 0), take(1, 1), order, {action: orders, hold: 1}},
		{take(0, 0), letGo, take(1, 0), letGo, {action: orders, hold: 1}},
		{take(0, 0, 0), order},
	}
	for range sequences {
		plain = append(plain, randomMoves(random))
	}
	var bodies [][]move
	for _, step := range []wire.Step{wire.Login, wire.Hold, wire.Order} {
		for i := range wire.OddBodies {
			bodies = append(bodies, []move{{action: sendsOddBody, step: step, body: i}})
		}
	}
	scenario.Explore(ctx, r, s.play, plain, bodies)
}

func randomMoves(random *rand.Rand) []move {
	actions := []action{holds, holds, holds, holdsUnknown, releases, releases, releases, orders, reads, logsInAgain}
	moves := make([]move, 3+random.IntN(5))
	for i := range moves {
		moves[i] = move{action: actions[random.IntN(len(actions))], hold: random.IntN(3) / 2}
		for range 1 + random.IntN(2) {
			moves[i].seats = append(moves[i].seats, random.IntN(seatsEach))
		}
	}
	moves[0].action = holds
	return moves
}

func (s *sale) play(b *buyer, moves []move) {
	own := s.ledger.take(seatsEach)
	defer s.ledger.giveBack(own)
	if own == nil && !s.ranShort {
		s.ranShort = true
		s.Note("Some of the exploration's sequences were not played, as too few seats were left.")
	}
	held := [2]hold{scenario.NoBasket, scenario.NoBasket}
	for _, m := range moves {
		if own == nil && m.action != sendsOddBody {
			return
		}
		var seats []int32
		for _, i := range m.seats {
			seats = append(seats, own[i])
		}
		switch m.action {
		case holds:
			if h, op := s.borrow(b, seats...); op.OK() {
				held[m.hold] = h
			}
		case holdsUnknown:
			s.heldUnknown(b, seats...)
		case releases:
			release(b, held[m.hold])
		case orders:
			b.Order(held[m.hold])
		case reads:
			b.Orders()
		case logsInAgain:
			b.Login()
		case sendsOddBody:
			b.SendOddBody(m.step, m.body, scenario.NoBasket)
		}
	}
	if b.MayHaveOrdered() {
		b.Orders()
	}
}
