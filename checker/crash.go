package checker

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	"flashjudge/history"
)

// The evidence of a crash shows at most this many of the last requests.
const shownAnswered, shownUnanswered = 3, 6

func (a *Analysis) proveCrash(crash *history.Crash) Proof {
	answered, unanswered := a.lastRequests(crash)
	phase := crash.Probe.Phase
	if len(unanswered) > 0 {
		phase = unanswered[0].Phase
	}
	proof := Proof{
		Summary: fmt.Sprintf("The node at %s stopped answering in the %s, and did not come back.", a.Settings.Targets[crash.Probe.Node], phase),
		Ops:     slices.Concat(answered, unanswered[:min(len(unanswered), shownUnanswered)]),
	}
	// Count the requests that were sent before the first of them had failed.
	switch inFlight := sort.Search(len(unanswered), func(i int) bool { return unanswered[i].Start > unanswered[0].End }); {
	case inFlight == 1:
		proof.Details = []string{"The first request that it left unanswered: " + a.Describe(unanswered[0])}
	case inFlight > 1:
		proof.Details = []string{fmt.Sprintf("%d requests were in flight when it stopped.", inFlight)}
	}
	for _, p := range a.Processes {
		if p.Exit != "" && p.Name == history.NodeName(int(crash.Probe.Node)) {
			proof.Details = append(proof.Details, "Its process "+p.Exit+". The end of its log:")
			proof.Details = append(proof.Details, p.LastLines...)
			return proof
		}
	}
	proof.Details = append(proof.Details, fmt.Sprintf("After that, the judge tried to log in there for %v. The last attempt: %s",
		crash.Waited.Round(time.Second), a.API.OutcomeText(&crash.Probe)))
	return proof
}

// lastRequests returns the last few requests that a node answered, and those that reached it but
// were still unanswered then. Both are in order of time.
func (a *Analysis) lastRequests(crash *history.Crash) (answered, unanswered []*history.Op) {
	for i := range a.recorded.Ops {
		op := &a.recorded.Ops[i]
		switch {
		case op.Node != crash.Probe.Node || op.Reason.Unsent():
		case op.ShowsNodeIsUp():
			answered = append(answered, op)
		case op.Probe != history.Unchecked: // not the judge's own attempts to reconnect
			unanswered = append(unanswered, op)
		}
	}
	slices.SortFunc(answered, func(x, y *history.Op) int { return cmp.Compare(x.End, y.End) })
	answered = answered[max(0, len(answered)-shownAnswered):]
	if len(answered) > 0 {
		// Replies are read in no set order, so a request that failed just before the last one counts too.
		upUntil := answered[len(answered)-1].Start
		unanswered = slices.DeleteFunc(unanswered, func(op *history.Op) bool { return op.End < upUntil })
	}
	slices.SortFunc(unanswered, byStart)
	return answered, unanswered
}
