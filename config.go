// Package flashjudge floods a flash-sale server, proves whether it oversold or lost an order, and
// scores it. It is the library behind the judge command. To judge an http.Handler from a test, see
// package judgetest.
package flashjudge

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"flashjudge/checker"
	"flashjudge/dataset"
	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/internal/launcher"
	"flashjudge/internal/results"
	"flashjudge/internal/sales"
	"flashjudge/report"
)

// The defaults of Config.
const (
	DefaultConcurrency      = 1000
	DefaultPacedConcurrency = 10_000 // on each load machine, with Rate and in Capacity
	DefaultPacedDuration    = 10 * time.Second
	DefaultTimeout          = 3 * time.Second
	DefaultSettle           = 15 * time.Second
	DefaultWait             = 30 * time.Second
	DefaultDoctorWait       = time.Second
	DefaultJoinWait         = time.Minute
	DefaultTrial            = 3 * time.Second
	DefaultHeadroom         = 0.3
	DefaultPayShare         = 0.8
	DefaultCancelShare      = 0.1
)

// Config says what to judge and how. A field means the same as the command's flag of that name, and
// errors name the flag. A zero field has the flag's default. Where zero is itself a valid value, the
// field is a pointer: new(0) gives zero, and nil the default.
type Config struct {
	// Exactly one of these three says what to judge.
	Targets   []string // the URLs of running nodes
	Reference bool     // start the bundled server
	App       string   // start the entry in this folder from its app.yml

	// API is the path of an API file, which describes any shop. It takes the place of Scenario and Data.
	API string
	// PayShare and CancelShare are the shares of the rush's orders that buyers pay for and cancel, if
	// the API file says how. The other buyers walk away.
	PayShare, CancelShare *float64

	Scenario string // by default, the one that Data is for
	// Data is what the server starts with. Nil is the built-in dataset, or with App a new one for each seed.
	Data *dataset.Dataset

	// For nodes that the judge starts.
	Nodes        int
	Port         int    // of the first node; zero gives each any free port
	Redis, MySQL string // URLs of your own stores, in place of private ones
	Reset        bool   // empty those stores first
	StartTimeout time.Duration
	Faults       []string // Reference only
	Stock        string   // Reference only

	Concurrency      int
	Timeout          time.Duration  // for one request
	Hold             time.Duration  // how long the server's holds last
	Wait             *time.Duration // for the nodes to come up
	Seed             *uint64        // nil is random
	ReuseConnections bool
	CloseNormally    bool          // --close normal
	PortableEngine   bool          // --engine portable
	Access           engine.Access // --host, --tls-name, --ca and --insecure

	Settle    *time.Duration // how long the administrator's list may lag
	KeepGoing *bool          // after a failed check; nil is true
	Strict    bool           // fail on warnings too
	Waive     []string       // rules that only warn
	Gates     Gates

	// Workers is how many machines send the load. They read their secret from JUDGE_JOIN_TOKEN.
	Workers                             int
	JoinWait                            time.Duration
	NATSListen                          string
	NATS, NATSCreds, NATSCA, NATSDomain string

	// Only names the phases or the rules of a partial run. For Replay, it names the rules to try.
	Only []string

	// Only Run reads these.
	Name     string
	Rate     string // as in "2000/s"
	Duration time.Duration
	Runs     int // with Targets, it needs an API file that has new_item
	KillNode bool

	// ShowSecrets makes Try show passwords, cookies and tokens.
	ShowSecrets bool

	// Capacity reads these, and Doctor all but Trial.
	Trial    time.Duration
	Expect   int           // buyers in the planned sale
	Within   time.Duration // how long they take to arrive
	Headroom *float64      // the share to add to their rate

	// Out is the folder for the history, reports and logs. If it is empty, none are saved.
	Out string
	// Progress, if set, gets what the command prints on standard error, from several goroutines.
	Progress io.Writer
}

func (c *Config) startsNodes() bool { return c.Targets == nil }

func (c *Config) nodeCount() int {
	switch {
	case !c.startsNodes():
		return len(c.Targets)
	case c.Reference:
		return cmp.Or(c.Nodes, 1)
	}
	return cmp.Or(c.Nodes, 3)
}

