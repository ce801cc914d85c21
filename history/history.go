// Package history is the record of a run: everything that the checker and the reports need, and
// no password or token.
package history

import (
	"fmt"
	"time"

	"flashjudge/dataset"
)

// History is one run. The large parts are stored in binary and the rest as JSON.
type History struct {
	Version  string    `json:"version"` // of the judge
	Began    time.Time `json:"began"`
	Settings Settings  `json:"settings"`
	API      *API      `json:"api"`
	Data     Data      `json:"data"`

	// Ops holds every request. They are in no order of time.
	Ops        []Op        `json:"-"`
	Samples    []Sample    `json:"samples,omitempty"`
	OrderReads []OrderRead `json:"-"`
	ItemReads  []ItemRead  `json:"-"`
	Checks     []Check     `json:"checks,omitempty"`
	Audits     []Audit     `json:"audits,omitempty"`
	Crashes    []Crash     `json:"crashes,omitempty"`

	// Shop is set if an API file describes the server.
	Shop *Shop `json:"shop,omitempty"`

	Rush Load `json:"rush"`
	// HeldBack is how many items were kept out of the rush, for the other phases.
	HeldBack int `json:"withheld,omitempty"`
	// Bursts are those that the races sent for the last units of counted items.
	Bursts []Burst `json:"bursts,omitempty"`
	// MayBeGone has, by item, the units that a used server may have sold or lost before the run, beyond
	// those that Data leaves out.
	MayBeGone map[int32]int32 `json:"may_be_gone,omitempty"`
	// Doubts say why the run cannot pass: it was interrupted, or a worker was lost.
	Doubts []string `json:"doubts,omitempty"`
	// Partial says that requests were sent which Ops lacks, so no rule may argue from their absence.
	Partial bool `json:"partial,omitempty"`
	// Notes are remarks for the reader that do not bear on the verdict.
	Notes []string `json:"notes,omitempty"`
	// Processes are the servers that the judge started itself.
	Processes []Process `json:"processes,omitempty"`
}

// Data is the dataset without its users.
type Data struct {
	Hash  string `json:"hash"`
	Users int    `json:"users"`
	dataset.Catalog
}

// Process is a server that the judge started.
type Process struct {
	Name    string        `json:"name"`
	Role    string        `json:"role"` // "node", "redis" or "mysql"
	RushCPU time.Duration `json:"rush_cpu_ns"`
	// Exit says how it ended, if it did so during the run; LastLines are then the end of its log.
	Exit      string   `json:"exit,omitempty"`
	LastLines []string `json:"last_lines,omitempty"`
}

// NodeName returns the name of a node's process. Nodes are indexed from 0 and named from 1.
func NodeName(node int) string { return fmt.Sprintf("node %d", node+1) }

// Crash is a node that stopped answering and did not come back.
type Crash struct {
	// Probe is the judge's last try to log in there, after trying for as long as Waited.
	Probe  Op            `json:"probe"`
	Waited time.Duration `json:"waited_ns"`
}

// Sample is the text of a failed request. A few are kept for each step and kind of failure.
type Sample struct {
	Op   Op     `json:"op"`
	Text string `json:"text"`
}

// TextOf returns the text kept of a failed request, or of one like it, or else its bare outcome.
func (h *History) TextOf(op *Op) string {
	if op.Refused() {
		return h.API.OutcomeText(op)
	}
	text := op.Reason.String()
	for _, s := range h.Samples {
		if s.Op == *op {
			return s.Text
		}
		if s.Op.Step == op.Step && s.Op.Reason == op.Reason && s.Op.Status == op.Status {
			text = s.Text
		}
	}
	return text
}

// ListedOrder is an order as a server lists it.
type ListedOrder struct {
	ID    uint64 // hashed as Op.ID is
	User  int32  // zero if the list does not say
	State OrderState
	Total int64
	Lines []OrderLine
}

// OrderState is the state that a list gives an order.
type OrderState uint8

// The states of an order. A list that has no states shows every order as Placed.
const (
	Placed OrderState = iota
	Paid
	Cancelled
)

// OrderLine is a row of an order.
type OrderLine struct{ Item, Count int32 }

// OrderRead is some of the orders that one reply showed to a buyer, in a list or anywhere else.
type OrderRead struct {
	Op     Op
	Orders []ListedOrder
}

// ItemRead is what one reply showed of one item. Value is its stock or its state, depending on the API.
type ItemRead struct {
	Op          Op
	Item, Value int32
}

// Check is the result of a functional check, or of a kind of race.
type Check struct {
	Name   string      `json:"name"`
	Phase  Phase       `json:"phase"`
	Status CheckStatus `json:"status"`
	// Detail says what was covered, or why nothing was.
	Detail string `json:"detail,omitempty"`
	// A failed check has the request that failed it.
	Op       *Op    `json:"op,omitempty"`
	Request  string `json:"request,omitempty"`
	Expected string `json:"expected,omitempty"`
	Actual   string `json:"actual,omitempty"`
	// MessageOnly says that the check failed only for the wording of a refusal's message.
	MessageOnly bool `json:"message_only,omitempty"`
	// Repeated says that it failed in the same way each time that it was run again, with no other load.
	Repeated bool `json:"repeated,omitempty"`
	// Race says that this is a kind of race.
	Race bool `json:"race,omitempty"`
	// Rounds is how many rounds of a race were answered.
	Rounds int `json:"rounds,omitempty"`
	// Its requests were sent from Start until End.
	Start time.Duration `json:"start_ns,omitempty"`
	End   time.Duration `json:"end_ns,omitempty"`
}

// CheckStatus is how a check ended.
type CheckStatus string

// The ends of a check. A race that ran is Passed: only the checker can tell what it showed.
const (
	CheckPassed     CheckStatus = "passed"
	CheckFailed     CheckStatus = "failed"
	CheckSkipped    CheckStatus = "skipped"    // the data or the time limit left no room for it
	CheckUnanswered CheckStatus = "unanswered" // a kind of race whose every try ended unknown
)

// Audit is the last reading of the administrator's list on every node.
type Audit struct {
	// After is the last phase whose orders the lists must hold.
	After Phase `json:"after"`
	// Interrupted says that an interruption kept the lists from settling, so what they lack proves nothing.
	Interrupted bool `json:"hasty,omitempty"`
	// Lists has one entry for each different list that nodes gave.
	Lists []OrderList `json:"lists,omitempty"`
	// Unread has the last try on each node that never gave a list.
	Unread []Sample `json:"unread,omitempty"`
}

// OrderList is the administrator's list as some nodes gave it.
type OrderList struct {
	Reads  []Op          `json:"reads"` // one for each of those nodes
	Orders []ListedOrder `json:"-"`
}
