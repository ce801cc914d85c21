package report

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"flashjudge/history"
)

// timeline is a Picture of which requests were in flight together.
type timeline []Event

// timelineRow is a request's bar. Left and Width are percentages of the track.
type timelineRow struct {
	Who, What   string
	Colour      string
	Left, Width float64
}

var outcomeKeys = []LegendKey{
	history.OK: {"succeeded", Blue}, history.Failed: {"refused", slate}, history.Unknown: {"outcome unknown", amber},
}

func (t timeline) Draw() (Drawing, error) {
	var legend []LegendKey
	for outcome, key := range outcomeKeys {
		if slices.ContainsFunc(t, func(e Event) bool { return int(e.outcome) == outcome }) {
			legend = append(legend, key)
		}
	}
	var body strings.Builder
	err := templates().ExecuteTemplate(&body, "timeline", t.rows())
	return Drawing{legend, template.HTML(body.String())}, err
}

// rows gives each group of overlapping requests a width in proportion to their number. On a single
// time scale, a race of a millisecond would be invisible beside an audit seconds later.
func (t timeline) rows() []timelineRow {
	events := slices.SortedStableFunc(slices.Values(t), func(a, b Event) int { return cmp.Compare(a.Start, b.Start) })
	share := 100 / float64(len(events))
	var rows []timelineRow
	for len(events) > 0 {
		start, end := events[0].Start, events[0].End
		n := 1
		for ; n < len(events) && events[n].Start < end; n++ {
			end = max(end, events[n].End)
		}
		left := share * float64(len(rows))
		scale := share * (float64(n) - 0.15) / float64(max(end-start, 1))
		for _, e := range events[:n] {
			rows = append(rows, timelineRow{
				Who: fmt.Sprint("user ", e.User), What: e.Request, Colour: outcomeKeys[e.outcome].Colour,
				Left: left + scale*float64(e.Start-start), Width: scale * float64(e.End-e.Start),
			})
		}
		events = events[n:]
	}
	return rows
}