func (c *Config) validateRanges(sale *sales.Scenario) error {
	const maxConcurrency = 10_000_000
	switch {
	case c.Concurrency < 0 || c.Concurrency > maxConcurrency:
		return fmt.Errorf("--concurrency runs from 1 to %d", maxConcurrency)
	case c.Timeout < 0:
		return errors.New("--timeout must be above zero, as in 3s")
	case c.Hold != 0 && c.Hold <= history.ExpiryGrace:
		return fmt.Errorf("--hold must be longer than the %v by which a hold may expire early or late", history.ExpiryGrace)
	case c.Hold != 0 && !sale.HasHolds():
		return fmt.Errorf("the %s sale has no holds, so --hold does not apply", sale.Name)
	case valueOr(c.Settle, 0) < 0 || valueOr(c.Wait, 0) < 0:
		return errors.New("--settle and --wait cannot be below zero")
	case c.Runs < 0 || c.Runs > results.MaxRuns || c.Duration < 0:
		return fmt.Errorf("--runs is from 1 to %d, and --duration cannot be below zero", results.MaxRuns)
	}
	return cmp.Or(c.validateShares(sale.File), sales.ValidateRules(c.Waive))
}

// validateOnly refuses what a partial run would otherwise ignore.
func (c *Config) validateOnly() error {
	if len(c.Only) == 0 {
		return nil
	}
	g := &c.Gates
	forRush := map[string]bool{
		"rate": c.Rate != "", "duration": c.Duration != 0, "kill-node": c.KillNode, "workers": c.Workers != 0,
		"min-score": g.MinScore != nil, "min-accuracy": valueOr(g.MinAccuracy, 0) != 0, "max-p99": valueOr(g.MaxP99, 0) != 0 || len(g.StepP99) > 0,
	}
	switch {
	case g.Baseline != "":
		return errors.New("a partial run cannot be compared with a baseline: leave out --only or --baseline")
	case !slices.Contains(c.Only, history.Rush.String()):
		return onlyWith("a whole run, or --only rush", forRush)
	case c.Workers != 0 && c.API == "":
		return errors.New("with a built-in API, --workers needs a whole run, as the workers get their users before the server is read")
	}
	return nil
}

func (c *Config) validateTarget() error {
	// Requiring exactly one means that an empty variable in a script cannot give a pass.
	given := map[string]bool{"target": c.Targets != nil, "reference": c.Reference, "app": c.App != ""}
	if len(setFlags(given)) != 1 {
		return errors.New("say what to judge with exactly one of --target URL, --reference and --app DIR")
	}
	if err := onlyWith("--reference", map[string]bool{"fault": c.Faults != nil, "stock": c.Stock != ""}); err != nil && !c.Reference {
		return err
	}
	switch {
	case !c.startsNodes():
		_, err := engine.ParseTargets(c.Targets, c.Access)
		return errors.Join(err, onlyWith("--app or --reference", map[string]bool{
			"nodes": c.Nodes != 0, "port": c.Port != 0, "redis": c.Redis != "", "mysql": c.MySQL != "", "reset": c.Reset,
			"start-timeout": c.StartTimeout != 0, "kill-node": c.KillNode, "runs": c.Runs != 0 && c.API == "",
		}))
	case c.Nodes < 0 || c.Nodes > launcher.MaxNodes:
		return fmt.Errorf("--nodes runs from 1 to %d", launcher.MaxNodes)
	case c.Port < 0 || c.Port+c.nodeCount()-1 > math.MaxUint16:
		return fmt.Errorf("--port runs from 1 to %d, with one port for each node", math.MaxUint16)
	case c.KillNode && c.nodeCount() < 2:
		return errors.New("--kill-node needs a node to be left: give --nodes 2 or more")
	}
	return nil
}

// onlyWith returns an error that names one of the flags that are set, if any is.
func onlyWith(needed string, isSet map[string]bool) error {
	if names := setFlags(isSet); len(names) > 0 {
		return fmt.Errorf("--%s applies only with %s", names[0], needed)
	}
	return nil
}

func setFlags(isSet map[string]bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(isSet)), func(name string) bool { return !isSet[name] })
}

func valueOr[T any](value *T, fallback T) T {
	if value == nil {
		return fallback
	}
	return *value
}

// The defaults of Gates.
const (
	DefaultMinAccuracy         = 0.9
	DefaultMaxRegression       = 0.1
	DefaultCapacityMinAccuracy = 0.99
	DefaultCapacityMaxP99      = 100 * time.Millisecond
)

