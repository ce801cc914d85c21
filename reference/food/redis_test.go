package food

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"flashjudge/internal/testenv"
	"flashjudge/reference"
)

// command runs a Redis command, and returns its reply if that is a string.
func command(t *testing.T, url string, words ...string) string {
	t.Helper()
	client, err := reference.DialRedis(t.Context(), url, reference.StoreTimeout)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	result := client.Do(t.Context(), client.B().Arbitrary(words...).Build())
	if err := result.Error(); err != nil {
		t.Fatal(err)
	}
	text, _ := result.ToString()
	return text
}

func awaitFoods(t *testing.T, nodes []string, status int) {
	t.Helper()
	eventually(t, http.StatusText(status), func() bool { return login(t, nodes, 2).call("GET /foods", "").status == status })
}

func TestSharesOfAStoppedNodeAreSold(t *testing.T) {
	// Without permission to subscribe, every node misses every message.
	opts := reference.Options{Redis: testenv.Redis(t).URL, Stock: quotaStock}
	command(t, opts.Redis, "ACL", "SETUSER", "default", "-subscribe")
	gone := start(t, opts, 1)
	b := login(t, gone.URLs, 2)
	expect(t, b.buy(1, 1).status, http.StatusOK)
	expect(t, command(t, opts.Redis, "HGET", "judge:food:shares", "1:1"), "11")
	expect(t, command(t, opts.Redis, "HGET", "judge:food:stock", "1"), "27")
	gone.Close()
	b.nodes = append(start(t, opts, 1).URLs, start(t, opts, 1).URLs...)
	expect(t, b.buy(2), refused(reference.ErrOverLimit))
	sellOut(t, b.nodes, 1, startingStock-2)
}

func TestResetTouchesOnlyItsOwnSale(t *testing.T) {
	url := testenv.Redis(t).URL
	command(t, url, "SET", "judge:food:other", "kept")
	old, apart := start(t, reference.Options{Redis: url}, 1).URLs, start(t, reference.Options{Redis: url, Prefix: "b:"}, 1).URLs
	expect(t, login(t, old, 2).buy(1).status, http.StatusOK)
	expect(t, login(t, apart, 2).buy(1).status, http.StatusOK)
	b := login(t, start(t, reference.Options{Redis: url, Reset: true}, 1).URLs, 2)
	b.nodes = old
	eventually(t, "the old node follows", func() bool { return b.call("GET /orders", "") == reply{200, "[]"} })
	expect(t, sold(t, apart, 1), 1)
	expect(t, command(t, url, "GET", "judge:food:other"), "kept")
}

func TestOtherDataIsRefused(t *testing.T) {
	opts := reference.Options{Redis: testenv.Redis(t).URL, Data: testData()}
	start(t, opts, 1)
	opts.Data.Foods[0].Price++
	if _, err := Scenario.Open(t.Context(), opts); !errors.Is(err, errOtherData) {
		t.Fatal(err)
	}
}

func TestRedisGoesDown(t *testing.T) {
	for _, comesBack := range []string{"intact", "older", "empty"} {
		t.Run(comesBack, func(t *testing.T) {
			redis := testenv.Redis(t)
			opts := reference.Options{Redis: redis.URL, Stock: quotaStock, Data: testData()}
			nodes := start(t, opts, 1).URLs
			b := login(t, nodes, 3)
			cart := b.cart(1)
			if comesBack == "older" {
				command(t, redis.URL, "SAVE")
			}
			expect(t, login(t, nodes, 2).buy(1).status, http.StatusOK)
			if comesBack == "intact" {
				command(t, redis.URL, "SAVE")
			}
			redis.Kill()
			expect(t, b.order(cart).status, http.StatusServiceUnavailable)
			awaitFoods(t, nodes, http.StatusServiceUnavailable)
			if err := redis.Restart(t.Context()); err != nil {
				t.Fatal(err)
			}
			if comesBack == "intact" {
				awaitFoods(t, nodes, http.StatusOK)
				expect(t, b.order(cart).status, http.StatusOK)
				expect(t, sold(t, nodes, 1), 2)
				return
			}
			eventually(t, "the sale is marked as lost", func() bool {
				return command(t, redis.URL, "EVAL", "return redis.call('HGET', KEYS[1], 'lost') or ''", "1", "judge:food:sale") == "1"
			})
			expect(t, b.order(cart).status, http.StatusServiceUnavailable)
			if _, err := Scenario.Open(t.Context(), opts); !errors.Is(err, errLost) {
				t.Fatal("a new node:", err)
			}
			opts.Reset = true
			start(t, opts, 1)
			awaitFoods(t, nodes, http.StatusOK)
			sellOut(t, nodes, 1, startingStock)
		})
	}
}

func TestAdminListWaitsForABusyRedis(t *testing.T) {
	t.Parallel()
	url := testenv.Redis(t).URL
	nodes := start(t, reference.Options{Redis: url}, 1).URLs
	expect(t, login(t, nodes, 2).buy(1).status, http.StatusOK)
	// Longer than another request's timeout plus that of the client's keep-alive ping.
	pause := 2*reference.StoreTimeout + 500*time.Millisecond
	command(t, url, "CLIENT", "PAUSE", fmt.Sprint(pause.Milliseconds()), "ALL")
	time.Sleep(2 * refreshInterval) // so that the list arrives behind a refresh that will time out
	expect(t, sold(t, nodes, 1), 1)
}
