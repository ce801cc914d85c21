package report

import (
	"math/rand/v2"
	"slices"
	"time"

	"flashjudge/api/food"
	"flashjudge/checker"
	"flashjudge/dataset"
	"flashjudge/history"
)

const ms = time.Millisecond

// sale is a made-up run with the checker's result.
type sale struct {
	*history.History
	result *checker.Result
}

func (s sale) report() *Report { return Build(s.History, s.result, nil) }

// foodSale is a rush that begins a second into the run, with 10,000 buyers a second who all order.
func foodSale(buyers int) sale {
	random := rand.New(rand.NewPCG(1, 2))
	h := &history.History{
		Version: "v1.2.3", Began: time.Date(2026, 11, 11, 0, 0, 0, 0, time.UTC),
		Settings: history.Settings{Scenario: "food", Seed: 42, Concurrency: 1000, Timeout: 3 * time.Second, Settle: 15 * time.Second,
			Targets: []string{"http://a:8080", "http://b:8080"}},
		API:    food.API,
		Data:   history.Data{Hash: "c0ffee", Users: buyers + 1},
		Checks: []history.Check{{Name: "login", Phase: history.Checks, Status: history.CheckPassed}},
		Ops:    make([]history.Op, 0, 6*buyers),
	}
	result := &checker.Result{Verdict: checker.Pass, Rules: checker.Common, Buyers: buyers, Right: buyers, Sold: map[int32]int64{}}
	for _, rule := range result.Rules {
		result.Coverage = append(result.Coverage, checker.Coverage{Rule: rule, Tested: true, Phases: []history.Phase{history.Rush}})
	}
	for id := range int32(100) {
		h.Data.Foods = append(h.Data.Foods, dataset.Food{ID: id + 1, Stock: 1000, Price: 5})
		result.Sold[id+1] = 800 + random.Int64N(200)
	}
	for buyer := range buyers {
		at := time.Second + time.Duration(buyer)*100*time.Microsecond
		for _, step := range []history.Step{food.Login, food.Foods, food.Cart, food.Add, food.Add, food.Order} {
			took := ms + time.Duration(random.ExpFloat64()*float64(ms)*float64(1+step))
			h.Ops = append(h.Ops, history.Op{Start: at, End: at + took, User: int32(buyer + 2), Step: step, Kind: food.API.Endpoint(step).Kind, Phase: history.Rush,
				Node: uint8(random.IntN(2)), Status: 200, BytesOut: 100, BytesIn: 200})
			at += took
		}
		result.Confirmed = append(result.Confirmed, at)
	}
	slices.Sort(result.Confirmed)
	h.Rush = history.Load{Start: time.Second, End: result.Confirmed[buyers-1],
		Workers: []history.Worker{{Name: "local", Buyers: buyers, Requests: len(h.Ops), CPU: time.Second, Busy: 0.5}}}
	return sale{h, result}
}

// withProblems adds something for every part of a report, and puts the text in every free-text field.
func (s sale) withProblems(text string) sale {
	race := func(user int32, start, end time.Duration) checker.Event {
		return checker.Event{Op: history.Op{User: user, Start: start, End: end, Phase: history.Races}, Request: text, Reply: text}
	}
	s.result.Verdict = checker.Fail
	s.result.Sold[7] = 1042
	s.result.Findings = []checker.Finding{{
		Rule: checker.DoubleOrder, Severity: checker.Violation, Count: 3, Summary: text,
		Advice: checker.Advice{Cause: checker.DoubleOrder.Cause, Fix: checker.DoubleOrder.Fix}, Details: []string{text}, Replay: []string{text},
		Evidence: []checker.Event{race(8, 5000*ms, 5003*ms), race(9, 5001*ms, 5004*ms), race(1, 9000*ms, 9100*ms)}, Items: []int32{7, 500},
	}, {Rule: checker.WeakToken, Severity: checker.Warning, Count: 1, Summary: text,
		Advice: checker.Advice{Cause: checker.WeakToken.Cause, Fix: checker.WeakToken.Fix}}}
	s.Ops[0].Reason = history.Timeout
	s.Ops[1].Reason = history.InvalidToken
	s.Samples = []history.Sample{{Op: s.Ops[0], Text: text}}
	s.Settings.Name, s.Settings.Targets[1], s.Version, s.Data.Hash = text, text, text, text
	s.Doubts, s.Notes = []string{text}, []string{text}
	s.Checks = append(s.Checks, history.Check{Name: text, Status: history.CheckFailed, Request: text, Expected: text, Actual: text},
		history.Check{Name: "last unit", Status: history.CheckSkipped, Detail: text},
		history.Check{Name: "bursts", Race: true, Phase: history.Races, Status: history.CheckPassed, Detail: text})
	s.result.Quoted = []bool{false, true, false, false}
	s.result.Broken = [][]*checker.Rule{1: {checker.DoubleOrder}}
	s.Processes = []history.Process{{Name: text, Role: "node", RushCPU: time.Second, Exit: text, LastLines: []string{text}}}
	s.Rush.Workers = append(s.Rush.Workers, history.Worker{Name: text, Lost: true})
	return s
}
