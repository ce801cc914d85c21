package capacity

import (
	"cmp"
	"slices"
	"time"

	"flashjudge/history"
	"flashjudge/report/traffic"
)

// Attempt is a trial to run.
type Attempt struct {
	Rate   int           `json:"rate"` // buyers a second
	Length time.Duration `json:"length_ns"`
	// Short marks a trial that locates the limit roughly, and uses few buyers.
	Short bool `json:"scout"`
	// WarmUp marks load that only prepares the server for a trial.
	WarmUp bool `json:"warm_up,omitempty"`

	// needsWarm marks a trial that must wait until the server has reached WarmAge.
	needsWarm bool
}

// Buyers returns how many buyers the attempt needs.
func (a Attempt) Buyers() int { return int(float64(a.Rate) * a.Length.Seconds()) }

// Evidence is what the caller recorded of a trial.
type Evidence struct {
	Ops    []history.Op
	Load   history.Load
	Uptime Uptime // when the trial began
	// Of the Buyers that the checker counted, Right got the right outcome.
	Buyers, Right int
	// Violated says that a rule was broken, and Abandoned that a Watch stopped the trial early.
	Violated, Abandoned bool
}

// Trial is an attempt and its result.
type Trial struct {
	Attempt
	Uptime
	Passed bool `json:"passed"`
	Miss   Miss `json:"-"`
	// JudgeLimited says that the judge's own slowness may have caused the miss.
	JudgeLimited bool           `json:"judge_limited"`
	Accuracy     float64        `json:"accuracy"`
	Steps        []traffic.Step `json:"steps"`
	// Slowest is the step whose p99 is highest for its limit. Bottleneck is the same step, unless
	// the trial missed on accuracy; then it is the step with the most errors.
	Slowest, Bottleneck traffic.Step `json:"-"`

	// Users are the ids of the buyers who started, sorted.
	Users []int32 `json:"-"`
	// Took is the time from the first buyer's arrival to the last reply.
	Took time.Duration `json:"took_ns"`
	// Throughput is the buyers a second that the server served.
	Throughput float64 `json:"throughput"`
	// Growth is how much longer a visit took at the end than at the start, if the backlog kept growing.
	Growth time.Duration `json:"-"`
	// OverloadedAt is how far into the trial the server began to fail or delay buyers, if it then
	// did so until the end.
	OverloadedAt *time.Duration `json:"overloaded_at_ns,omitempty"`
	Limiter      *Limiter       `json:"shedding,omitempty"`
	// startDelay is the p99 of how late buyers started.
	startDelay time.Duration
}

// Miss is why a trial did not pass. Zero means that it did.
type Miss uint8

// The reasons for a miss. A trial has the first that applies.
const (
	RuleBroken Miss = iota + 1
	NotSent         // the judge ran out of ports, file handles or memory
	Inaccurate
	TooSlow // a step's p99 is over its limit
	BacklogGrew
	FellBehind // the trial was stopped early, or buyers could not start
)

// Limits are what a trial must meet to pass.
type Limits struct {
	API         *history.API             `json:"-"`
	MaxP99      time.Duration            `json:"max_p99_ns"` // for every step that is not in StepP99
	StepP99     map[string]time.Duration `json:"step_p99_ns,omitempty"`
	MinAccuracy float64                  `json:"min_accuracy"`
}

// P99 returns the limit on the p99 of the named step.
func (l Limits) P99(step string) time.Duration { return cmp.Or(l.StepP99[step], l.MaxP99) }

// StepLimit returns the limit on a step's p99.
func (l Limits) StepLimit(step history.Step) time.Duration { return l.P99(l.API.Endpoint(step).Name) }

// OverLimit returns the index of the first step that misses its limit, or -1.
func (l Limits) OverLimit(steps []traffic.Step) int {
	return slices.IndexFunc(steps, func(s traffic.Step) bool { return !s.Within(l.P99(s.Name)) })
}

// Judge measures a trial and decides whether it passed.
func (l Limits) Judge(a Attempt, e Evidence) Trial {
	t := measureVisits(e.Ops, l.StepLimit)
	t.Attempt = a
	t.Uptime = e.Uptime
	t.Accuracy = max(0, min(1, float64(e.Right)/float64(max(1, e.Buyers))))
	t.Steps = slices.DeleteFunc(traffic.Measure(l.API, e.Ops, nil).Steps, func(s traffic.Step) bool { return s.Kind == history.ListAll })
	t.Slowest = l.worst(t.Steps, false)
	t.Bottleneck = l.worst(t.Steps, t.Accuracy < l.MinAccuracy)
	switch {
	case e.Violated:
		t.Miss = RuleBroken
		return t
	case slices.ContainsFunc(t.Steps, func(s traffic.Step) bool { return s.Unsent > 0 }):
		t.Miss = NotSent
	case t.Accuracy < l.MinAccuracy:
		t.Miss = Inaccurate
	case l.OverLimit(t.Steps) >= 0:
		t.Miss = TooSlow
	case t.Growth > 0:
		t.Miss = BacklogGrew
	case e.Abandoned || e.Load.Missed > 0:
		t.Miss = FellBehind
	default:
		t.Passed = true
		return t
	}
	const firstStep = 0 // a late start counts towards its latency
	t.JudgeLimited = t.Miss == NotSent || t.startDelay > l.StepLimit(firstStep)/2 || slices.ContainsFunc(e.Load.Workers, traffic.JudgeLimited)
	return t
}

func (l Limits) worst(steps []traffic.Step, byErrors bool) traffic.Step {
	if len(steps) == 0 {
		return traffic.Step{}
	}
	shareOfLimit := func(s traffic.Step) float64 {
		const rare = 5 // the p99 of a step that under a fifth of buyers call is noisy, so it counts only if it misses
		if s.Requests*rare < steps[0].Requests && s.P99 <= l.P99(s.Name) {
			return 0
		}
		return float64(s.P99) / float64(l.P99(s.Name))
	}
	return slices.MaxFunc(steps, func(a, b traffic.Step) int {
		if byErrors && a.ErrorCount() != b.ErrorCount() {
			return cmp.Compare(a.ErrorCount(), b.ErrorCount())
		}
		return cmp.Compare(shareOfLimit(a), shareOfLimit(b))
	})
}

func (t Trial) serverMissed() bool { return !t.Passed && !t.JudgeLimited }

func (t Trial) overloaded() bool { return t.Throughput*resolution < float64(t.Rate) }

// keptUpFor returns how long the server kept up with the trial.
func (t Trial) keptUpFor() time.Duration {
	if t.Passed || t.OverloadedAt == nil {
		return min(t.Length, t.Took)
	}
	return *t.OverloadedAt
}

// overloadThroughput returns the buyers a second that the server served after it stopped keeping
// up, or zero if that time was too short to measure.
func (t Trial) overloadThroughput() float64 {
	rest := t.Took - t.keptUpFor()
	switch {
	case t.Limiter != nil:
		return t.Limiter.Sustained
	case t.OverloadedAt == nil || rest < shortLength/2:
		return 0
	}
	return (t.Throughput*t.Took.Seconds() - float64(t.Rate)*t.keptUpFor().Seconds()) / rest.Seconds()
}
