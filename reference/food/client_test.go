package food

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"flashjudge/api/contest"
	foodapi "flashjudge/api/food"
	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/reference"
)

const startingStock = 40

func testData() *dataset.Dataset {
	data := new(dataset.Dataset)
	for id := int32(1); id <= 300; id++ {
		data.Users = append(data.Users, dataset.User{ID: id, Name: fmt.Sprint("user", id), Password: "secret"})
	}
	for id := int32(1); id <= 10; id++ {
		data.Foods = append(data.Foods, dataset.Food{ID: id, Stock: startingStock, Price: 10 * id})
	}
	return data
}

func start(t *testing.T, opts reference.Options, nodes int) *reference.Cluster {
	t.Helper()
	opts.Data = testData()
	cluster, err := Scenario.Start(t.Context(), opts, nodes)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster
}

type reply struct {
	status int
	body   string
}

func refused(reason reference.Refusal) reply {
	r := foodapi.API.Refusal(history.Reason(reason))
	return reply{r.Status, contest.RefusalBody(r)}
}

var added = reply{status: http.StatusNoContent}

// buyer sends each request to the next node.
type buyer struct {
	t     *testing.T
	nodes []string
	turn  int
	token string
}

func login(t *testing.T, nodes []string, user int) *buyer {
	b := &buyer{t: t, nodes: nodes, turn: user}
	b.token = b.field(b.call("POST /login", `{"username":"user%d","password":"secret"}`, user), "access_token")
	return b
}

func (b *buyer) call(line, format string, args ...any) reply {
	method, path, _ := strings.Cut(line, " ")
	b.turn++
	request, _ := http.NewRequest(method, b.nodes[b.turn%len(b.nodes)]+path, strings.NewReader(fmt.Sprintf(format, args...)))
	request.Header.Set(contest.TokenHeader, b.token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return reply{response.StatusCode, string(body)}
}

// fork returns a copy for another goroutine.
func (b *buyer) fork(turn int) *buyer { return &buyer{b.t, b.nodes, turn, b.token} }

func (b *buyer) field(r reply, name string) string {
	var object map[string]json.RawMessage
	if json.Unmarshal([]byte(r.body), &object) != nil || object[name] == nil {
		b.t.Errorf("no %s in %v", name, r)
	}
	return strings.Trim(string(object[name]), `"`)
}

func (b *buyer) add(cart string, food, count int) reply {
	return b.call("PATCH /carts/"+cart, `{"food_id":%d,"count":%d}`, food, count)
}

func (b *buyer) cart(foods ...int) string {
	cart := b.field(b.call("POST /carts", ""), "cart_id")
	for _, food := range foods {
		expect(b.t, b.add(cart, food, 1), added)
	}
	return cart
}

func (b *buyer) order(cart string) reply { return b.call("POST /orders", `{"cart_id":%q}`, cart) }

func (b *buyer) buy(foods ...int) reply { return b.order(b.cart(foods...)) }

// sold returns the units of a food in the administrator's list.
func sold(t *testing.T, nodes []string, food int) (units int) {
	t.Helper()
	var orders []struct {
		Items []struct {
			Food  int `json:"food_id"`
			Count int
		}
	}
	if r := login(t, nodes, dataset.AdminID).call("GET /admin/orders", ""); json.Unmarshal([]byte(r.body), &orders) != nil {
		t.Fatalf("the list is %v", r)
	}
	for _, order := range orders {
		for _, it := range order.Items {
			if it.Food == food {
				units += it.Count
			}
		}
	}
	return units
}

func expect[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened:", what)
		}
	}
}
