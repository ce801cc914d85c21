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
	"slices"
	"time"

	"flashjudge/dataset"
	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/internal/launcher"
	"flashjudge/internal/results"
	"flashjudge/internal/sales"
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
)

// Config says what to judge and how. A field means the same as the command's flag of that name, and
// errors name the flag. A zero field has the flag's default. Where zero is itself a valid value, the
// field is a pointer: new(0) gives zero, and nil the default.
type Config struct {
	// Exactly one of these three says what to judge.
	Targets   []string // the URLs of running nodes
	Reference bool     // start the bundled server
	App       string   // start the entry in this folder from its app.yml

	Scenario string
	// Data is what the server starts with. Nil is the built-in dataset, or with App a new one for each seed.
	Data *dataset.Dataset

	// For nodes that the judge starts.
	Nodes        int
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

	// Only Run reads these.
	Name     string
	Rate     string // as in "2000/s"
	Duration time.Duration
	Runs     int
	KillNode bool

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
	case c.Hold != 0 && !sale.Holds:
		return fmt.Errorf("the %s sale has no holds, so --hold does not apply", sale.Name)
	case valueOr(c.Settle, 0) < 0 || valueOr(c.Wait, 0) < 0:
		return errors.New("--settle and --wait cannot be below zero")
	case c.Runs < 0 || c.Runs > results.MaxRuns || c.Duration < 0:
		return fmt.Errorf("--runs is from 1 to %d, and --duration cannot be below zero", results.MaxRuns)
	}
	return sales.ValidateRules(c.Waive)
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
			"nodes": c.Nodes != 0, "redis": c.Redis != "", "mysql": c.MySQL != "", "reset": c.Reset,
			"start-timeout": c.StartTimeout != 0, "kill-node": c.KillNode, "runs": c.Runs != 0,
		}))
	case c.Nodes < 0 || c.Nodes > launcher.MaxNodes:
		return fmt.Errorf("--nodes runs from 1 to %d", launcher.MaxNodes)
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
