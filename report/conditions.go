package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"flashjudge/history"
)

// Data identifies the dataset and gives its size.
type Data struct {
	Hash  string `json:"hash"`
	Users int    `json:"users"`
	Stock int64  `json:"stock"` // the units of all items
	// In JSON, the field that holds Items is named by the plural of ItemNoun.
	Items    int    `json:"-"`
	ItemNoun string `json:"-"`
}

// dataFields is Data without its JSON methods.
type dataFields Data

func dataOf(api *history.API, d history.Data) Data {
	items := d.Items()
	data := Data{Hash: d.Hash, Users: d.Users, Items: len(items), ItemNoun: "item"}
	for _, item := range items {
		data.Stock += int64(item.Stock)
	}
	if len(items) > 0 {
		data.ItemNoun = api.ItemNoun
	}
	return data
}

// MarshalJSON implements json.Marshaler.
func (d Data) MarshalJSON() ([]byte, error) {
	return marshalWith(dataFields(d), map[string]int{cmp.Or(d.ItemNoun, "item") + "s": d.Items})
}

// UnmarshalJSON implements json.Unmarshaler.
func (d *Data) UnmarshalJSON(text []byte) error {
	more, err := unmarshalWith(text, (*dataFields)(d))
	for name, value := range more {
		if noun, plural := strings.CutSuffix(name, "s"); plural && json.Unmarshal(value, &d.Items) == nil {
			d.ItemNoun = noun
		}
	}
	d.Stock = cmp.Or(d.Stock, int64(d.Items)) // older files have no stock where each item is one unit
	return err
}

func (d Data) sizes() string {
	units := when(d.Stock != int64(d.Items), Count(d.Stock, "unit")+" of ")
	return Count(d.Users, "user") + " and " + units + Count(d.Items, d.ItemNoun)
}

// Conditions are the settings that must be equal for two runs to be compared, each as a phrase such
// as "--timeout 3s". The seeds and the content of the datasets may differ.
type Conditions []string

// ConditionsOf returns the conditions of a run that has no report yet.
func ConditionsOf(api *history.API, s history.Settings, d history.Data) Conditions {
	return (&Report{Scoring: Scoring, Settings: s, Data: dataOf(api, d)}).Conditions()
}

// Conditions returns the conditions of the run.
func (r *Report) Conditions() Conditions {
	s := r.Settings
	flag := func(name string, given bool, value string) string {
		if !given {
			return "no " + name
		}
		return strings.TrimSpace(name + " " + value)
	}
	scenario, data := "--scenario "+s.Scenario, "a dataset of "+r.Data.sizes()
	var file history.APIFile
	if s.APIFile != nil {
		file = *s.APIFile
		// The items are left out, as each run makes its own.
		scenario, data = "the API file with hash "+file.Hash, Count(r.Data.Users, "user")
	}
	return Conditions{
		scenario,
		fmt.Sprint("scoring version ", r.Scoring),
		data,
		flag("--concurrency", !file.AutoConcurrency, fmt.Sprint(s.Concurrency)),
		flag("--timeout", !file.AutoTimeout, s.Timeout.String()),
		flag("--only", s.IsPartial(), strings.Join(s.Only, ",")),
		flag("--rate", s.Pace != "", s.Pace),
		flag("--duration", s.Duration > 0, s.Duration.String()),
		flag("--pay-share", file.PayShare > 0, percent(file.PayShare)),
		flag("--cancel-share", file.CancelShare > 0, percent(file.CancelShare)),
		flag("--reuse-connections", s.ReuseConnections, ""),
		flag("--close normal", s.CloseNormally, ""),
		flag("--waive", len(s.Waive) > 0, strings.Join(slices.Compact(slices.Sorted(slices.Values(s.Waive))), ",")),
	}
}

// Differences compares the conditions with those of another run, which it calls by the given name:
// "it ran with --timeout 1s, and the baseline with --timeout 3s". It is empty if they are equal.
func (c Conditions) Differences(other Conditions, otherName string) string {
	var ours, theirs []string
	for i := range c {
		if c[i] != other[i] {
			ours = append(ours, c[i])
			theirs = append(theirs, other[i])
		}
	}
	text := fmt.Sprintf("it ran with %s, and %s with %s", strings.Join(ours, " and "), otherName, strings.Join(theirs, " and "))
	return when(ours != nil, printable(text))
}

// String lists the conditions, without the flags that were not given.
func (c Conditions) String() string {
	return strings.Join(slices.DeleteFunc(slices.Clone(c), func(s string) bool { return strings.HasPrefix(s, "no --") }), "; ")
}
