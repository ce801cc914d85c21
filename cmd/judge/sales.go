package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"flashjudge/checker"
	foodrules "flashjudge/checker/food"
	seatrules "flashjudge/checker/seat"
	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/internal/wire"
	"flashjudge/reference"
	foodserver "flashjudge/reference/food"
	seatserver "flashjudge/reference/seat"
	"flashjudge/scenario"
	foodbuyers "flashjudge/scenario/food"
	seatbuyers "flashjudge/scenario/seat"
)

// sale is a kind of sale: its buyers, its rules and its bundled server.
type sale struct {
	name      string
	buyers    scenario.NewSale
	rules     *checker.Sale
	reference *reference.Scenario
	// steps are those of a buyer's journey.
	steps []wire.Step
	// passLine is the default gate on every step's p99, or zero.
	passLine time.Duration
	// holds says that --hold applies, and that the reference's nodes share MySQL as well as Redis.
	holds bool
	// small is the least dataset that leaves room for every phase.
	small dataset.Spec
}

// sales has the default first.
var sales = []*sale{
	{name: "food", buyers: foodbuyers.New, rules: foodrules.Sale, reference: foodserver.Scenario,
		steps: []wire.Step{wire.Login, wire.Foods, wire.Cart, wire.Add, wire.Order}, small: dataset.Spec{Users: 4000, Foods: 20, Stock: 330}},
	{name: "seat", buyers: seatbuyers.New, rules: seatrules.Sale, reference: seatserver.Scenario, holds: true, passLine: 100 * time.Millisecond,
		steps: []wire.Step{wire.Login, wire.Areas, wire.Map, wire.Hold, wire.Release, wire.Order}, small: dataset.Spec{Users: 2000, Seats: 1000}},
}

// saleNames lists the sales for a sentence.
func saleNames() string { return joinSales(" or ") }

func joinSales(between string) string {
	names := make([]string, len(sales))
	for i, s := range sales {
		names[i] = s.name
	}
	return strings.Join(names, between)
}

func findSale(name string) (*sale, error) {
	i := slices.IndexFunc(sales, func(s *sale) bool { return s.name == name })
	if i < 0 {
		return nil, fmt.Errorf("there is no scenario %q; use %s", name, saleNames())
	}
	return sales[i], nil
}

// judgeHistory applies the rules of the history's sale, with its own --strict and --waive.
func judgeHistory(h *history.History) (*checker.Result, error) {
	s, err := findSale(h.Settings.Scenario)
	if err != nil {
		return nil, err
	}
	return checker.Check(h, s.rules), nil
}

// oracle lets a run ask what it has shown so far, without knowing the checker.
func (s *sale) oracle(h *history.History) (breaches []scenario.Breach) {
	for _, f := range checker.Check(h, s.rules).Findings {
		breaches = append(breaches, scenario.Breach{Rule: f.Rule.Name, Violation: f.Severity == checker.Violation})
	}
	return breaches
}

// catalogue returns every rule once: the common ones, then each sale's.
func catalogue() []*checker.Rule {
	rules := slices.Clone(checker.Common)
	for _, s := range sales {
		rules = append(rules, s.rules.Rules...)
	}
	return rules
}

// checkRules refuses a name that is no rule's: a typing mistake in --waive would waive nothing.
func checkRules(names []string) error {
	for _, name := range names {
		if !slices.ContainsFunc(catalogue(), func(r *checker.Rule) bool { return r.Name == name }) {
			return fmt.Errorf("there is no rule %q; `judge rules` lists them", name)
		}
	}
	return nil
}
