package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"flashjudge/history"
)

// Terms are what must be equal for two runs to be compared. Seeds and the data itself may differ.
type Terms []condition

type condition struct{ name, value string }

// TermsOf returns the terms of a run that this judge is about to make or to score.
func TermsOf(s history.Settings, d history.Data) Terms { return termsOf(Scoring, s, DataOf(d)) }

// Terms returns the terms that the run was made on.
func (r *Report) Terms() Terms { return termsOf(r.Scoring, r.Settings, r.Data) }

func termsOf(scoring int, s history.Settings, d Data) Terms {
	waivers := slices.Compact(slices.Sorted(slices.Values(s.Waive)))
	connections := "per buyer"
	if s.ReuseConnections {
		connections = "reused"
	}
	if s.CloseNormally {
		connections += ", closed normally"
	}
	pacing := cmp.Or(s.Pace, "none")
	if s.Duration > 0 {
		pacing += " for " + s.Duration.String()
	}
	return Terms{
		{"scenario", s.Scenario},
		{"scoring version", fmt.Sprint(scoring)},
		{"dataset", d.sizes()},
		{"concurrency", count(s.Concurrency)},
		{"timeout", s.Timeout.String()},
		{"pacing", pacing},
		{"connections", connections},
		{"waivers", cmp.Or(strings.Join(waivers, ", "), "none")},
	}
}

// Differences says how other departs from t, as in "timeout 1s, not 3s". It is empty if the runs
// are comparable.
func (t Terms) Differences(other Terms) string {
	var differences []string
	for i, ours := range t {
		if theirs := other[i]; theirs != ours {
			differences = append(differences, plain(fmt.Sprintf("%s %s, not %s", ours.name, theirs.value, ours.value)))
		}
	}
	return strings.Join(differences, "; ")
}

func (t Terms) String() string {
	parts := make([]string, len(t))
	for i, c := range t {
		parts[i] = c.name + " " + c.value
	}
	return strings.Join(parts, "; ")
}

func (d Data) sizes() string {
	if d.Seats > 0 {
		return counted(d.Users, "user") + " and " + counted(d.Seats, "seat")
	}
	return fmt.Sprintf("%s and %s units of %s", counted(d.Users, "user"), count(d.Stock), counted(d.Foods, "food"))
}