// Gates are what a correct server must also reach to pass. A nil field keeps the default, or in
// Check the run's own gate. Capacity reads only MinAccuracy, MaxP99 and StepP99.
type Gates struct {
	MinScore      *int
	MinAccuracy   *float64                 // the share of buyers who get the right outcome; 0 for no gate
	MaxP99        *time.Duration           // for every step; 0 for no gate
	StepP99       map[string]time.Duration // for single steps, in place of MaxP99; 0 removes a step's limit
	Baseline      string                   // the folder of an earlier run
	MaxRegression *float64                 // the share of the baseline's score that may be lost
}

// defaultGates has none for a run that was not asked for a rush.
func defaultGates(sale *sales.Scenario, settings history.Settings) report.Gates {
	if !settings.Includes(history.Rush) {
		return report.Gates{}
	}
	return report.Gates{MinAccuracy: DefaultMinAccuracy, MaxP99: sale.MaxP99}
}

// override returns base with each gate that g sets replaced. It validates g for a run under the given conditions.
func (g Gates) override(base report.Gates, sale *sales.Scenario, conditions report.Conditions) (report.Gates, error) {
	gates, err := g.overrideLimits(base, sale)
	if err != nil {
		return gates, err
	}
	gates.MinScore = cmp.Or(g.MinScore, base.MinScore)
	if base.Baseline == nil {
		base.MaxRegression = DefaultMaxRegression
	}
	switch {
	case valueOr(g.MinScore, 0) < 0:
		return gates, errors.New("--min-score cannot be below 0")
	case g.Baseline != "":
		gates.Baseline, err = loadBaseline(g.Baseline, conditions)
	case base.Baseline == nil && g.MaxRegression != nil:
		return gates, errors.New("--max-regression needs --baseline, the folder of the run to compare with")
	case base.Baseline == nil:
		return gates, nil
	}
	gates.MaxRegression = valueOr(g.MaxRegression, base.MaxRegression)
	return gates, cmp.Or(validateShare("--max-regression", gates.MaxRegression), err)
}

// overrideLimits is override for the gates on accuracy and latency alone.
func (g Gates) overrideLimits(gates report.Gates, sale *sales.Scenario) (report.Gates, error) {
	rushKinds := []history.Kind{history.Login, history.Reserve, history.Order, history.Poll, history.Pay, history.Cancel} // of an API file
	var steps []string
	for _, endpoint := range sale.API.Endpoints {
		if endpoint.Kind != history.ListAll && (!sale.API.FromFile || slices.Contains(rushKinds, endpoint.Kind)) {
			steps = append(steps, endpoint.Name)
		}
	}
	gates.MinAccuracy = valueOr(g.MinAccuracy, gates.MinAccuracy)
	gates.MaxP99 = valueOr(g.MaxP99, gates.MaxP99)
	gates.StepP99 = maps.Collect(maps.All(gates.StepP99)) // a copy that is never nil
	lowest := gates.MaxP99
	for step, limit := range g.StepP99 {
		if !slices.Contains(steps, step) {
			return gates, fmt.Errorf("--max-p99 %q: this sale has no such step; its steps are %s", step, strings.Join(steps, ", "))
		}
		gates.StepP99[step] = limit
		lowest = min(lowest, limit)
	}
	if lowest < 0 {
		return gates, errors.New("--max-p99 takes a limit above zero, or 0 for none")
	}
	maps.DeleteFunc(gates.StepP99, func(_ string, limit time.Duration) bool { return limit == 0 })
	return gates, validateShare("--min-accuracy", gates.MinAccuracy)
}

func validateShare(flag string, share float64) error {
	if share >= 0 && share <= 1 { // false for NaN
		return nil
	}
	return fmt.Errorf("%s takes a share from 0 to 1, or a percentage from 0%% to 100%%", flag)
}

func loadBaseline(dir string, conditions report.Conditions) (*report.Baseline, error) {
	baseline, err := report.Load(dir)
	if err != nil {
		return nil, fmt.Errorf("--baseline: %w", cmp.Or(results.RefuseUnfinished(dir), err))
	}
	if baseline.Settings.IsPartial() {
		return nil, fmt.Errorf("the baseline %s is a partial run: use one that was made without --only", dir)
	}
	if differences := conditions.Differences(baseline.Conditions(), "the baseline"); differences != "" {
		return nil, fmt.Errorf("this run is not comparable with the baseline %s: %s. Use the same settings, or make a new baseline", dir, differences)
	}
	// Any score would pass against such a baseline.
	if baseline.Verdict != checker.Pass || baseline.Score == 0 {
		return nil, fmt.Errorf("the baseline %s has verdict %s and score %d: use a run that passed with a score", dir, baseline.Verdict, baseline.Score)
	}
	return baseline.Baseline(), nil
}
