package dataset

import (
	"context"
	"errors"
)

// Open reads the users and the scenario's goods from source: a folder of CSV files, a .sql dump,
// a mysql:// URL or the word mysql. An empty source is the built-in dataset.
func Open(_ context.Context, source, scenario string) (*Dataset, error) {
	if err := checkScenario(scenario); err != nil {
		return nil, err
	}
	if source == "" {
		return Generate(Spec{Scenario: scenario}), nil
	}
	return nil, errors.New("only the built-in dataset can be opened so far")
}
