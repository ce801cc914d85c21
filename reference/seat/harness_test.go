package seat

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"flashjudge/api/contest"
	seatapi "flashjudge/api/seat"
	"flashjudge/api/seat/seatmap"
	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/reference"
)

const (
	long      = time.Hour              // a hold that never expires during a test
	brief     = 150 * time.Millisecond // a hold that expires during a test
	waitLimit = 30 * time.Second
)

// testData has two areas, of seats 1 to 1,000 and 1,001 to 1,100.
var testData = dataset.Generate(dataset.Spec{Scenario: dataset.ScenarioSeat, Users: 1000, Seats: 1100})

var (
	client   = &fasthttp.Client{MaxIdemponentCallAttempts: 1, ReadTimeout: waitLimit}
	prefixes atomic.Int64
)

// node is the URL of a running node.
type node string

// options returns the options of a new sale, with a prefix that no other test uses.
func options(mysql, redis string, hold time.Duration) reference.Options {
	return reference.Options{Data: testData, MySQL: mysql, Redis: redis, Hold: hold, Prefix: fmt.Sprintf("t%d:", prefixes.Add(1))}
}

func startCluster(t testing.TB, opts reference.Options, listeners int) (nodes []node, stop func()) {
	t.Helper()
	cluster, err := Scenario.Start(t.Context(), opts, listeners)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	for _, url := range cluster.URLs {
		nodes = append(nodes, node(url))
	}
	return nodes, cluster.Close
}

// start returns three nodes. On MySQL they share nothing but the stores.
func start(t testing.TB, opts reference.Options) (nodes []node) {
	t.Helper()
	for len(nodes) < 3 {
		listeners := 1
		if opts.MySQL == "" {
			listeners = 3
		}
		more, _ := startCluster(t, opts, listeners)
		nodes = append(nodes, more...)
	}
	return nodes
}

type reply struct {
	status int // 0 if there was no reply
	body   string
}

func (r reply) ok() bool { return r.status == http.StatusOK || r.status == http.StatusNoContent }
func (r reply) is(reason reference.Refusal) bool {
	refusal := seatapi.API.Refusal(history.Reason(reason))
	return r == reply{refusal.Status, contest.RefusalBody(refusal)}
}
func (r reply) unknown() bool { return r.status == 0 || r.status >= 500 }

func (r reply) field(name string) string {
	var object map[string]json.RawMessage
	_ = json.Unmarshal([]byte(r.body), &object) // a missing field fails the test that needs it
	return strings.Trim(string(object[name]), `"`)
}

// user is a token.
type user string

func (u user) call(n node, step history.Step, id, body, accept string) reply {
	request, response := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(request)
	defer fasthttp.ReleaseResponse(response)
	e := seatapi.API.Endpoint(step)
	request.SetRequestURI(string(n) + os.Expand(e.Path, func(string) string { return id }))
	request.Header.SetMethod(e.Method)
	request.Header.Set(contest.TokenHeader, string(u))
	request.Header.Set("Accept", accept)
	request.SetBodyString(body)
	if err := client.Do(request, response); err != nil {
		return reply{0, err.Error()}
	}
	return reply{response.StatusCode(), string(response.Body())}
}

func login(n node, id int) user {
	u := testData.Users[id-1]
	body := fmt.Sprintf(`{"username":%q,"password":%q}`, u.Name, u.Password)
	return user(user("").call(n, seatapi.Login, "", body, "").field("access_token"))
}

func (u user) hold(n node, seats ...int) reply {
	return u.call(n, seatapi.Hold, "", `{"seat_ids":`+strings.ReplaceAll(fmt.Sprint(seats), " ", ",")+`}`, "")
}

func (u user) release(n node, id string) reply { return u.call(n, seatapi.Release, id, "", "") }

func (u user) order(n node, id string) reply {
	return u.call(n, seatapi.Order, "", `{"hold_id":"`+id+`"}`, "")
}

func (u user) mustHold(t testing.TB, n node, seats ...int) string {
	t.Helper()
	r := u.hold(n, seats...)
	expect(t, r, 0)
	return r.field("hold_id")
}

func (u user) buy(t testing.TB, n node, seats ...int) {
	t.Helper()
	expect(t, u.order(n, u.mustHold(t, n, seats...)), 0)
}

// states returns those of the first area, where seat i is at index i-1.
func (u user) states(t testing.TB, n node) []seatmap.State {
	t.Helper()
	states, err := firstArea.States(nil, []byte(u.call(n, seatapi.Map, "1", "", "").body))
	if err != nil {
		t.Fatal(err)
	}
	return states
}

var firstArea = seatmap.NewLayout(testData.Areas[0].Seats)

type listed struct {
	ID      string `json:"id"`
	UserID  int    `json:"user_id"`
	SeatIDs []int  `json:"seat_ids"`
	Total   int32  `json:"total"`
}

func (u user) list(t testing.TB, n node, step history.Step) (orders []listed) {
	t.Helper()
	if r := u.call(n, step, "", "", ""); json.Unmarshal([]byte(r.body), &orders) != nil {
		t.Fatalf("step %d: %v", step, r)
	}
	return orders
}

// expect checks for a refusal, or for success if that is 0.
func expect(t testing.TB, got reply, want reference.Refusal) {
	t.Helper()
	if want == 0 && !got.ok() || want != 0 && !got.is(want) {
		t.Fatalf("got %v, want refusal %d (0 is success)", got, want)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(waitLimit); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

// awaitStates waits until every node's map starts with these states.
func awaitStates(t testing.TB, nodes []node, want ...seatmap.State) {
	t.Helper()
	for _, n := range nodes {
		u := login(n, 2)
		eventually(t, fmt.Sprintf("the map showed %v", want), func() bool { return slices.Equal(u.states(t, n)[:len(want)], want) })
	}
}
