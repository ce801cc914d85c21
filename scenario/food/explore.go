package food

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	foodapi "flashjudge/api/food"
	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/scenario"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/explore"
)

type action uint8

const (
	adds action = iota
	addsUnknown
	orders
	// ordersAnyway orders even a cart that may be empty, which stops some servers.
	ordersAnyway
	reads
	logsInAgain
	sendsOddBody
)

// move is one call in a sequence. A user has two carts, each opened when first named.
type move struct {
	action action
	cart   int
	food   int32
	count  int64
	step   history.Step // for sendsOddBody; count is then the index of the body
}

// randomSequences is how many random sequences each group has.
const randomSequences = 50

var (
	plainCounts = []int64{1, 1, 1, 2, 2, 3, -1, -1, 0, 4}
	// The large ones wrap round to small or negative numbers in 8, 16, 32 or 64 bits.
	oddCounts = []int64{1, 1, 2, 3, 0, -1, -2, -5, -1000, 257, 65537, math.MaxInt32, 1<<32 + 1, math.MaxInt64}
)

func (s *sale) explore(ctx context.Context, r *scenario.Run) {
	random := s.NewRand()
	a, z := s.stock.Plentiful(random), s.stock.Plentiful(random)
	put := func(food int32, count int64) move { return move{action: adds, food: food, count: count} }
	order := move{action: orders}

	plain := [][]move{
		{put(a, 1), order, put(z, 2), {action: reads}, put(a, -1)},
		{put(a, 1), {action: adds, cart: 1, food: z, count: 2}, order, {action: orders, cart: 1}},
		{put(a, 3), put(z, 1), put(a, -2), put(z, 2), order},
		{put(a, 1), put(z, 1), put(a, -1), order},
		{put(a, 1), {action: logsInAgain}, order, {action: logsInAgain}, order},
	}
	odd := [][]move{
		{put(a, 1), put(z, -5), order},
		{put(a, 1), put(a, -5), order},
		{put(a, 1), put(a, math.MaxInt64), put(z, 1<<32+1), order},
		{put(z, -2), put(a, 3), put(a, 2), order},
	}
	var bodies [][]move
	for _, step := range []history.Step{foodapi.Login, foodapi.Add, foodapi.Order} {
		for i := range s.API.OddBodies {
			bodies = append(bodies, []move{put(a, 1), {action: sendsOddBody, step: step, count: int64(i)}})
		}
	}
	anyway := move{action: ordersAnyway}
	empty := [][]move{{put(a, -5), anyway}, {anyway}, {put(a, 1), put(a, -1), anyway}, {put(a, 0), anyway}, {anyway, put(a, 1), order}}
	for range randomSequences {
		plain = append(plain, s.randomMoves(random, plainCounts))
		odd = append(odd, s.randomMoves(random, oddCounts))
	}
	explorer := explore.Explorer[move]{Env: s.Env, Play: play, BrokenRules: r.BrokenRules}
	explorer.Run(ctx, plain, odd, bodies, empty)
}

func (s *sale) randomMoves(random *rand.Rand, counts []int64) []move {
	foods := []int32{s.stock.Plentiful(random), s.stock.Plentiful(random)}
	unknown := []int32{0, -1, s.unknownFood(), s.unknownFood() + 1, foods[0] + 1<<16, -foods[0], math.MaxInt32}
	actions := []action{adds, adds, adds, adds, adds, adds, addsUnknown, orders, orders, reads, logsInAgain}
	moves := make([]move, 2+random.IntN(6))
	for i := range moves {
		m := move{action: actions[random.IntN(len(actions))], cart: random.IntN(4) / 3,
			food: foods[random.IntN(len(foods))], count: counts[random.IntN(len(counts))]}
		if m.action == addsUnknown {
			m.food, m.count = unknown[random.IntN(len(unknown))], 1
			if slices.ContainsFunc(s.foods, func(f dataset.Food) bool { return f.ID == m.food }) {
				m.food = 0
			}
		}
		moves[i] = m
	}
	return append(moves, move{action: orders})
}

func play(b *buyer.Buyer, moves []move) {
	var carts [2]buyer.Reservation
	ordered := false
	for _, m := range moves {
		c := &carts[m.cart]
		if c.ID == "" {
			opened, op := b.Open()
			if !op.OK() {
				return
			}
			*c = opened
		}
		switch m.action {
		case adds:
			b.Add(c, m.food, m.count)
		case addsUnknown:
			addUnknown(b, c, m.food, m.count)
		case orders, ordersAnyway:
			if c.Size() > 0 || m.action == ordersAnyway {
				b.Order(*c)
				ordered = true
			}
		case reads:
			b.ListOwn()
		case logsInAgain:
			b.Login()
		case sendsOddBody:
			b.WithOddBody(int(m.count)).Call(m.step, *c)
		}
	}
	if ordered {
		b.ListOwn()
	}
}
