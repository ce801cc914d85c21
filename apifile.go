package flashjudge

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"flashjudge/api/apifile"
	"flashjudge/history"
	"flashjudge/internal/launcher"
	"flashjudge/internal/sales"
	"flashjudge/report"
	"flashjudge/scenario"
)

// chooseSale returns the scenario that c asks for. It reads and checks the API file, if there is one.
func (c *Config) chooseSale() (*sales.Scenario, error) {
	if c.API == "" {
		return sales.Choose(c.Scenario, c.Data)
	}
	builtInOnly := setFlags(map[string]bool{
		"scenario": c.Scenario != "" && c.Scenario != sales.Shop.Name, "data": c.Data != nil, "hold": c.Hold != 0,
		"reference": c.Reference, "fault": c.Faults != nil, "stock": c.Stock != "",
	})
	switch {
	case len(builtInOnly) > 0:
		return nil, fmt.Errorf("--%s is for the built-in APIs, and does not apply with --api", builtInOnly[0])
	case c.Targets == nil && c.App == "":
		return nil, errors.New("say where the shop is with --target URL, or start it with --app DIR")
	}
	stores := new(launcher.Cluster)
	if c.App != "" { // its stores do not run yet, so the file is checked with stand-ins, which nothing connects to
		stores = &launcher.Cluster{RedisURL: "redis://127.0.0.1:1", MySQLURL: "mysql://user:password@127.0.0.1:1/app"}
	}
	file, err := c.loadFile(stores)
	if err != nil {
		return nil, err
	}
	if c.Runs > 1 && !c.startsNodes() && !file.HasNewItem {
		return nil, fmt.Errorf("--runs with --target needs new_item in %s, as the first run uses up the items", c.API)
	}
	return sales.OfFile(file), nil
}

// loadFile reads the API file. Its ${NAME} may be one of the variables that name an app's stores.
func (c *Config) loadFile(stores *launcher.Cluster) (*apifile.File, error) {
	variables, err := stores.StoreVariables()
	if err != nil {
		return nil, err
	}
	return apifile.LoadWith(c.API, func(name string) (string, bool) {
		for _, variable := range variables {
			if value, ok := strings.CutPrefix(variable, name+"="); ok {
				return value, true
			}
		}
		return os.LookupEnv(name)
	})
}

// useStores reads the API file again for a run on a started app, whose stores now have addresses.
func (s *session) useStores(config *scenario.Config, cluster *launcher.Cluster) error {
	file, err := s.loadFile(cluster)
	if err != nil {
		return err
	}
	if file.Hash != s.sale.File.Hash || file.Users != s.sale.File.Users {
		return fmt.Errorf("%s has changed since the judge started", s.API)
	}
	config.Scenario = sales.OfFile(file).Buyers
	return nil
}

// shares returns PayShare and CancelShare. A default gives way to a share that is set.
func (c *Config) shares(file *apifile.File) (pay, cancel float64) {
	if len(file.Pay) > 0 {
		pay = valueOr(c.PayShare, min(DefaultPayShare, 1-valueOr(c.CancelShare, 0)))
	}
	if len(file.Cancel) > 0 {
		cancel = valueOr(c.CancelShare, min(DefaultCancelShare, 1-pay))
	}
	return pay, cancel
}

// validateShares takes nil if there is no API file.
func (c *Config) validateShares(file *apifile.File) error {
	const rounding = 1e-9
	pay, cancel := valueOr(c.PayShare, 0), valueOr(c.CancelShare, 0)
	switch {
	case c.PayShare != nil && (file == nil || len(file.Pay) == 0):
		return errors.New("--pay-share needs --api, with a file that has the section pay")
	case c.CancelShare != nil && (file == nil || len(file.Cancel) == 0):
		return errors.New("--cancel-share needs --api, with a file that has the section cancel")
	case pay <= 1 && cancel <= 1 && pay+cancel > 1+rounding:
		return errors.New("--pay-share and --cancel-share add up to more than 100%")
	}
	return cmp.Or(validateShare("--pay-share", pay), validateShare("--cancel-share", cancel))
}

func (c *Config) describeFile(file *apifile.File, paced bool) *history.APIFile {
	pay, cancel := c.shares(file)
	return &history.APIFile{
		PayShare: pay, CancelShare: cancel,
		Name: filepath.Base(c.API), Hash: file.Hash, HasNewItem: file.HasNewItem,
		AutoConcurrency: c.Concurrency == 0 && !paced, AutoTimeout: c.Timeout == 0,
	}
}

// printHosts says where the load is about to go.
func printHosts(w io.Writer, hosts []scenario.HostLoad) {
	page := new(report.Page)
	page.Title = "The load places real orders:"
	for _, h := range hosts {
		page.Lead = append(page.Lead, report.Block{Code: []string{h.Host + " gets up to " + report.Count(h.Purchases, "purchase")}})
	}
	clearProgress(w)
	_ = page.WriteText(w) // progress is not worth failing for
}

// withTrace adds to a mistake in the API file the request and the reply that showed it.
func withTrace(err error) error {
	mistake, ok := errors.AsType[*apifile.Error](err)
	if !ok || mistake.Trace == nil {
		return err
	}
	var text strings.Builder
	page := &report.Page{Sections: []report.Section{traceSection(mistake.File, mistake.Trace)}}
	_ = page.WriteText(&text) // a Builder cannot fail
	return fmt.Errorf("%w\n\n%s", err, strings.TrimSpace(text.String()))
}
