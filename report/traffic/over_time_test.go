package traffic

import (
	"math"
	"slices"
	"testing"
	"time"

	"flashjudge/history"
)

func TestPhasesInterleaveAndLeaveGaps(t *testing.T) {
	const s, slot = time.Second, 25 * time.Millisecond
	o := MeasureOverTime([]history.Op{
		{Start: 20 * s, Phase: history.Races}, {Start: -s, Phase: history.Checks}, {Start: 5 * s, Phase: history.Races},
		{Start: 8 * s, Phase: history.Races}, {Start: 9 * s, Phase: history.AuditPhase}, {Start: 9 * s, Phase: history.AuditPhase},
		{Start: 9 * s, Phase: history.Checks},
	})
	want := []Span{{history.Checks, 0, slot}, {history.Races, 5 * s, 8*s + slot}, {history.AuditPhase, 9 * s, 9*s + slot}, {history.Races, 20 * s, 20*s + slot}}
	if !slices.Equal(o.Phases, want) {
		t.Errorf("got %v, want %v", o.Phases, want)
	}
	if o.Requests[90] != 30 || o.Requests[91] != 0 || !math.IsNaN(o.P99[91]) {
		t.Errorf("%v requests/s at 9 s, and then %v with a p99 of %v", o.Requests[90], o.Requests[91], o.P99[91])
	}
}

func TestProbesRefusalsAndUnsentRequestsAreNotErrorsOverTime(t *testing.T) {
	o := MeasureOverTime([]history.Op{
		{}, {Reason: history.Timeout}, {Reason: history.SoldOut}, {Reason: history.BadStatus, Probe: history.OddBody}, {Reason: history.JudgeLimit},
	})
	if requests, errors := o.Requests[0]*o.Interval.Seconds(), o.Errors[0]*o.Interval.Seconds(); requests != 4 || errors != 1 {
		t.Errorf("%v requests and %v errors, want 4 and 1", requests, errors)
	}
}

func TestPercentilesOverTimeAreWithinTwoPercent(t *testing.T) {
	for unit := time.Microsecond; unit < 30*time.Second; unit = unit*9/8 + time.Microsecond {
		var ops []history.Op
		for end := unit; end <= 100*unit; end += unit {
			ops = append(ops, history.Op{End: end})
		}
		o := MeasureOverTime(ops)
		if math.Abs(o.P50[0]/Milliseconds(50*unit)-1) > 0.02 || math.Abs(o.P99[0]/Milliseconds(99*unit)-1) > 0.02 {
			t.Fatalf("for 1 to 100 times %v, p50 is %v ms and p99 %v ms", unit, o.P50[0], o.P99[0])
		}
	}
}
