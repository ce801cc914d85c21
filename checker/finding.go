package checker

import (
	"time"

	"flashjudge/history"
)

// Verdict is about correctness alone.
type Verdict string

// The verdicts.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Inconclusive Verdict = "inconclusive"
)

// Result is all that the checker concludes from a history.
type Result struct {
	Verdict  Verdict
	Findings []Finding // violations first, and then by impact
	// Doubts say why the run could not pass even with no finding.
	Doubts []string
	// Rules are the ones that apply to this kind of sale.
	Rules []*Rule
	// Coverage has an entry for each of those.
	Coverage []Coverage
	// Broken has, for each of the history's checks and races, the rules that it showed to be broken.
	Broken [][]*Rule
	// Quoted says, for each of the history's checks and races, whether a finding's details show it.
	Quoted []bool

	// Buyers started in the rush, less any whom the judge's own limits stopped. Right of them got
	// the right outcome.
	Buyers, Right int
	// Confirmed has, in order, when each order of the rush that the audit confirmed was
	// acknowledged, counted from the start of the run.
	Confirmed []time.Duration
	// Sold has the units sold of each food or seat that sold any, by id.
	Sold map[int32]int64
	// SoldOut is how long the rush took to sell all that it was offered, or zero if it did not.
	SoldOut time.Duration
}

// Finding is one rule that fired. Its texts may quote the judged server.
type Finding struct {
	Rule *Rule
	// Severity is the rule's, after --strict and --waive.
	Severity Severity
	Waived   bool
	Count    int
	Summary  string
	// Advice is the rule's, unless the evidence points at another cause.
	Advice
	// Details are further lines, such as a failed check's request, expected and actual.
	Details []string
	// Evidence is the few requests that prove one instance, in order of time.
	Evidence []Event
	// Replay holds shell commands that repeat the evidence, where it is a sequence.
	Replay []string
	// Items are the foods or seats concerned; at most a hundred.
	Items []int32
}

// Advice is the likely cause of a finding, and how to fix it.
type Advice struct{ Cause, Cure string }

// Event is a request put into words.
type Event struct {
	Op      history.Op
	Request string // as in "POST /orders, cart 1"
	Reply   string // as in "403 FOOD_OUT_OF_STOCK"
}
