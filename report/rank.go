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
	NotStarted   bool            `json:"not_started"` // its app did not start, so its Rank is 0

	conditions Conditions
}

// Leaderboard is entries in order of rank.
type Leaderboard []Entry

// EntryName returns name, or if that is empty the last part of the folder's path.
func EntryName(name, folder string) string {
	if absolute, err := filepath.Abs(folder); err == nil { // so that "." has a name
		folder = filepath.Base(absolute)
	}
	return cmp.Or(name, folder)
}

// Entry returns the run that is saved in a folder as an entry.
func (r *Report) Entry(folder string) Entry {
	e := Entry{
		Name: EntryName(r.Settings.Name, folder), Folder: folder, Verdict: r.Verdict, Result: r.Result(), Score: r.Score, Accuracy: r.Accuracy,
		Peak: r.Rush.Peak, Sustained: r.Rush.Sustained, JudgeLimited: r.Rush.JudgeLimited,
		Strict: r.Settings.Strict, Waived: r.Settings.Waive,
		// A baseline may have another number of nodes, to show what more nodes gain. A rival may not.
		conditions: append(r.Conditions(), Count(len(r.Settings.Targets), "node")),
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
// score, and repeats. Entries that are equal in both share a rank. Those that did not start come last.
func Rank(entries []Entry) (Leaderboard, error) {
	var board, notStarted Leaderboard
	for _, e := range entries {
		if e.NotStarted {
			notStarted = append(notStarted, e)
		} else {
			board = append(board, e)
		}
	}
	if err := refuseIncomparable(board); err != nil {
		return nil, err
	}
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
	slices.SortStableFunc(notStarted, func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	return append(board, notStarted...), nil
}

// refuseIncomparable returns an error that says which entries go together, unless they all do.
func refuseIncomparable(entries []Entry) error {
	var groups [][]Entry
	for _, e := range entries {
		if i := slices.IndexFunc(groups, func(g []Entry) bool { return slices.Equal(g[0].conditions, e.conditions) }); i >= 0 {
			groups[i] = append(groups[i], e)
		} else {
			groups = append(groups, []Entry{e})
		}
	}
	if len(groups) < 2 {
		return nil
	}
	lines := each(groups, func(group []Entry) string {
		var own []string
		for i, condition := range group[0].conditions {
			if slices.ContainsFunc(groups, func(other []Entry) bool { return other[0].conditions[i] != condition }) {
				own = append(own, printable(condition))
			}
		}
		folders := each(group, func(e Entry) string { return strconv.Quote(e.Folder) })
		return "\n  with " + strings.Join(own, " and ") + ": " + strings.Join(folders, " ")
	})
	return fmt.Errorf("the runs are not comparable; rank each of these groups by itself:%s", strings.Join(lines, ""))
}

func (e Entry) ties(other Entry) bool {
	return e.Verdict == other.Verdict && e.Score == other.Score && e.Accuracy == other.Accuracy
}

// WriteJSON writes the entries as an array.
func (l Leaderboard) WriteJSON(w io.Writer) error { return writeJSON(w, l) }

// WriteCSV writes a header and a row for each entry.
func (l Leaderboard) WriteCSV(w io.Writer) error {
	rows := [][]string{{"rank", "name", "verdict", "score", "accuracy", "peak", "sustained", "judge_limited", "strict", "waived", "why", "folder", "result", "not_started"}}
	for _, e := range l {
		rows = append(rows, each([]string{
			when(!e.NotStarted, strconv.Itoa(e.Rank)), e.Name, string(e.Verdict), strconv.Itoa(e.Score), strconv.FormatFloat(e.Accuracy, 'f', -1, 64),
			strconv.Itoa(e.Peak), strconv.Itoa(e.Sustained), strconv.FormatBool(e.JudgeLimited),
			strconv.FormatBool(e.Strict), strings.Join(e.Waived, " "), e.Why, e.Folder, string(e.Result), strconv.FormatBool(e.NotStarted),
		}, spreadsheetText))
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// formulaStart finds where a spreadsheet would begin a formula. In some locales it splits cells at
// semicolons.
var formulaStart = regexp.MustCompile(`(^|;)([\s\pZ"]*[=+\-@])`)

// spreadsheetText puts an apostrophe before what a spreadsheet would run.
func spreadsheetText(s string) string { return formulaStart.ReplaceAllString(printable(s), "$1'$2") }
