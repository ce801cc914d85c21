package checker

import (
	"time"

	"flashjudge/history"
)

// Verdict says whether the server was correct. Speed has no part in it.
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
	// Notes are remarks for the reader that do not bear on the verdict.
	Notes []string
	// Rules are the ones that apply to this scenario.
	Rules []*Rule
	// Coverage has an entry for each of those.
	Coverage []Coverage
	// Broken has, for each of the history's checks and races, the rules that it showed to be broken.
	Broken [][]*Rule
	// Quoted says, for each of the history's checks and races, whether a finding's details show it.
	Quoted []bool

	// Buyers counts those who started in the rush, except any whom the judge's own limits stopped.
	// Right counts those of them who got the right outcome.
	Buyers, Right int
	// Busy counts those others whom a rate limit turned away, in a reply that the API file describes.
	Busy int
	// Confirmed has a time for each order of the rush that the audit confirmed: when it was
	// acknowledged, counted from the start of the run. It is sorted.
	Confirmed []time.Duration
	// Sold has the units sold of each item that sold any, by id. Orders that may have ended do not count.
	Sold map[int32]int64
	// SoldOut is how long the rush took to sell all that it was offered, or zero if it did not.
	SoldOut time.Duration
	// Units follows the items of the rush, if their orders can be paid, cancelled or expire. Otherwise it is empty.
	Units UnitsOverTime
}

// UnitsOverTime has counts of units at even steps from the start of the rush. Held are in unpaid orders.
type UnitsOverTime struct {
	Step             time.Duration
	Held, Paid, Free []int64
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
	// Replay holds shell commands that repeat the evidence, if it needs no concurrency.
	Replay []string
	// Items are the ids of the items concerned, up to a hundred.
	Items []int32
}

// Advice is the likely cause of a finding, and how to fix it.
type Advice struct{ Cause, Fix string }

// Event is a request put into words.
type Event struct {
	Op      history.Op
	Request string // as in "POST /orders {cart 1}"
	Reply   string // as in "403 OUT_OF_STOCK"
}
