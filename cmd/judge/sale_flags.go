package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/spf13/pflag"

	"flashjudge/dataset"
	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/internal/wire"
	"flashjudge/reference"
	"flashjudge/scenario"
)

const maxConcurrency = 10_000_000

// saleFlags say which sale is on and how to talk to it. `run`, `capacity` and `doctor` share them.
type saleFlags struct {
	fs       *pflag.FlagSet
	settings history.Settings
	access   engine.Access
	data, ca string
	engine   string
	close    string
	wait     time.Duration
}

func addSaleFlags(fs *pflag.FlagSet, wait time.Duration) *saleFlags {
	f := &saleFlags{fs: fs}
	s := &f.settings
	addScenarioFlag(fs, &s.Scenario)
	addDataFlag(fs, &f.data)
	fs.IntVar(&s.Concurrency, "concurrency", 1000, "how many `buyers` there are at once")
	fs.DurationVar(&s.Timeout, "timeout", 3*time.Second, "how long a request may take")
	fs.DurationVar(&s.Hold, "hold", reference.DefaultHold, "how long the server holds seats")
	fs.Uint64Var(&s.Seed, "seed", 0, "the `number` that the buyers' choices follow from (default random, and recorded)")
	fs.BoolVar(&s.ReuseConnections, "reuse-connections", false, "keep connections from one buyer to the next")
	fs.StringVar(&f.close, "close", "reset", "`how` connections are closed: reset, which costs least, or normal, for servers that log each reset")
	fs.DurationVar(&f.wait, "wait", wait, "how long the nodes have to come up")
	fs.StringVar(&f.access.Host, "host", "", "the Host header to send, as `NAME`")
	fs.StringVar(&f.access.ServerName, "tls-name", "", "the `NAME` that certificates must have (default that of --host, or of the target)")
	fs.StringVar(&f.ca, "ca", "", "a PEM `file` of certificates to trust in place of the system's")
	fs.BoolVar(&f.access.Insecure, "insecure", false, "accept any certificate")
	fs.StringVar(&f.engine, "engine", "tuned", "`how` load is sent: tuned (epoll, on Linux) or portable")
	return f
}

func addScenarioFlag(fs *pflag.FlagSet, name *string) {
	fs.StringVar(name, "scenario", sales[0].name, "the `kind` of sale: "+saleNames())
}

func addDataFlag(fs *pflag.FlagSet, source *string) {
	fs.StringVar(source, "data", "", "`source` of users and goods: a CSV folder, a .sql dump, a mysql:// URL or mysql (default built in)")
}

// addJudgingFlags adds what bears on the verdict.
func (f *saleFlags) addJudgingFlags() {
	s := &f.settings
	f.fs.DurationVar(&s.Settle, "settle", 15*time.Second, "how long the administrator's list may lag")
	f.fs.BoolVar(&s.KeepGoing, "keep-going", true, "go on after a failed check while buyers can buy; --keep-going=false stops there")
	f.fs.BoolVar(&s.Strict, "strict", false, "fail on warnings too")
	f.fs.StringSliceVar(&s.Waive, "waive", nil, "make this `rule` a warning; may be repeated")
}

// randomSeed fits a JSON number that any reader keeps whole.
func randomSeed() uint64 { return rand.Uint64N(1e15) }

// config checks the flags, and returns a run's settings but for its targets and data.
func (f *saleFlags) config() (*sale, scenario.Config, error) {
	s, err := findSale(f.settings.Scenario)
	if err == nil {
		err = errors.Join(f.check(s), checkRules(f.settings.Waive))
	}
	if err == nil && f.fs.Changed("ca") {
		f.access.CA, err = os.ReadFile(f.ca)
	}
	if err != nil {
		return nil, scenario.Config{}, err
	}
	config := scenario.Config{Settings: f.settings, Access: f.access, Portable: f.engine == "portable",
		NewSale: s.buyers, Oracle: s.oracle, Version: version(), Wait: f.wait}
	config.Settings.CloseNormally = f.close == "normal"
	if !f.fs.Changed("seed") {
		config.Settings.Seed = randomSeed()
	}
	if !s.holds {
		config.Settings.Hold = 0
	}
	return s, config, nil
}

func (f *saleFlags) check(s *sale) error {
	switch set := f.settings; {
	case set.Concurrency < 1 || set.Concurrency > maxConcurrency:
		return fmt.Errorf("--concurrency runs from 1 to %d", maxConcurrency)
	case set.Timeout <= 0:
		return errors.New("--timeout must be above zero, as in 3s")
	case set.Hold <= wire.HoldGrace:
		return fmt.Errorf("--hold must be longer than the %v of grace round a hold's end", wire.HoldGrace)
	case set.Settle < 0 || f.wait < 0:
		return errors.New("--settle and --wait cannot be below zero")
	case f.engine != "tuned" && f.engine != "portable":
		return errors.New("--engine is tuned or portable")
	case f.close != "reset" && f.close != "normal":
		return errors.New("--close is reset or normal")
	case f.fs.Changed("hold") && !s.holds:
		return fmt.Errorf("the %s sale has no holds, so --hold does not apply", s.name)
	case f.fs.Changed("data") && f.data == "":
		return errors.New("--data is empty: name a dataset, or leave the flag out for the built-in one")
	}
	return nil
}

func (f *saleFlags) openData(ctx context.Context) (*dataset.Dataset, error) {
	return dataset.Open(ctx, f.data, f.settings.Scenario)
}
