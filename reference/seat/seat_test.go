package seat

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	seatapi "flashjudge/api/seat"
	"flashjudge/api/seat/seatmap"
	"flashjudge/internal/testenv"
	"flashjudge/reference"
)

const (
	free = seatmap.Available
	held = seatmap.Held
	sold = seatmap.Sold
)

// suite is what every store must do.
var suite = []struct {
	name string
	hold time.Duration
	run  func(*testing.T, []node)
}{
	{"purchase", long, testPurchase},
	{"bad requests", long, testBadRequests},
	{"all or none", long, testAllOrNone},
	{"release", long, testRelease},
	{"one order", long, testOneOrder},
	{"expiry", brief, testExpiry},
	{"races", long, testRaces},
	{"under load", brief, func(t *testing.T, nodes []node) { sellUnderLoad(t, nodes, func() {}) }},
}

func runSuite(t *testing.T, mysql, redis string) {
	for _, test := range suite {
		t.Run(test.name, func(t *testing.T) { test.run(t, start(t, options(mysql, redis, test.hold))) })
	}
}

func TestMemory(t *testing.T) { runSuite(t, "", "") }

func TestMySQL(t *testing.T) {
	t.Parallel()
	mysql := testenv.MariaDB(t).URL
	t.Run("cache off", func(t *testing.T) { runSuite(t, mysql, "") })
	t.Run("cache on", func(t *testing.T) { runSuite(t, mysql, testenv.Redis(t).URL) })
}

func testPurchase(t *testing.T, nodes []node) {
	ann, front, back := login(nodes[0], 2), testData.Areas[0], testData.Areas[1]
	r := ann.hold(nodes[1], 1001, 2, 1, 2, 1)
	if r.field("expires_in_ms") != "3600000" {
		t.Fatalf("hold: %v", r)
	}
	awaitStates(t, nodes, held, held, free)
	placed := ann.order(nodes[2], r.field("hold_id"))
	want := []listed{{placed.field("id"), 2, []int{1, 2, 1001}, 2*front.Price + back.Price}}
	awaitStates(t, nodes, sold, sold, free)
	areas := fmt.Sprintf(`[{"id":1,"name":%q,"price":%d,"seats":1000,"available":998},`+
		`{"id":2,"name":%q,"price":%d,"seats":100,"available":99}]`, front.Name, front.Price, back.Name, back.Price)
	for _, n := range nodes {
		own, all := ann.list(t, n, seatapi.Orders), login(n, 1).list(t, n, seatapi.Admin)
		if !reflect.DeepEqual(own, want) || !reflect.DeepEqual(all, want) || len(login(n, 3).list(t, n, seatapi.Orders)) > 0 {
			t.Errorf("own %v, all %v, want %v for one user only", own, all, want)
		}
		eventually(t, "the areas were "+areas, func() bool { return ann.call(n, seatapi.Areas, "", "", "").body == areas })
		states, err := firstArea.StatesJSON(nil, []byte(ann.call(n, seatapi.Map, "1", "", "application/json").body))
		if err != nil || !slices.Equal(states, ann.states(t, n)) {
			t.Errorf("the JSON map differs from the binary one: %v", err)
		}
	}
}

func testBadRequests(t *testing.T, nodes []node) {
	n := nodes[0]
	ann, bob := login(n, 2), login(n, 3)
	for body, want := range map[string]reference.Refusal{
		``:                          reference.ErrEmptyBody,
		`{"seat_ids":[1`:            reference.ErrMalformedBody,
		`{"seat_ids":["1"]}`:        reference.ErrMalformedBody,
		`{"seat_ids":[1.5]}`:        reference.ErrMalformedBody,
		`{}`:                        reference.ErrTooManyUnits,
		`{"seat_ids":[]}`:           reference.ErrTooManyUnits,
		`{"seat_ids":[1,2,3,4,5]}`:  reference.ErrTooManyUnits,
		`{"seat_ids":[1,0]}`:        reference.ErrUnknownItem,
		`{"seat_ids":[1,1101]}`:     reference.ErrUnknownItem,
		`{"seat_ids":[4294967297]}`: reference.ErrUnknownItem,
	} {
		expect(t, ann.call(n, seatapi.Hold, "", body, ""), want)
	}
	for _, area := range []string{"0", "3", "-1", "x", "4294967297"} {
		expect(t, ann.call(n, seatapi.Map, area, "", ""), reference.ErrUnknownGroup)
	}
	id := ann.mustHold(t, n, 1, 2, 3, 4)
	for _, forged := range []string{"-1", string(ann), id[:len(id)-2], id[:len(id)-1] + "9", id + "-5"} {
		expect(t, ann.order(n, forged), reference.ErrUnknownReservation)
		expect(t, ann.release(n, forged), reference.ErrUnknownReservation)
	}
	expect(t, bob.order(n, id), reference.ErrNotOwner)
	expect(t, bob.release(n, id), reference.ErrNotOwner)
	expect(t, ann.order(n, id), 0)
}

func testAllOrNone(t *testing.T, nodes []node) {
	ann, bob := login(nodes[0], 2), login(nodes[0], 3)
	ann.mustHold(t, nodes[0], 3)
	expect(t, bob.hold(nodes[1], 1, 2, 3, 4), reference.ErrSoldOut)
	expect(t, ann.hold(nodes[1], 3), reference.ErrSoldOut)
	ann.mustHold(t, nodes[2], 1, 2, 4)
}

