package scenario

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"flashjudge/api/food"
	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/check"
	"flashjudge/scenario/explore"
)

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
		Scenario: &Scenario{NewDriver: food.NewDriver, NewSale: func(*buyer.Env) *Sale { return &Sale{} }},
	})
	if err == nil {
		err = r.Preflight.ReachAll(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAnOpenAnswerMayBeARefusalOfTheServersOwn(t *testing.T) {
	t.Parallel()
	r := runAgainst(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusConflict) })
	open := r.Checks.RunCheck(t.Context(), check.Check{Once: true, Run: func(t *check.T) { t.Buyer().ExpectAnyAnswer().Order(buyer.NoReservation) }})
	fixed := r.Checks.RunCheck(t.Context(), check.Check{Once: true, Run: func(t *check.T) { t.Buyer().Expect(history.UnknownReservation).Order(buyer.NoReservation) }})
	if open.Status != history.CheckPassed || fixed.Status != history.CheckFailed {
		t.Fatalf("where the API is open: %+v; where it is not: %+v", open, fixed)
	}
}

func TestALostRequestCountsOnlyAtTheSameRequest(t *testing.T) {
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
		play := func(b *buyer.Buyer, moves []int) {
			sequence.Add(1)
			request.Store(0)
			for range moves {
				b.ListOwn()
			}
		}
		explorer := explore.Explorer[int]{Env: r.Env, Play: play, BrokenRules: func(*history.History) []string { return nil }}
		explorer.Run(t.Context(), [][]int{{1, 2, 3}})
		if got := r.History().Checks[0]; got.Status != want {
			t.Errorf("stride %d: want %s, got %+v", stride, want, got)
		}
	}
}

func TestUsersAreSharedAsDocumented(t *testing.T) {
	for users, rush := range map[int]int{50_000: 45_000, 10_000: 5000, 4000: 2000, 7: 3} {
		if got := RushUsers(users); got != rush || RushUsers(UsersFor(rush)) < rush {
			t.Errorf("%d users give the rush %d, want %d", users, got, rush)
		}
	}
}
