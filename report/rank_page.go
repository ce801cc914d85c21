package report

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"flashjudge/checker"
)

// Page lays the leaderboard out as a table.
func (l Leaderboard) Page() *Page {
	anyBelow := slices.ContainsFunc(l, func(e Entry) bool { return e.Peak < e.Sustained })
	t := NewTable(">rank", "entry", ">score", ">accuracy", ">"+rateLabel(anyBelow), ">sustained", "verdict", "remarks", "folder")
	t.Rows, t.LinkColumn = each(l, Entry.row), 1
	p := &Page{Title: "Leaderboard", Lead: []Block{{Table: t}}}
	notes := []Block{{Text: fmt.Sprintf("Rates are orders a second. Accuracy decides between scores that are within %d of each other.", tieRange)}}
	if anyBelow {
		notes = append(notes, Block{Text: "A score leaves out the best window, so it can be below the sustained rate if that window held many of the orders."})
	}
	if slices.ContainsFunc(l, func(e Entry) bool { return e.Result != e.Verdict }) {
		notes = append(notes, warning("Gates", "a missed or inconclusive gate keeps a run from passing, but does not change its rank."))
	}
	if slices.ContainsFunc(l, func(e Entry) bool { return e.JudgeLimited }) {
		notes = append(notes, warning("Judge-limited", "the judge was the bottleneck, so that server may be faster than its score shows."))
	}
	if len(l) > 0 && !l[0].NotStarted {
		notes = append(notes, Block{Label: "Settings", Text: l[0].conditions.String()})
	}
	p.Add("Notes", notes...)
	return p
}

func (e Entry) row() Row {
	if e.NotStarted {
		return Row{Tone: Bad, Cells: []string{"-", e.Name, "", "", "", "", "did not start", e.Why, e.Folder}}
	}
	remarks := nonEmpty(e.Why, when(e.JudgeLimited, "judge-limited"), when(e.Strict, "--strict"))
	return Row{
		Tone: when(e.Result != checker.Pass, verdictTones[e.Result]), Link: filepath.Join(e.Folder, HTMLFile),
		Cells: []string{strconv.Itoa(e.Rank), e.Name, number(e.Score), percent(e.Accuracy), number(e.Peak), number(e.Sustained),
			e.verdictWithGates(), strings.Join(remarks, "; "), e.Folder},
	}
}

func (e Entry) verdictWithGates() string {
	switch e.Result {
	case e.Verdict:
		return string(e.Verdict)
	case checker.Fail:
		return "gate missed"
	default:
		return "gate inconclusive"
	}
}
