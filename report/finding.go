package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"flashjudge/checker"
	"flashjudge/history"
)

// Finding is one rule that fired. Its texts may quote the judged server.
type Finding struct {
	Rule     string           `json:"rule"`
	Severity checker.Severity `json:"severity"`
	Count    int              `json:"count"`
	Summary  string           `json:"summary"`
	Waived   bool             `json:"waived,omitempty"`
	Strict   bool             `json:"strict,omitempty"` // a warning that --strict made a violation
	Run      string           `json:"run,omitempty"`    // which of several runs it is from
	Details  []string         `json:"details,omitempty"`
	Evidence []Event          `json:"evidence,omitempty"`
	Replay   []string         `json:"replay,omitempty"`
	Items    []int32          `json:"items,omitempty"`
	Cause    string           `json:"cause"`
	Cure     string           `json:"cure"`

	impact checker.Impact
}

// sortFindings puts the worst first, as the checker does for one run.
func sortFindings(findings []Finding) {
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Compare(checker.Weight(b.Severity, b.impact), checker.Weight(a.Severity, a.impact))
	})
}

// Event is a request: who sent it, where and when, and what came of it. Times count from the start
// of the run.
type Event struct {
	User    int32         `json:"user"`
	Node    string        `json:"node"`
	Phase   string        `json:"phase"`
	Start   time.Duration `json:"start_ns"`
	End     time.Duration `json:"end_ns"`
	Request string        `json:"request"`
	Reply   string        `json:"reply"`

	outcome history.Outcome
}

func findingsOf(h *history.History, result *checker.Result) []Finding {
	findings := []Finding{}
	for _, f := range result.Findings {
		finding := Finding{
			Rule: f.Rule.Name, Severity: f.Severity, Count: f.Count, Summary: f.Summary, Waived: f.Waived,
			Strict:  f.Severity == checker.Violation && f.Rule.Severity == checker.Warning,
			Details: f.Details, Replay: f.Replay, Items: f.Items, Cause: f.Cause, Cure: f.Cure, impact: f.Rule.Impact,
		}
		for _, e := range f.Evidence {
			finding.Evidence = append(finding.Evidence, eventOf(h, &e.Op, e.Request, e.Reply))
		}
		findings = append(findings, finding)
	}
	return findings
}

// samplesOf returns the kept examples of the errors that the step table counts.
func samplesOf(h *history.History) []Event {
	var events []Event
	for _, s := range h.Samples {
		if s.Op.Phase == history.Rush && !s.Op.Answered() {
			kind := s.Op.Reason.String() + ": "
			events = append(events, eventOf(h, &s.Op, h.API.Endpoint(s.Op.Step).Name, kind+strings.TrimPrefix(s.Text, kind)))
		}
	}
	return events
}

func eventOf(h *history.History, op *history.Op, request, reply string) Event {
	return Event{op.User, targetOf(h, op), op.Phase.String(), op.Start, op.End, request, reply, op.Outcome()}
}

func targetOf(h *history.History, op *history.Op) string {
	if int(op.Node) < len(h.Settings.Targets) {
		return h.Settings.Targets[op.Node]
	}
	return fmt.Sprint("node ", int(op.Node)+1)
}

// title names the rule and says how it bears on the verdict.
func (f Finding) title() string {
	title := fmt.Sprintf("%s: %s", f.Severity, f.Rule)
	switch {
	case f.Waived:
		title += ", waived"
	case f.Strict:
		title += ", by --strict"
	}
	if f.Count > 1 {
		title += ", " + count(f.Count) + " times"
	}
	if f.Run != "" {
		title += ", in " + f.Run
	}
	return title
}

// blocks puts the finding into words.
func (f Finding) blocks() []Block {
	blocks := []Block{{Text: f.Summary}}
	if len(f.Details) > 0 {
		blocks = append(blocks, Block{Code: f.Details})
	}
	if len(f.Evidence) > 0 {
		blocks = append(blocks, Block{Table: eventTable(f.Evidence)})
		blocks = append(blocks, f.timeline()...)
	}
	if len(f.Replay) > 0 {
		blocks = append(blocks, Block{Label: "Replay", Code: f.Replay})
	}
	return append(blocks, Block{Label: "Usual cause", Text: f.Cause}, Block{Label: "Cure", Text: f.Cure})
}

func eventTable(events []Event) *Table {
	t := NewTable("phase", ">sent at", ">took", ">user", "node", "request", "reply")
	for _, e := range events {
		t.Add(e.Phase, fmt.Sprintf("%.6f s", e.Start.Seconds()), span(e.End-e.Start), fmt.Sprint(e.User),
			e.Node, e.Request, e.Reply)
	}
	return t
}
