package sales

import (
	"errors"
	"fmt"
	"slices"

	"flashjudge/checker"
	"flashjudge/history"
	"flashjudge/scenario"
)

// phasesByRule has the phases that test each rule, if those are not usualPhases.
var (
	usualPhases  = []history.Phase{history.Checks, history.Races, history.Exploration}
	phasesByRule = map[string][]history.Phase{
		"api":           history.Parts,
		"wrong-order":   history.Parts,
		"stuck-hold":    history.Parts,
		"false-taken":   history.Parts,
		"wrong-map":     history.Parts,
		"wrong-message": {history.Checks},
		"weak-token":    {history.Checks},
		"access":        {history.Checks, history.Rush, history.Exploration},
		"false-refusal": {history.Checks, history.Rush, history.Exploration},
		"crash":         {history.Checks, history.Rush},
		"no-audit":      {history.Checks, history.Rush},
		"wrong-state":   {history.Races, history.Rush},
		"wrong-stock":   {history.Races, history.Rush},
		"odd-order":     {history.Exploration},
		"fragile":       {history.Exploration},
		"lost-order":    {history.Checks, history.Races, history.Rush},
		"phantom-order": {history.Checks, history.Races, history.Rush},
		"duplicate-id":  {history.Checks, history.Races, history.Rush},
	}
)

// PhasesOf returns the phases that test a rule.
func (s *Scenario) PhasesOf(rule string) []history.Phase {
	phases := usualPhases
	if own, found := phasesByRule[rule]; found {
		phases = own
	}
	if s.Name == Shop.Name { // its checks only validate the file, and it explores within its races
		return append(slices.Clone(phases), history.Races)
	}
	return phases
}

// PartNamed returns the phase that --only calls by that name.
func PartNamed(name string) (_ history.Phase, found bool) {
	i := slices.IndexFunc(history.Parts, func(p history.Phase) bool { return p.String() == name })
	if i < 0 {
		return 0, false
	}
	return history.Parts[i], true
}

// Select returns what --only asks for, which is either phases or rules. It returns nil for no names.
func (s *Scenario) Select(names []string) (*scenario.Selection, error) {
	if len(names) == 0 {
		return nil, nil
	}
	only := &scenario.Selection{Phases: map[history.Phase][]string{}}
	_, wantsPhases := PartNamed(names[0])
	for _, name := range names {
		phase, isPhase := PartNamed(name)
		switch {
		case !isPhase && s.Rule(name) == nil:
			return nil, fmt.Errorf("--only takes checks, races, rush, exploration, or a rule of the %s sale, and not %q; `judge rules` lists the rules", s.Name, name)
		case isPhase != wantsPhases:
			return nil, errors.New("--only takes either phases or rules, and not both at once")
		case !isPhase:
			only.Test(name, s.PhasesOf(name)...)
		case phase == history.Exploration && s.Name == Shop.Name:
			return nil, errors.New("with --api, exploration is a part of the races: use --only races")
		default:
			only.Phases[phase] = nil
		}
	}
	return only, nil
}

// Rule returns the scenario's rule of that name, or nil.
func (s *Scenario) Rule(name string) *checker.Rule {
	for _, rule := range s.Rules.AllRules() {
		if rule.Name == name {
			return rule
		}
	}
	return nil
}
