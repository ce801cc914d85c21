package food

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"flashjudge/internal/testenv"
	"flashjudge/reference"
)

// onEveryStore runs a test on three nodes of each store, and of a mix of stock modes.
func onEveryStore(t *testing.T, faults []string, test func(t *testing.T, nodes []string)) {
	t.Run("memory", func(t *testing.T) { test(t, start(t, reference.Options{Faults: faults}, 3).URLs) })
	for _, stocks := range []string{"shared shared shared", "quota quota quota", "quota shared quota"} {
		t.Run(stocks, func(t *testing.T) {
			url := testenv.Redis(t).URL
			var nodes []string
			for stock := range strings.FieldsSeq(stocks) {
				nodes = append(nodes, start(t, reference.Options{Redis: url, Stock: stock, Faults: faults}, 1).URLs...)
			}
			test(t, nodes)
		})
	}
}

// together counts the calls, made at once, that get this status.
func together(n, status int, call func(i int) reply) int {
	var count atomic.Int32
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() {
			if call(i).status == status {
				count.Add(1)
			}
		})
	}
	group.Wait()
	return int(count.Load())
}

func TestOrderReadsBackAndNeverChanges(t *testing.T) {
	onEveryStore(t, nil, func(t *testing.T, nodes []string) {
		b := login(t, nodes, 2)
		expect(t, b.call("GET /orders", ""), reply{200, "[]"})
		cart := b.cart(7, 2, 7)
		list := reply{200, fmt.Sprintf(`[{"id":%q,"user_id":2,"items":[{"food_id":7,"count":2},{"food_id":2,"count":1}],"total":160}]`,
			b.field(b.order(cart), "id"))}
		expect(t, b.add(cart, 7, -1), added)
		expect(t, b.order(cart), refused(reference.ErrOverLimit))
		expect(t, b.call("GET /orders", ""), list)
		expect(t, login(t, nodes, 1).call("GET /admin/orders", ""), list)
		expect(t, login(t, nodes, 3).call("GET /orders", ""), reply{200, "[]"})
		eventually(t, "fresh stock", func() bool {
			return strings.Contains(b.call("GET /foods", "").body, `{"id":7,"price":70,"stock":38}`)
		})
	})
}

func TestRefusals(t *testing.T) {
	onEveryStore(t, nil, func(t *testing.T, nodes []string) {
		b, other := login(t, nodes, 2), login(t, nodes, 3)
		cart := b.cart()
		expect(t, b.add(cart, 1, -5), added)
		expect(t, b.order(cart), refused(errEmptyCart))
		expect(t, b.add(cart, 1, 1<<16), refused(reference.ErrTooManyUnits))
		for _, food := range []int{-1, 0, 11} {
			expect(t, b.add(cart, food, 1), refused(reference.ErrUnknownItem))
		}
		expect(t, b.call("PATCH /carts/"+cart, `{"food_id":4294967297,"count":1}`), refused(reference.ErrUnknownItem))
		expect(t, b.add("-1", 1, 1), refused(reference.ErrUnknownReservation))
		expect(t, b.order(b.token), refused(reference.ErrUnknownReservation))
		expect(t, other.add(cart, 1, 1), refused(reference.ErrNotOwner))
		expect(t, other.order(cart), refused(reference.ErrNotOwner))
		expect(t, b.call("GET /admin/orders", ""), refused(reference.ErrInvalidToken))
		expect(t, b.call("POST /login", `{"username":"user2","password":""}`), refused(reference.ErrWrongPassword))
		for _, line := range []string{"POST /login", "POST /orders", "PATCH /carts/" + cart} {
			expect(t, b.call(line, ""), refused(reference.ErrEmptyBody))
			for _, body := range []string{"a=b", "[]", "{} x", `{"count":"1","cart_id":1,"username":1}`, `{"a":`} {
				expect(t, b.call(line, "%s", body), refused(reference.ErrMalformedBody))
			}
		}
		b.token = cart
		for _, line := range []string{"GET /foods", "POST /carts", "PATCH /carts/" + cart, "POST /orders", "GET /orders", "GET /admin/orders"} {
			expect(t, b.call(line, ""), refused(reference.ErrInvalidToken))
		}
	})
}

func TestRaces(t *testing.T) {
	onEveryStore(t, nil, func(t *testing.T, nodes []string) {
		expect(t, together(60, 200, func(i int) reply { return login(t, nodes, 10+i).buy(1, 2, 1) }), startingStock/2)
		expect(t, sold(t, nodes, 1), startingStock)
		b := login(t, nodes, 2)
		cart := b.cart()
		expect(t, together(9, 204, func(i int) reply { return b.fork(i).add(cart, 3, 2) }), 1)
		expect(t, together(9, 200, func(i int) reply { return b.fork(i).order(cart) }), 1)
		sellOut(t, nodes[:1], 2, startingStock/2) // the failed orders kept none of food 2
	})
}

// sellOut buys exactly what should be left of a food, one buyer at a time.
func sellOut(t *testing.T, nodes []string, food, left int) {
	t.Helper()
	for i := range left {
		expect(t, login(t, nodes, 100+i).buy(food).status, http.StatusOK)
	}
	expect(t, login(t, nodes, 99).buy(food), refused(reference.ErrSoldOut))
	expect(t, sold(t, nodes, food), startingStock)
}

func TestCartsAgreeAcrossStores(t *testing.T) {
	env := &reference.Env{Signer: reference.NewSigner(),
		Options: reference.Options{Data: testData(), Redis: testenv.Redis(t).URL}}
	redis, err := openRedisStore(t.Context(), env, newCatalog(env))
	if err != nil {
		t.Fatal(err)
	}
	defer redis.close()
	local, id := newMemoryStore(newCatalog(env)), cartID{user: 2}
	rapid.Check(t, func(t *rapid.T) {
		id.serial++
		for range 8 {
			food, count := rapid.Int32Range(1, 3).Draw(t, "food"), rapid.IntRange(-4, 4).Draw(t, "count")
			var got [2]string
			for i, s := range []store{local, redis} {
				err := s.add(new(call), id, food, count)
				items, readErr := s.items(id)
				if err != nil && !errors.Is(err, reference.ErrTooManyUnits) || readErr != nil || !fits(items, 0) {
					t.Fatal(items, err, readErr)
				}
				got[i] = fmt.Sprint(err, items)
			}
			if got[0] != got[1] {
				t.Fatalf("memory has %s and Redis %s", got[0], got[1])
			}
		}
	})
}

func TestNaiveQuotaOversells(t *testing.T) {
	onEveryStore(t, []string{"naive-quota"}, func(t *testing.T, nodes []string) {
		late := login(t, nodes[1:2], 2)
		cart := late.cart(1)
		// The first node sells out, and the second has not yet switched to the shared count.
		together(20, 200, func(i int) reply { return login(t, nodes[:1], 10+i).buy(1, 1) })
		expect(t, late.order(cart).status, http.StatusOK)
		if units := sold(t, nodes, 1); units <= startingStock {
			t.Errorf("sold %d of %d", units, startingStock)
		}
	})
}

func TestEveryModeServesAPlainJourney(t *testing.T) {
	for _, m := range Scenario.Modes() {
		t.Run(m.Name, func(t *testing.T) {
			t.Parallel()
			nodes := start(t, reference.Options{Faults: []string{m.Name}}, 3).URLs
			expect(t, login(t, nodes, 2).buy(4, 4).status, http.StatusOK)
			eventually(t, "the order is listed", func() bool {
				return strings.Contains(login(t, nodes, 1).call("GET /admin/orders", "").body, "80")
			})
		})
	}
}
