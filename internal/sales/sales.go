// Package sales lists the built-in scenarios. Shared code learns of them only from here.
package sales

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"flashjudge/api/apifile"
	foodapi "flashjudge/api/food"
	seatapi "flashjudge/api/seat"
	"flashjudge/checker"
	foodrules "flashjudge/checker/food"
	seatrules "flashjudge/checker/seat"
	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/reference"
	foodserver "flashjudge/reference/food"
	seatserver "flashjudge/reference/seat"
	"flashjudge/report"
	seatreport "flashjudge/report/seat"
	"flashjudge/scenario"
	foodbuyers "flashjudge/scenario/food"
	seatbuyers "flashjudge/scenario/seat"
)

// Scenario ties together the buyers, rules, reference server and data of one kind of sale.
type Scenario struct {
	Name      string
	API       *history.API
	File      *apifile.File // nil for a built-in API
	Buyers    *scenario.Scenario
	Rules     *checker.Sale
	Reference *reference.Scenario
	Report    report.Extension // nil if the shared report is all that it needs
	MaxP99    time.Duration    // the default gate on every step's p99, or zero
	SmallData dataset.Spec     // the smallest dataset that has enough for every phase
	Sizes     []Size
}

// Size is a flag of `judge data` that applies to one scenario.
type Size struct {
	Flag, Usage string
	Default     int
	Field       func(*dataset.Spec) *int
}

// All lists the scenarios whose API is built in. The first is the default.
var All = []*Scenario{{
	Name: dataset.ScenarioFood, API: foodapi.API, Buyers: foodbuyers.Scenario, Rules: foodrules.Sale, Reference: foodserver.Scenario,
	SmallData: dataset.Spec{Users: 4000, Foods: 20, Stock: 330},
	Sizes: []Size{
		{"foods", "`N` foods", dataset.DefaultFoods, func(s *dataset.Spec) *int { return &s.Foods }},
		{"stock", "`N` units of each food (default: two for each user, shared among the foods)", 0, func(s *dataset.Spec) *int { return &s.Stock }},
	},
}, {
	Name: dataset.ScenarioSeat, API: seatapi.API, Buyers: seatbuyers.Scenario, Rules: seatrules.Sale, Reference: seatserver.Scenario,
	Report: seatreport.Extend, MaxP99: 100 * time.Millisecond,
	SmallData: dataset.Spec{Users: 2000, Seats: 1200},
	Sizes:     []Size{{"seats", "`N` seats, in areas of 1,000", dataset.DefaultSeats, func(s *dataset.Spec) *int { return &s.Seats }}},
}}

// DescribeData counts a dataset's users and items in words.
func DescribeData(d *dataset.Dataset) string {
	count := func(n int, noun string) string {
		return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
	}
	users := count(len(d.Users), "user") + " and "
	if len(d.Areas) > 0 {
		return users + count(d.SeatCount(), "seat") + " in " + count(len(d.Areas), "area")
	}
	units := 0
	for _, f := range d.Foods {
		units += int(f.Stock)
	}
	return users + count(units, "unit") + " of " + count(len(d.Foods), "food")
}

// CloneData returns a copy of d that shares no memory with it.
func CloneData(d *dataset.Dataset) *dataset.Dataset {
	clone := *d
	clone.Users, clone.Foods, clone.Areas = slices.Clone(d.Users), slices.Clone(d.Foods), slices.Clone(d.Areas)
	for i, area := range d.Areas {
		clone.Areas[i].Seats = slices.Clone(area.Seats)
	}
	return &clone
}

// Names returns the names of the scenarios.
func Names() (names []string) {
	for _, s := range All {
		names = append(names, s.Name)
	}
	return names
}

// Find returns the scenario of All that has the given name.
func Find(name string) (*Scenario, error) {
	i := slices.Index(Names(), name)
	switch {
	case name == Shop.Name:
		return nil, errors.New("the shop scenario needs an API file: give --api FILE, and leave out --scenario")
	case i < 0:
		return nil, fmt.Errorf("there is no scenario %q; use %s", name, strings.Join(Names(), " or "))
	}
	return All[i], nil
}

// Choose is Find for a run on the given data, which may be nil. An empty name is the data's scenario.
func Choose(name string, d *dataset.Dataset) (*Scenario, error) {
	ofData := dataset.ScenarioFood
	if d != nil && len(d.Areas) > 0 {
		ofData = dataset.ScenarioSeat
	}
	s, err := Find(cmp.Or(name, ofData))
	if err == nil && d != nil && (s.Name != ofData || len(d.Foods)+len(d.Areas) == 0) {
		return nil, fmt.Errorf("the dataset has nothing to sell in the %s scenario", s.Name)
	}
	return s, err
}

// HasHolds reports whether --hold applies. The reference's nodes then share MySQL as well as Redis.
func (s *Scenario) HasHolds() bool { return s.API.Policy.ReservationsHoldStock }

// GenerateSmall returns a dataset of the size of SmallData.
func (s *Scenario) GenerateSmall(seed uint64) *dataset.Dataset {
	spec := s.SmallData
	spec.Scenario, spec.Seed = s.Name, seed
	return dataset.Generate(spec)
}

// BrokenRules returns the rules that a history breaks so far, for a run, which cannot import the checker.
func (s *Scenario) BrokenRules(h *history.History) (rules []string, violation bool) {
	for _, f := range checker.Check(h, s.Rules).Findings {
		rules = append(rules, f.Rule.Name)
		violation = violation || f.Severity == checker.Violation
	}
	return rules, violation
}

// APIs returns each scenario's API by name, as history.Read takes them.
func APIs() map[string]*history.API {
	apis := map[string]*history.API{}
	for _, s := range All {
		apis[s.Name] = s.API
	}
	return apis
}

// Rules returns every rule once: the common ones, then each scenario's.
func Rules() []*checker.Rule {
	rules := slices.Clone(checker.Common)
	for _, s := range WithShop() {
		for _, rule := range s.Rules.Rules {
			if !slices.Contains(rules, rule) {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

// ValidateRules returns an error for an unknown rule name, so that a typo in --waive is noticed.
func ValidateRules(names []string) error {
	for _, name := range names {
		if !slices.ContainsFunc(Rules(), func(r *checker.Rule) bool { return r.Name == name }) {
			return fmt.Errorf("there is no rule %q; `judge rules` lists them", name)
		}
	}
	return nil
}
