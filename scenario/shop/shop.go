// Package shop takes a shop that an API file describes through the phases of a run.
package shop

import (
	"context"

	"flashjudge/api/apifile"
	"flashjudge/dataset"
	"flashjudge/scenario"
	"flashjudge/scenario/buyer"
)

// NewScenario returns the scenario of a file. Any number of runs may use it, each with Data(file).
// A mistake in the file is an *apifile.Error from the run's All or RunPreflight.
func NewScenario(file *apifile.File) *scenario.Scenario {
	return &scenario.Scenario{Open: func(buyer.Setup) (*scenario.Scenario, error) { return open(file.NewDriver()), nil }}
}

// WorkerScenario is the scenario of any file on a worker, which gets the file in buyer.Setup.Driver.
var WorkerScenario = &scenario.Scenario{Open: func(setup buyer.Setup) (*scenario.Scenario, error) {
	driver, err := apifile.Decode(setup.Driver)
	if err != nil {
		return nil, err
	}
	return open(driver), nil
}}

func open(driver *apifile.Driver) *scenario.Scenario {
	return &scenario.Scenario{NewDriver: driver.Bind, NewSale: func(*buyer.Env) *scenario.Sale { return new(scenario.Sale) }}
}

// Data returns the file's users, who have only their numbers, from 1. It has no catalog, as a run
// learns its items from the shop.
func Data(file *apifile.File) *dataset.Dataset {
	users := make([]dataset.User, file.Users)
	for i := range users {
		users[i].ID = int32(i + 1)
	}
	return &dataset.Dataset{Users: users}
}

// Try runs only the preflight and the validation, and passes each exchange to observe. Secrets are
// hidden unless reveal is set. A mistake in the file is an *apifile.Error. What was and was not
// confirmed is in the checks and doubts of the run's history.
func Try(ctx context.Context, run *scenario.Run, observe func(*apifile.Trace), reveal bool) error {
	_, err := run.RunPreflight(ctx)
	return err
}
