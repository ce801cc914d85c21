// Package checkertest makes histories for the checker's tests from short scripts. It takes the names
// of steps and refusals from the API that it is given.
package checkertest

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"flashjudge/checker"
	"flashjudge/dataset"
	"flashjudge/history"
)

// The settings of every history made here.
const (
	Hold   = time.Second
	Settle = 500 * time.Millisecond
	// Price is that of every item.
	Price = 10
)

// Run is a history being built.
type Run struct {
	*history.History
	// Phase is that of the next request, and Now is when the last one ended.
	Phase history.Phase
	Now   time.Duration
	last  history.Op
}

// New starts a history in the rush.
func New(api *history.API, catalog dataset.Catalog) *Run {
	return &Run{Phase: history.Rush, History: &history.History{API: api, Data: history.Data{Users: 8, Catalog: catalog},
		Settings: history.Settings{Targets: []string{"http://node"}, Hold: Hold, Settle: Settle}}}
}

// Play adds a script, whose lines end in a newline or a semicolon. It panics on a bad one.
//
// A request is a user, a step with its purchase's number, its numbers, and any words for its probe,
// outcome and id. It takes 10 ms and follows the one before; after "&" it overlaps it.
//
//	2 add#1 7 3                  user 2 adds 3 of item 7 to cart 1
//	2 order#1 =A                 and is given the order id A
//	& 2 order#1 timeout          a failure, or a refusal's code
//	3 order#1 foreign:2          a probe: also forged, missing, odd, malformed, peek
//	2 orders 2:A:7x3             the user's own list
//	2 browse 7 5                 a read of item 7, which shows the stock or state 5
//
// The other lines are:
//
//	checks, rush, races, exploration    the phase from here on
//	list 2:A:7x3,8 3:B:8:99             an audit; an order is user:id:items, then a total or a state
//	or 2:A:7                            another node's list in that audit
//	unread timeout                      an audit that got no list
//	failed                              the last request failed a functional check
//	message                             the last request's refusal had the wrong message
//	crash                               the node stopped for good
//	wait 2s, skew 5ms, interrupted, partial, strict, waive RULE
func (r *Run) Play(script string) *Run {
	for line := range strings.FieldsFuncSeq(script, func(c rune) bool { return c == '\n' || c == ';' }) {
		if words := strings.Fields(line); len(words) > 0 && !r.set(words[0], words[1:]) {
			r.request(words)
		}
	}
	return r
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func number(text string) int32 { return int32(must(strconv.ParseInt(text, 10, 32))) }

func id(text string) uint64 { return must(strconv.ParseUint(text, 36, 64)) }

// named finds the value below count that has a name.
func named[T ~uint8](count T, name func(T) string, word string) (T, bool) {
	for value := range count {
		if name(value) == word {
			return value, true
		}
	}
	return 0, false
}

func (r *Run) set(word string, rest []string) bool {
	switch word {
	case "list":
		r.AddAudit()
		fallthrough
	case "or":
		r.AddList(orders(rest))
	case "unread":
		audit, read := r.AddAudit(), r.read()
		read.Reason = failures[rest[0]]
		audit.Unread = []history.Sample{{Op: read, Text: rest[0]}}
	case "failed":
		r.Checks = append(r.Checks, history.Check{Name: "a check", Phase: r.Phase, Status: history.CheckFailed, Op: new(r.last)})
	case "message":
		r.Checks = append(r.Checks, history.Check{Name: "messages", Phase: r.Phase, Status: history.CheckFailed, Op: new(r.last), MessageOnly: true})
	case "crash":
		probe := r.read()
		probe.Step, probe.Kind, probe.Reason = r.API.Step(history.Login), history.Login, history.NoConnection
		r.Crashes = append(r.Crashes, history.Crash{Probe: probe, Waited: time.Second})
	case "wait":
		r.Now += must(time.ParseDuration(rest[0]))
	case "skew":
		r.Rush.Workers = []history.Worker{{ClockError: must(time.ParseDuration(rest[0]))}}
	case "interrupted":
		r.Audits[len(r.Audits)-1].Interrupted = true
	case "partial":
		r.Partial = true
	case "strict":
		r.Settings.Strict = true
	case "waive":
		r.Settings.Waive = rest
	default:
		phase, ok := named(history.PhaseCount, history.Phase.String, word)
		if ok {
			r.Phase = phase
		}
		return ok
	}
	return true
}

// AddAudit waits for the settling time, and starts an audit with no lists.
func (r *Run) AddAudit() *history.Audit {
	r.Now += Settle
	r.Audits = append(r.Audits, history.Audit{After: max(r.Phase, history.Races)})
	return &r.Audits[len(r.Audits)-1]
}

func (r *Run) read() history.Op {
	return history.Op{User: dataset.AdminID, Step: r.API.Step(history.ListAll), Kind: history.ListAll, Phase: max(r.Phase, history.AuditPhase), Start: r.Now, End: r.Now}
}

// AddList adds one node's list to the last audit.
func (r *Run) AddList(orders []history.ListedOrder) {
	audit := &r.Audits[len(r.Audits)-1]
	audit.Lists = append(audit.Lists, history.OrderList{Reads: []history.Op{r.read()}, Orders: orders})
}

// Priced returns an order with the right total.
func Priced(user int32, id uint64, items []history.OrderLine) history.ListedOrder {
	o := history.ListedOrder{User: user, ID: id, Lines: items}
	for _, item := range items {
		o.Total += Price * int64(item.Count)
	}
	return o
}

func orders(words []string) (all []history.ListedOrder) {
	for _, word := range words {
		parts := strings.Split(word, ":")
		var items []history.OrderLine
		for row := range strings.FieldsFuncSeq(parts[2], func(c rune) bool { return c == ',' }) {
			item, count, _ := strings.Cut(row, "x")
			items = append(items, history.OrderLine{Item: number(item), Count: number(cmp.Or(count, "1"))})
		}
		o := Priced(number(parts[0]), id(parts[1]), items)
		if len(parts) > 3 {
			o.State = map[string]history.OrderState{"paid": history.Paid, "cancelled": history.Cancelled}[parts[3]]
			if o.State == history.Placed {
				o.Total = int64(number(parts[3]))
			}
		}
		all = append(all, o)
	}
	return all
}

// Fired returns the names of the rules that fired, in the order of the findings.
func Fired(result *checker.Result) string {
	var names []string
	for _, f := range result.Findings {
		names = append(names, f.Rule.Name)
	}
	return strings.Join(names, " ")
}

// Explain writes out the findings with their evidence.
func Explain(result *checker.Result) string {
	var text strings.Builder
	for _, f := range result.Findings {
		fmt.Fprintln(&text, f.Rule.Name+":", strings.Join(append([]string{f.Summary}, f.Details...), " "))
		for _, e := range f.Evidence {
			fmt.Fprintf(&text, "  %d %s: %s\n", e.Op.User, e.Request, e.Reply)
		}
	}
	return text.String()
}

// Table runs cases, each a name, a script, and the rules that it must fire and no others.
func Table(t *testing.T, sale *checker.Sale, api *history.API, catalog dataset.Catalog, cases [][3]string) {
	t.Helper()
	for _, c := range cases {
		name, script, want := c[0], c[1], c[2]
		t.Run(name, func(t *testing.T) {
			if result := checker.CheckPartOfRun(New(api, catalog).Play(script).History, sale); Fired(result) != want {
				t.Errorf("want %q, got %q\n%s", want, Fired(result), Explain(result))
			}
		})
	}
}
