// Package history is the record of a run: everything that the checker and the reports need, and
// no password or token.
package history

import (
	"fmt"
	"slices"
	"time"

	"flashjudge/internal/dataset"
)

// History is one run. The large parts are stored in binary and the rest as JSON.
type History struct {
	Version  string    `json:"version"` // of the judge
	Began    time.Time `json:"began"`
	Settings Settings  `json:"settings"`
	Data     Data      `json:"data"`

	// Ops holds every request. They are in no order of time.
	Ops       []Op       `json:"-"`
	Samples   []Sample   `json:"samples,omitempty"`
	Views     []View     `json:"-"`
	Sightings []Sighting `json:"-"`
	Checks    []Check    `json:"checks,omitempty"`
	Audits    []Audit    `json:"audits,omitempty"`

	Rush Load `json:"rush"`
	// Withheld is how many seats were kept out of the rush, for the other phases.
	Withheld int `json:"withheld,omitempty"`
	// Doubts say why the run cannot pass: it was interrupted, or a worker was lost.
	Doubts []string `json:"doubts,omitempty"`
	// Partial says that requests were sent which Ops lacks, so no rule may argue from their absence.
	Partial bool `json:"partial,omitempty"`
	// Notes are remarks for the reader that do not bear on the verdict.
	Notes []string `json:"notes,omitempty"`
	// Processes are the servers that the judge started itself.
	Processes []Process `json:"processes,omitempty"`
}

// Settings are the choices that shaped a run.
type Settings struct {
	Scenario         string        `json:"scenario"`
	Name             string        `json:"name,omitempty"`
	Seed             uint64        `json:"seed"`
	Targets          []string      `json:"targets"`
	Concurrency      int           `json:"concurrency"`
	Timeout          time.Duration `json:"timeout_ns"`
	Settle           time.Duration `json:"settle_ns"`
	Hold             time.Duration `json:"hold_ns,omitempty"`
	Pace             string        `json:"pace,omitempty"` // empty for the contest's rush
	Duration         time.Duration `json:"duration_ns,omitempty"`
	ReuseConnections bool          `json:"reuse_connections"`
	KeepGoing        bool          `json:"keep_going"`
	Strict           bool          `json:"strict"`
	Waive            []string      `json:"waive,omitempty"`
}

// Data is the dataset without its users.
type Data struct {
	Hash  string `json:"hash"`
	Users int    `json:"users"`
	dataset.Goods
}

// Load describes the rush. It is zero if the run ended before it.
type Load struct {
	Start time.Duration `json:"start_ns"`
	End   time.Duration `json:"end_ns"`
	// Missed counts the buyers of a paced run who were due but could not start.
	Missed int `json:"missed,omitempty"`
	// Queued counts those who started late because every lane was taken.
	Queued int `json:"queued,omitempty"`
	// Stalled says that the rush was given up, as the server had stopped serving.
	Stalled bool     `json:"stalled,omitempty"`
	Workers []Worker `json:"workers,omitempty"` // a local run has one
}

// Extend adds a later or simultaneous load. Workers of the same name become one.
func (l *Load) Extend(more Load) {
	if len(l.Workers) == 0 {
		l.Start = more.Start
	}
	l.Start, l.End = min(l.Start, more.Start), max(l.End, more.End)
	l.Missed, l.Queued, l.Stalled = l.Missed+more.Missed, l.Queued+more.Queued, l.Stalled || more.Stalled
	for _, w := range more.Workers {
		i := slices.IndexFunc(l.Workers, func(known Worker) bool { return known.Name == w.Name && !w.Lost })
		if i < 0 {
			l.Workers = append(l.Workers, w)
			continue
		}
		known := &l.Workers[i]
		known.Buyers, known.Requests, known.CPU = known.Buyers+w.Buyers, known.Requests+w.Requests, known.CPU+w.CPU
		known.Busy, known.ClockError = max(known.Busy, w.Busy), max(known.ClockError, w.ClockError)
	}
}

// Worker is one load generator's share of the rush.
type Worker struct {
	Name     string        `json:"name"`
	Buyers   int           `json:"buyers"`
	Requests int           `json:"requests"`
	CPU      time.Duration `json:"cpu_ns"`
	Busy     float64       `json:"busy"` // the share of the rush that its loops were not waiting
	// ClockError bounds how far its times, as stored, may be from the coordinator's clock.
	ClockError time.Duration `json:"clock_error_ns,omitempty"`
	// Lost workers handed in no history. Nothing is known of users FirstUser to LastUser.
	Lost      bool  `json:"lost,omitempty"`
	FirstUser int32 `json:"first_user"`
	LastUser  int32 `json:"last_user"`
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

// Sample is the text of a failed request. A few are kept for each step and kind of failure.
type Sample struct {
	Op   Op     `json:"op"`
	Text string `json:"text"`
}

// TextOf returns the text kept of a failed request, or of one like it, or else its bare outcome.
func (h *History) TextOf(op *Op) string {
	if op.Refusal != 0 {
		return fmt.Sprintf("%d %s", op.Status, op.Refusal.Code())
	}
	text := op.Failure.String()
	for _, s := range h.Samples {
		if s.Op == *op {
			return s.Text
		}
		if s.Op.Step == op.Step && s.Op.Failure == op.Failure && s.Op.Status == op.Status {
			text = s.Text
		}
	}
	return text
}

// Order is an order as a server lists it.
type Order struct {
	ID    uint64 // hashed as Op.ID is
	User  int32  // zero if the list does not say
	Total int64
	Items []Item
}

// Item is a row of an order: a food and its count, or a seat with a count of 1.
type Item struct{ ID, Count int32 }

// View is the orders that one reply showed to a buyer.
type View struct {
	Op     Op
	Orders []Order
}

// Sighting is something that a reply said of one item: a food's stock, or a seat's state.
type Sighting struct {
	Op          Op
	Item, Value int32
}

// Check is the result of a functional check, or of a kind of race.
type Check struct {
	Name   string `json:"name"`
	Phase  Phase  `json:"phase"`
	Status Status `json:"status"`
	// Detail says what was covered, or why nothing was.
	Detail string `json:"detail,omitempty"`
	// A failed check has the request that failed it.
	Op       *Op    `json:"op,omitempty"`
	Request  string `json:"request,omitempty"`
	Expected string `json:"expected,omitempty"`
	Actual   string `json:"actual,omitempty"`
}

// Status is how a check ended.
type Status string

// The ends of a check. A race that ran is Passed: only the checker can tell what it showed.
const (
	Passed     Status = "passed"
	Failed     Status = "failed"
	Skipped    Status = "skipped"    // the data left no room for it
	Unanswered Status = "unanswered" // a kind of race whose every try ended unknown
)

// Audit is the last reading of the administrator's list on every node.
type Audit struct {
	// After is the last phase whose orders the lists must hold.
	After Phase `json:"after"`
	// Hasty says that an interruption kept the lists from settling, so what they lack proves nothing.
	Hasty bool `json:"hasty,omitempty"`
	// Lists has one entry for each different list that nodes gave.
	Lists []List `json:"lists,omitempty"`
	// Unread has the last try on each node that never gave a list.
	Unread []Sample `json:"unread,omitempty"`
}

// List is the administrator's list as some nodes gave it.
type List struct {
	Reads  []Op    `json:"reads"` // one for each of those nodes
	Orders []Order `json:"-"`
}
