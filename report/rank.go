package report

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"flashjudge/checker"
)

// tieRange is how close two scores must be for accuracy to decide between them.
const tieRange = 10

// Entry is a run on the leaderboard.
type Entry struct {
	Rank         int             `json:"rank"`
	Name         string          `json:"name"`
	Verdict      checker.Verdict `json:"verdict"`
	Result       checker.Verdict `json:"result"`
	Score        int             `json:"score"`
	Accuracy     float64         `json:"accuracy"`
	Peak         int             `json:"peak"`
	Sustained    int             `json:"sustained"`
	JudgeLimited bool            `json:"judge_limited"`
	Strict       bool            `json:"strict"`
	Waived       []string        `json:"waived,omitempty"`
	Why          string          `json:"why,omitempty"` // why it did not pass
	Folder       string          `json:"folder"`

	conditions Conditions
}

// Leaderboard is entries in order of rank.
type Leaderboard []Entry

// Entry returns the run as an entry, named by its --name or else by its folder.
func (r *Report) Entry(folder string) Entry {
	name := folder
	if absolute, err := filepath.Abs(folder); err == nil { // so that "." has a name
		name = filepath.Base(absolute)
	}
	e := Entry{
		Name: cmp.Or(r.Settings.Name, name), Folder: folder, Verdict: r.Verdict, Result: r.Result(), Score: r.Score, Accuracy: r.Accuracy,
		Peak: r.Rush.Peak, Sustained: r.Rush.Sustained, JudgeLimited: r.Rush.JudgeLimited,
		Strict: r.Settings.Strict, Waived: r.Settings.Waive, conditions: r.Conditions(),
	}
	switch r.Verdict {
	case checker.Fail:
		e.Score = 0
		e.Why = rulesAt(r.Findings, checker.Violation)
	case checker.Inconclusive:
		e.Why = strings.Join(r.Doubts, "; ")
	case checker.Pass:
		e.Why = missedGates(r.Gates)
	}
	return e
}

func missedGates(gates []Gate) string {
	var missed []string
	for _, g := range gates {
		if !g.Passed {
			missed = append(missed, g.title())
		}
	}
	return when(missed != nil, "missed "+strings.Join(missed, ", "))
}

// Rank orders entries by the contest's rule, and refuses ones that are not comparable. A worse
// verdict ranks lower, whatever the score. Being within tieRange is not transitive, so Rank takes
// the best unranked entry and all within tieRange of it, orders that group by accuracy and then
// score, and repeats. Entries that are equal in both share a rank.
func Rank(entries []Entry) (Leaderboard, error) {
	for _, e := range entries {
		if differences := e.conditions.Differences(entries[0].conditions, "the other"); differences != "" {
			return nil, fmt.Errorf("%q is not comparable with %q: %s. Rank only runs made with the same settings",
				e.Folder, entries[0].Folder, differences)
		}
	}
	board := Leaderboard(slices.Clone(entries))
	slices.SortStableFunc(board, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(verdictRanks[a.Verdict], verdictRanks[b.Verdict]), cmp.Compare(b.Score, a.Score), cmp.Compare(a.Name, b.Name))
	})
	for rest := board; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Verdict == rest[0].Verdict && rest[0].Score-rest[n].Score <= tieRange {
			n++
		}
		slices.SortStableFunc(rest[:n], func(a, b Entry) int { return cmp.Compare(b.Accuracy, a.Accuracy) })
		rest = rest[n:]
	}
	for i := range board {
		board[i].Rank = i + 1
		if i > 0 && board[i].ties(board[i-1]) {
			board[i].Rank = board[i-1].Rank
		}
	}
	return board, nil
}

func (e Entry) ties(other Entry) bool {
	return e.Verdict == other.Verdict && e.Score == other.Score && e.Accuracy == other.Accuracy
}

func (e Entry) remarks() string {
	return strings.Join(nonEmpty(e.Why, when(e.JudgeLimited, "judge-limited"), when(e.Strict, "--strict")), "; ")
}

// Page lays the leaderboard out as a table.
func (l Leaderboard) Page() *Page {
	anyBelow := slices.ContainsFunc(l, func(e Entry) bool { return e.Peak < e.Sustained })
	t := NewTable(">rank", "entry", ">score", ">accuracy", ">"+rateLabel(anyBelow), ">sustained", "verdict", "remarks")
	p := &Page{Title: "Leaderboard", Lead: []Block{{Table: t}}}
	withName := map[string]int{}
	for _, e := range l {
		withName[e.Name]++
	}
	for _, e := range l {
		name := e.Name + when(withName[e.Name] > 1, " ("+e.Folder+")")
		tone := when(e.Result != checker.Pass, verdictTones[e.Result])
		t.addToned(tone, strconv.Itoa(e.Rank), name, number(e.Score), percent(e.Accuracy), number(e.Peak), number(e.Sustained),
			string(e.Verdict), e.remarks())
	}
	notes := []Block{{Text: fmt.Sprintf("Rates are orders a second. Accuracy decides between scores that are within %d of each other.", tieRange)}}
	if anyBelow {
		notes = append(notes, Block{Text: "A score leaves out the best window, so it can be below the sustained rate if that window held many of the orders."})
	}
	if slices.ContainsFunc(l, func(e Entry) bool { return e.JudgeLimited }) {
		notes = append(notes, warning("Judge-limited", "the judge was the bottleneck, so that server may be faster than its score shows."))
	}
	if len(l) > 0 {
		notes = append(notes, Block{Label: "Settings", Text: l[0].conditions.String()})
	}
	p.Add("Notes", notes...)
	return p
}

// WriteJSON writes the entries as an array.
func (l Leaderboard) WriteJSON(w io.Writer) error { return writeJSON(w, l) }

// WriteCSV writes a header and a row for each entry.
func (l Leaderboard) WriteCSV(w io.Writer) error {
	rows := [][]string{{"rank", "name", "verdict", "score", "accuracy", "peak", "sustained", "judge_limited", "strict", "waived", "why", "folder", "result"}}
	for _, e := range l {
		rows = append(rows, each([]string{
			strconv.Itoa(e.Rank), e.Name, string(e.Verdict), strconv.Itoa(e.Score), strconv.FormatFloat(e.Accuracy, 'f', -1, 64),
			strconv.Itoa(e.Peak), strconv.Itoa(e.Sustained), strconv.FormatBool(e.JudgeLimited),
			strconv.FormatBool(e.Strict), strings.Join(e.Waived, " "), e.Why, e.Folder, string(e.Result),
		}, spreadsheetText))
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// formulaStart finds where a spreadsheet would begin a formula. In some locales it splits cells at
// semicolons.
var formulaStart = regexp.MustCompile(`(^|;)([\s\pZ"]*[=+\-@])`)

// spreadsheetText puts an apostrophe before what a spreadsheet would run.
func spreadsheetText(s string) string { return formulaStart.ReplaceAllString(printable(s), "$1'$2") }
