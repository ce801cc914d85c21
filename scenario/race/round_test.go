package race

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"flashjudge/api/food"
	"flashjudge/history"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/health"
)

func newTestRunner(t *testing.T) *Runner {
	t.Helper()
	server := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	env, err := buyer.NewEnv(buyer.Setup{Settings: history.Settings{Targets: []string{server.URL}, Timeout: time.Minute}}, food.NewDriver)
	if err != nil {
		t.Fatal(err)
	}
	return &Runner{Env: env, Monitor: health.NewMonitor(env, nil), TimeLimit: time.Minute}
}

func TestWhichRoundsCount(t *testing.T) {
	t.Parallel()
	done, reset := history.Op{}, history.Op{Reason: history.Reset}
	status := func(s uint16) history.Op { return history.Op{Reason: history.BadStatus, Status: s} }
	for name, c := range map[string]struct {
		ops                      []history.Op
		size, unanswered, rounds int // the first of the rounds are unanswered
		want                     history.CheckStatus
	}{
		"a lock turns the loser away":       {[]history.Op{done, status(409)}, 1, 0, 99, history.CheckPassed},
		"all are turned away":               {[]history.Op{status(400), status(400)}, 1, 0, 99, history.CheckUnanswered},
		"the loser fails":                   {[]history.Op{done, status(503)}, 1, 0, 99, history.CheckUnanswered},
		"small rounds are unlucky":          {[]history.Op{done, done}, 1, 15, 99, history.CheckPassed},
		"the only small round is unlucky":   {nil, 1, 1, 1, history.CheckSkipped},
		"large rounds keep failing":         {[]history.Op{done, done}, 100, 4, 99, history.CheckUnanswered},
		"the only large round has no reply": {nil, 100, 1, 1, history.CheckUnanswered},
	} {
		r := newTestRunner(t)
		r.Run(t.Context(), name, func(x *Race) {
			for round := 0; round < c.rounds && x.NeedsRound(1); round++ {
				x.roundSize = c.size
				if round < c.unanswered {
					x.EndRound([]history.Op{done, reset})
				} else {
					x.EndRound(c.ops)
				}
			}
		})
		if got := r.Recorder.Snapshot().Checks[0]; got.Status != c.want {
			t.Errorf("want %s, got %+v", c.want, got)
		}
	}
}
