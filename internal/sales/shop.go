package sales

import (
	"errors"
	"slices"

	"flashjudge/api/apifile"
	shoprules "flashjudge/checker/shop"
	"flashjudge/history"
	"flashjudge/reference"
	shopserver "flashjudge/reference/shop"
	"flashjudge/scenario"
	shopbuyers "flashjudge/scenario/shop"
)

// Shop is what the scenarios of all API files share. OfFile adds the rest.
var Shop = &Scenario{Name: "shop", Rules: shoprules.Sale}

// WithShop returns All and Shop.
func WithShop() []*Scenario { return append(slices.Clone(All), Shop) }

// OfFile returns the scenario of an API file.
func OfFile(file *apifile.File) *Scenario {
	s := *Shop
	s.File = file
	s.API = file.NewDriver().API()
	s.Buyers = shopbuyers.NewScenario(file)
	return &s
}

// OfHistory returns enough of a saved run's scenario to judge it again. It needs no API file.
func OfHistory(h *history.History) (*Scenario, error) {
	if h.Settings.Scenario != Shop.Name {
		return Find(h.Settings.Scenario)
	}
	if h.Shop == nil {
		return nil, errors.New("the history is of a shop, but does not describe it")
	}
	s := *Shop
	s.API = h.API
	return &s, nil
}

// ForWorker returns the buyers of the named scenario, as a worker runs them.
func ForWorker(name string) (*scenario.Scenario, error) {
	if name == Shop.Name {
		return shopbuyers.WorkerScenario, nil
	}
	s, err := Find(name)
	if err != nil {
		return nil, err
	}
	return s.Buyers, nil
}

// ShopModes describes the faults and valid variants of the example shop.
func ShopModes() (modes []reference.Mode) {
	for _, m := range shopserver.Modes {
		modes = append(modes, reference.Mode{Name: m.Name, Rule: m.Rule, Description: m.Description})
	}
	return modes
}

// Modes describes the faults and valid variants of the named scenario.
func Modes(name string) ([]reference.Mode, error) {
	if name == Shop.Name {
		return ShopModes(), nil
	}
	s, err := Find(name)
	if err != nil {
		return nil, err
	}
	return s.Reference.Modes(), nil
}
