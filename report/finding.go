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
	ItemIDs  []string         `json:"item_ids,omitempty"` // the shop's own ids of Items, with an API file
	Cause    string           `json:"cause"`
	Fix      string           `json:"cure"`

	impact checker.Impact
}

// addFindings merges the findings of another run into a list, and sorts it worst first, as the
// checker does. A rule has one finding, with the evidence of the first run that broke it.
func addFindings(all, more []Finding, run string) []Finding {
	for _, f := range more {
		if i := indexOfRule(all, f.Rule); i >= 0 {
			all[i].Count += f.Count
			all[i].Run += when(run != "", ", "+run)
		} else {
			f.Run = run
			all = append(all, f)
		}
	}
	slices.SortStableFunc(all, func(a, b Finding) int {
		return cmp.Compare(checker.Weight(b.Severity, b.impact), checker.Weight(a.Severity, a.impact))
	})
	return all
}

func indexOfRule(findings []Finding, rule string) int {
	return slices.IndexFunc(findings, func(f Finding) bool { return f.Rule == rule })
}

// Event is a request: who sent it, where and when, and how it ended. Times count from the start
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
			Strict:  h.Settings.Strict && f.Severity == checker.Violation && f.Rule.Severity == checker.Warning,
			Details: f.Details, Replay: f.Replay, Items: f.Items, Cause: f.Cause, Fix: f.Fix, impact: f.Rule.Impact,
		}
		if h.Shop != nil {
			finding.ItemIDs = each(f.Items, func(item int32) string { return itemName(h, item) })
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
	return history.NodeName(int(op.Node))
}

// title names the rule and says how it affects the verdict.
func (f Finding) title() string {
	return strings.Join(nonEmpty(fmt.Sprintf("%s: %s", f.Severity, f.Rule), when(f.Waived, "waived"), when(f.Strict && !f.Waived, "by --strict"),
		when(f.Count > 1, number(f.Count)+" times"), when(f.Run != "", "in "+f.Run)), ", ")
}

var severityTones = map[checker.Severity]Tone{checker.Warning: Warn, checker.Violation: Bad}

func (f Finding) section() Section { return Section{f.title(), severityTones[f.Severity], f.blocks()} }

func (f Finding) blocks() []Block {
	blocks := []Block{{Text: f.Summary}}
	if len(f.Details) > 0 {
		blocks = append(blocks, Block{Code: f.Details})
	}
	if len(f.Evidence) > 0 {
		blocks = append(blocks, Block{Table: eventTable(f.Evidence)})
	}
	if len(f.Evidence) > 1 {
		blocks = append(blocks, Block{Label: "Timeline", Picture: timeline(f.Evidence), Wide: true,
			Text: "Requests whose bars overlap were in flight together. Each such group has its own time scale."})
	}
	if len(f.Replay) > 0 {
		blocks = append(blocks, Block{Label: "Replay", Code: f.Replay})
	}
	return append(blocks, Block{Label: "Usual cause", Text: f.Cause}, Block{Label: "Fix", Text: f.Fix})
}

func eventTable(events []Event) *Table {
	t := NewTable("phase", ">sent at", ">took", ">user", "node", "request", "reply")
	for _, e := range events {
		t.Add(e.Phase, fmt.Sprintf("%.6f s", e.Start.Seconds()), duration(e.End-e.Start), fmt.Sprint(e.User),
			e.Node, e.Request, e.Reply)
	}
	return t
}
