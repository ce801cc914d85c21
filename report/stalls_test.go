package report

import (
	"strings"
	"testing"
	"time"

	"flashjudge/api/food"
	"flashjudge/engine/stall"
	"flashjudge/history"
)

// stalledSale is a 10 s rush of one order each millisecond, on a server that takes the given time.
// Neither a request nor its reply gets past the judge during a stall.
func stalledSale(serverTakes time.Duration, stalls stall.List) sale {
	const buyers = 10_000
	s := foodSale(1)
	resumed := func(at time.Duration) time.Duration {
		if i := stalls.EndedBy(at); i < len(stalls) && stalls[i].Start <= at {
			return stalls[i].End
		}
		return at
	}
	s.Settings.Pace = "1000/s"
	s.Ops = nil
	s.result.Confirmed = nil
	s.result.Buyers, s.result.Right = buyers, buyers
	for i := range buyers {
		due := time.Duration(i) * ms
		start := resumed(due)
		op := history.Op{User: int32(i + 2), Phase: history.Rush, Step: food.Order, Kind: history.Order, Status: 200,
			Start: start, End: resumed(start + serverTakes), WaitMicros: uint32((start - due) / time.Microsecond)}
		s.Ops = append(s.Ops, op)
		s.result.Confirmed = append(s.result.Confirmed, op.End)
	}
	total, _ := stalls.Total()
	s.Rush = history.Load{End: s.Ops[buyers-1].End, Workers: []history.Worker{
		{Name: "local", Buyers: buyers, Busy: 0.1, Stalls: stalls, StalledShare: total.Seconds() / 10}}}
	return s
}

func stallsEvery(period, length time.Duration) (stalls stall.List) {
	for at := period / 4; at < 10*time.Second; at += period {
		stalls = append(stalls, stall.Stall{Start: at, End: at + length})
	}
	return stalls
}

func judgeNotes(r *Report) string {
	var text strings.Builder
	for _, b := range r.judgeLimitBlocks() {
		text.WriteString(b.Label + ": " + b.Text + "\n")
	}
	return text.String()
}

func TestStallsExcuseOnlyWhatTheyCanExplain(t *testing.T) {
	stopped, throttled, noisy := stallsEvery(10*time.Second, 2*time.Second), stallsEvery(100*ms, 60*ms), stallsEvery(100*ms, 15*ms)
	for name, c := range map[string]struct {
		serverTakes time.Duration
		stalls      stall.List
		gates       Gates
		exit        int
		note        string
	}{
		"stopped":                  {ms, stopped, Gates{MaxP99: 20 * ms}, 3, "Judge-limited: the judge was stalled"},
		"throttled":                {ms, throttled, Gates{MaxP99: 20 * ms}, 3, "Judge-limited: the judge was stalled"},
		"noise, and a close miss":  {10 * ms, noisy, Gates{MaxP99: 20 * ms}, 3, "Judge stalled"},
		"noise, and a slow server": {50 * ms, noisy, Gates{MaxP99: 20 * ms}, 1, ""},
		"stopped, a slow server":   {50 * ms, stopped, Gates{MaxP99: 20 * ms}, 1, "the longest stall took 2.00 s"},
		"throttled, a slow server": {300 * ms, throttled, Gates{MaxP99: 20 * ms}, 1, "60% of the rush"},
		"throttled, on score":      {ms, throttled, Gates{MinScore: new(2000)}, 3, "Judge-limited"},
		"noise, on score":          {ms, noisy, Gates{MinScore: new(2000)}, 1, ""},
	} {
		r := stalledSale(c.serverTakes, c.stalls).report()
		r.ApplyGates(c.gates)
		if notes := judgeNotes(r); r.ExitCode() != c.exit || !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
			t.Errorf("%s: exit %d, gates %+v, notes %q; want exit %d and %q", name, r.ExitCode(), r.Gates, notes, c.exit, c.note)
		}
	}
}

func TestGatesNeedNoHistory(t *testing.T) {
	s := stalledSale(ms, stallsEvery(10*time.Second, 2*time.Second))
	r := s.report()
	*s.History = history.History{}
	r.ApplyGates(Gates{MaxP99: 20 * ms})
	if r.ExitCode() != ExitInconclusive {
		t.Errorf("exit %d: %+v", r.ExitCode(), r.Gates)
	}
}

func TestOnlyALongStallExcusesFailures(t *testing.T) {
	stopped := stallsEvery(10*time.Second, 2*time.Second) // from 2.5 s to 4.5 s
	for name, c := range map[string]struct {
		stalls     stall.List
		firstBuyer int
		status     uint16
		exit       int
	}{
		"the burst after it is shed": {stopped, 2500, 503, 3},
		"shed before it":             {stopped, 0, 503, 1},
		"another error":              {stopped, 2500, 500, 1},
		"short stalls":               {stallsEvery(100*ms, 60*ms), 2500, 503, 1},
	} {
		s := stalledSale(ms, c.stalls)
		for i := range 2000 {
			op := &s.Ops[c.firstBuyer+i]
			op.Reason, op.Status = history.BadStatus, c.status
			s.result.Right--
		}
		r := s.report()
		r.ApplyGates(Gates{MinAccuracy: 0.9})
		if r.ExitCode() != c.exit {
			t.Errorf("%s: exit %d, want %d: %+v", name, r.ExitCode(), c.exit, r.Gates)
		}
	}
}

func TestOneWorkersStallDoesNotExcuseAnothersRequests(t *testing.T) {
	s := stalledSale(50*ms, nil)
	s.Rush.Workers = []history.Worker{
		{Name: "a", FirstUser: 2, LastUser: 5000, Stalls: stall.List{{End: 11 * time.Second}}},
		{Name: "b", FirstUser: 5001, LastUser: 10_001},
	}
	r := s.report()
	r.ApplyGates(Gates{MaxP99: 20 * ms})
	if r.ExitCode() != 1 || !strings.Contains(judgeNotes(r), "worker a was stalled") {
		t.Errorf("exit %d, notes %q", r.ExitCode(), judgeNotes(r))
	}
}

func TestJudgeLimitedNoteGivesTheTrueReason(t *testing.T) {
	for want, change := range map[string]func(s sale, w *history.Worker){
		"busy for over 90%": func(_ sale, w *history.Worker) { w.CPU = 19 * time.Second },
		"shared this machine. In the rush the judge used 29% of 2 cores and the server 65%": func(s sale, _ *history.Worker) {
			s.Processes = []history.Process{{RushCPU: 10 * time.Second}, {RushCPU: 3 * time.Second}}
		},
		"used 29% of 2 cores in the rush": func(sale, *history.Worker) {},
		"":                                func(_ sale, w *history.Worker) { w.Failed = 9000 }, // the server is dead
	} {
		s := stalledSale(ms, nil)
		w := &s.Rush.Workers[0]
		w.Busy, w.CPU, w.Cores = 0.97, 5800*ms, 2
		change(s, w)
		r := s.report()
		if notes := judgeNotes(r); !strings.Contains(notes, want) || r.Rush.JudgeLimited != (want != "") || want == "" && notes != "" {
			t.Errorf("want %q, got %q", want, notes)
		}
	}
}
