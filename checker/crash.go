package checker

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"flashjudge/history"
)

// The evidence of a crash shows so many of the last requests.
const shownAnswered, shownUnanswered = 3, 6

// crashes fires for each node that stopped for good.
func (c *Case) crashes() {
	for i := range c.Crashes {
		crash := &c.Crashes[i]
		c.Fire(Crash, i, func() Proof { return c.proveCrash(crash) })
	}
}

func (c *Case) proveCrash(crash *history.Crash) Proof {
	answered, unanswered := c.lastRequests(crash)
	phase := crash.Probe.Phase
	if len(unanswered) > 0 {
		phase = unanswered[0].Phase
	}
	proof := Proof{
		Summary: fmt.Sprintf("The node at %s stopped answering in the %s, and did not come back.", c.Settings.Targets[crash.Probe.Node], phase),
		Ops:     slices.Concat(answered, unanswered[:min(len(unanswered), shownUnanswered)]),
	}
	switch inFlight := inFlightWithFirst(unanswered); {
	case inFlight == 1:
		proof.Details = []string{"The first request that it left unanswered: " + c.describe(unanswered[0])}
	case inFlight > 1:
		proof.Details = []string{fmt.Sprintf("%d requests were in flight when it stopped.", inFlight)}
	}
	for _, p := range c.Processes {
		if p.Exit != "" && p.Name == history.NodeName(int(crash.Probe.Node)) {
			proof.Details = append(proof.Details, "Its process "+p.Exit+". The end of its log:")
			proof.Details = append(proof.Details, p.LastLines...)
			return proof
		}
	}
	proof.Details = append(proof.Details, fmt.Sprintf("After that, the judge tried to log in there for %v. The last try: %s",
		crash.Waited.Round(time.Second), c.API.OutcomeText(&crash.Probe)))
	return proof
}

// lastRequests returns the last few requests that a node answered, and those that reached it but
// were still unanswered then. Both are in order of time.
func (c *Case) lastRequests(crash *history.Crash) (answered, unanswered []*history.Op) {
	for i := range c.Ops {
		op := &c.Ops[i]
		switch {
		case op.Node != crash.Probe.Node || op.Reason.Unsent():
		case op.ShowsNodeIsUp():
			answered = append(answered, op)
		case op.Probe != history.Unchecked: // not the judge's own tries to reach it again
			unanswered = append(unanswered, op)
		}
	}
	slices.SortFunc(answered, func(a, b *history.Op) int { return cmp.Compare(a.End, b.End) })
	answered = answered[max(0, len(answered)-shownAnswered):]
	if len(answered) > 0 {
		// Replies are read in no set order, so a request that failed just before the last one counts too.
		upUntil := answered[len(answered)-1].Start
		unanswered = slices.DeleteFunc(unanswered, func(op *history.Op) bool { return op.End < upUntil })
	}
	slices.SortFunc(unanswered, ByStart)
	return answered, unanswered
}

// inFlightWithFirst counts the requests that were sent before the first of them had failed, itself included.
func inFlightWithFirst(ops []*history.Op) (n int) {
	for n < len(ops) && ops[n].Start <= ops[0].End {
		n++
	}
	return n
}
