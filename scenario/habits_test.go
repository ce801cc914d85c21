package scenario

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/internal/wire"
)

// bareSale is enough of a sale to log in and order.
type bareSale struct{ Sale }

func (bareSale) Shape() *Shape { return &Shape{Basket: "cart"} }

// runAgainst returns a run on a server that logs anyone in, and leaves the rest to serve.
func runAgainst(t *testing.T, serve http.HandlerFunc) *Run {
	t.Helper()
	data := dataset.Generate(dataset.Spec{Users: 400, Foods: 1, Stock: 1})
	ids := map[string]int32{}
	for _, u := range data.Users {
		ids[u.Name] = u.ID
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var login struct{ Username string }
		if r.URL.Path != "/login" || json.NewDecoder(r.Body).Decode(&login) != nil {
			serve(w, r)
			return
		}
		_, _ = fmt.Fprintf(w, `{"user_id":%d,"username":%q,"access_token":"token"}`, ids[login.Username], login.Username)
	}))
	t.Cleanup(server.Close)
	r, err := NewRun(Config{
		Settings: history.Settings{Targets: []string{server.URL}, Timeout: time.Minute}, Data: data,
		NewSale: func(*Stage) Sale { return bareSale{} }, Oracle: func(*history.History) []Breach { return nil },
	})
	if err == nil {
		err = r.ReachAll(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func firstCheck(r *Run) (c history.Check) {
	r.Recorder.With(func(h *history.History) { c = h.Checks[0] })
	return c
}

func TestAnOpenAnswerMayBeARefusalOfTheServersOwn(t *testing.T) {
	t.Parallel()
	r := runAgainst(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusConflict) })
	open := r.Try(t.Context(), Check{Once: true, Run: func(t *Trial) { t.Buyer().Allowing().Order(NoBasket) }})
	fixed := r.Try(t.Context(), Check{Once: true, Run: func(t *Trial) { t.Buyer().Expecting(wire.CartNotFound).Order(NoBasket) }})
	if open.Status != history.CheckPassed || fixed.Status != history.CheckFailed {
		t.Fatalf("where the API is open: %+v; where it is not: %+v", open, fixed)
	}
}

func TestWhichRoundsCount(t *testing.T) {
	t.Parallel()
	done, reset := history.Op{}, history.Op{Failure: history.Reset}
	status := func(s uint16) history.Op { return history.Op{Failure: history.BadStatus, Status: s} }
	for name, c := range map[string]struct {
		ops                 []history.Op
		size, spoilt, rooms int // of rooms rounds at most, the first so many are spoilt
		want                history.CheckStatus
	}{
		"a lock turns the loser away":       {[]history.Op{done, status(409)}, 1, 0, 99, history.CheckPassed},
		"all are turned away":               {[]history.Op{status(400), status(400)}, 1, 0, 99, history.CheckUnanswered},
		"the loser fails":                   {[]history.Op{done, status(503)}, 1, 0, 99, history.CheckUnanswered},
		"small rounds are unlucky":          {[]history.Op{done, done}, 1, 15, 99, history.CheckPassed},
		"the only small round is unlucky":   {nil, 1, 1, 1, history.CheckSkipped},
		"large rounds keep failing":         {[]history.Op{done, done}, 100, 4, 99, history.CheckUnanswered},
		"the only large round has no reply": {nil, 100, 1, 1, history.CheckUnanswered},
	} {
		r := runAgainst(t, http.NotFound)
		r.Race(t.Context(), name, func(x *Race) {
			for round := 0; round < c.rooms && x.Wants(1); round++ {
				if x.size = c.size; round < c.spoilt {
					x.count([]history.Op{done, reset})
				} else {
					x.count(c.ops)
				}
			}
		})
		if got := firstCheck(r); got.Status != c.want {
			t.Errorf("want %s, got %+v", c.want, got)
		}
	}
}

func TestADropCountsOnlyAtTheSameRequest(t *testing.T) {
	t.Parallel()
	// Each sequence loses one of its three requests: always the second, or each in turn.
	for stride, want := range []history.CheckStatus{history.CheckFailed, history.CheckPassed} {
		var sequence, request atomic.Int64
		r := runAgainst(t, func(w http.ResponseWriter, _ *http.Request) {
			if request.Add(1)%3 == (2+sequence.Load()*int64(stride))%3 {
				panic(http.ErrAbortHandler)
			}
			_, _ = w.Write([]byte("[]"))
		})
		Explore(t.Context(), r, func(b *Buyer, moves []int) {
			sequence.Add(1)
			request.Store(0)
			for range moves {
				b.Orders()
			}
		}, [][]int{{1, 2, 3}})
		if got := firstCheck(r); got.Status != want {
			t.Errorf("stride %d: want %s, got %+v", stride, want, got)
		}
	}
}
