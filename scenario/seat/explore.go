package seat

import (
	"context"
	"math/rand/v2"

	seatapi "flashjudge/api/seat"
	"flashjudge/history"
	"flashjudge/scenario"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/explore"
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
	step   history.Step
	body   int // an index into API.OddBodies
}

const (
	sequences = 40
	seatsEach = 3
)

func (s *sale) explore(ctx context.Context, r *scenario.Run) {
	random := s.NewRand()
	take := func(hold int, seats ...int) move { return move{action: holds, hold: hold, seats: seats} }
	order, release := move{action: orders}, move{action: releases}
	plain := [][]move{
		{take(0, 0), release, order},
		{take(0, 0), order, release, take(1, 0), {action: reads}},
		{take(0, 0), take(1, 1), order, {action: orders, hold: 1}},
		{take(0, 0), release, take(1, 0), release, {action: orders, hold: 1}},
		{take(0, 0, 0), order},
	}
	for range sequences {
		plain = append(plain, randomMoves(random))
	}
	var bodies [][]move
	for _, step := range []history.Step{seatapi.Login, seatapi.Hold, seatapi.Order} {
		for i := range s.API.OddBodies {
			bodies = append(bodies, []move{{action: sendsOddBody, step: step, body: i}})
		}
	}
	play := func(b *buyer.Buyer, moves []move) { s.play(ctx, b, moves) }
	explorer := explore.Explorer[move]{Env: s.Env, Play: play, BrokenRules: r.BrokenRules}
	explorer.Run(ctx, plain, bodies)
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

func (s *sale) play(ctx context.Context, b *buyer.Buyer, moves []move) {
	own := s.tracker.awaitAndTake(ctx, seatsEach)
	defer s.tracker.giveBack(own)
	if own == nil && !s.lackedSeats {
		s.lackedSeats = true
		s.Recorder.AddNote("Some of the exploration's sequences were not played, as too few seats were left.")
	}
	held := [2]buyer.Reservation{buyer.NoReservation, buyer.NoReservation}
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
			if h, op := s.holdUntilClose(b, seats...); op.OK() {
				held[m.hold] = h
			}
		case holdsUnknown:
			s.holdUnknown(b, seats...)
		case releases:
			b.Release(held[m.hold])
		case orders:
			b.Order(held[m.hold])
		case reads:
			b.ListOwn()
		case logsInAgain:
			b.Login()
		case sendsOddBody:
			b.WithOddBody(m.body).Call(m.step, buyer.NoReservation)
		}
	}
	if b.MayHaveOrdered() {
		b.ListOwn()
	}
}