func testRelease(t *testing.T, nodes []node) {
	ann, bob := login(nodes[0], 2), login(nodes[0], 3)
	first := ann.mustHold(t, nodes[0], 1, 2)
	expect(t, ann.release(nodes[1], first), 0)
	second := bob.mustHold(t, nodes[2], 2, 3)
	expect(t, ann.release(nodes[0], first), reference.ErrUnknownReservation)
	expect(t, ann.order(nodes[0], first), reference.ErrUnknownReservation)
	awaitStates(t, nodes, free, held, held)
	expect(t, bob.order(nodes[0], second), 0)
	expect(t, bob.release(nodes[1], second), reference.ErrUnknownReservation)
	expect(t, ann.hold(nodes[2], 2), reference.ErrSoldOut)
	awaitStates(t, nodes, free, sold, sold)
}

func testOneOrder(t *testing.T, nodes []node) {
	ann, bob := login(nodes[0], 2), login(nodes[0], 3)
	first, second := ann.mustHold(t, nodes[0], 1), ann.mustHold(t, nodes[1], 2, 3)
	expect(t, ann.order(nodes[2], first), 0)
	expect(t, ann.order(nodes[0], first), reference.ErrOverLimit)
	expect(t, ann.order(nodes[1], second), reference.ErrOverLimit)
	expect(t, bob.hold(nodes[2], 3), reference.ErrSoldOut)
	expect(t, ann.release(nodes[0], second), 0)
	bob.buy(t, nodes[1], 2, 3)
}

func testExpiry(t *testing.T, nodes []node) {
	ann, bob := login(nodes[0], 2), login(nodes[0], 3)
	untouched, retaken, released := ann.mustHold(t, nodes[0], 1), ann.mustHold(t, nodes[0], 2, 3), ann.mustHold(t, nodes[0], 4)
	ann.release(nodes[0], released) // on a slow machine it has expired, and the order's answer is the same
	time.Sleep(brief + 10*time.Millisecond)
	bob.mustHold(t, nodes[1], 2, 3)
	expect(t, ann.order(nodes[2], untouched), reference.ErrExpired)
	expect(t, ann.order(nodes[2], retaken), reference.ErrExpired)
	expect(t, ann.order(nodes[2], released), reference.ErrUnknownReservation)
	expect(t, ann.release(nodes[2], untouched), reference.ErrUnknownReservation)
	awaitStates(t, nodes, free, free, free, free)
}

// together makes n calls at once, and counts the successes.
func together(n int, call func(i int) reply) int {
	var wins atomic.Int64
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() {
			if call(i).ok() {
				wins.Add(1)
			}
		})
	}
	calls.Wait()
	return int(wins.Load())
}

func testRaces(t *testing.T, nodes []node) {
	for round := range 20 {
		u, first := login(nodes[0], 2+round), 1+20*round
		if wins := together(12, func(i int) reply { return u.hold(nodes[i%3], first+1+i%4, first) }); wins != 1 {
			t.Fatalf("%d holds on one seat", wins)
		}
		id := u.mustHold(t, nodes[0], first+5, first+6)
		holds := []string{u.mustHold(t, nodes[0], first+7), u.mustHold(t, nodes[0], first+8, first+9)}
		if round%2 == 0 {
			if wins := together(6, func(i int) reply { return u.order(nodes[i%3], holds[i%2]) }); wins != 1 {
				t.Fatalf("%d orders for one user", wins)
			}
		} else if wins := together(2, func(i int) reply {
			return []func(node, string) reply{u.order, u.release}[i](nodes[i], id)
		}); wins != 1 {
			t.Fatalf("of an order and a release of one hold, %d succeeded", wins)
		}
	}
}

func TestRedisAloneIsRefused(t *testing.T) {
	_, err := Scenario.Open(t.Context(), options("", "redis://unused", long))
	if err == nil || !strings.Contains(err.Error(), "--store mysql://") {
		t.Errorf("got %v", err)
	}
}

func TestHoldIDsRoundTrip(t *testing.T) {
	signer := reference.NewSigner()
	rapid.Check(t, func(t *rapid.T) {
		h := hold{
			key:    newHoldKey(rapid.Int32Min(1).Draw(t, "user")),
			seats:  setOf(rapid.SliceOfN(rapid.Int32Range(0, seatmap.MaxSeats-1), 1, 4).Draw(t, "seats")...),
			cached: rapid.Bool().Draw(t, "cached"),
		}
		if got, ok := parseHold(h.appendID(nil, signer), signer, seatmap.MaxSeats); !ok || got != h {
			t.Fatalf("parsed %v, %v", got, ok)
		}
		c := change{claimSeats, h.key, soldUntil, h.seats}
		if got, ok := parseChange(c.String(), seatmap.MaxSeats); !ok || got != c {
			t.Fatalf("parsed %v, %v", got, ok)
		}
	})
}

func FuzzParsers(f *testing.F) {
	const seats = 100
	signer := reference.NewSigner()
	signer.SetKey(reference.Key{1})
	h := hold{key: 7<<32 | 9, seats: setOf(3, 4, 99)}
	f.Add(string(h.appendID(nil, signer)))
	f.Add(change{sellSeats, 0, soldUntil, h.seats}.String())
	f.Fuzz(func(t *testing.T, text string) {
		got, ok := parseHold([]byte(text), signer, seats)
		if ok && (got.key != h.key || got.seats.size != 3 || got.seats.indexes[2] >= seats) {
			t.Fatalf("parsed %v", got)
		}
		if c, ok := parseChange(text, seats); ok && (c.seats.indexes[0] < 0 || slices.Max(c.seats.all()) >= seats) {
			t.Fatalf("parsed %v", c)
		}
	})
}
