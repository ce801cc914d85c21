package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"flashjudge/capacity"
)

const maxExpected = 1_000_000_000

// demandFlags describe a planned sale. `capacity` and `doctor` share them.
type demandFlags struct {
	fs       *pflag.FlagSet
	planned  capacity.Demand
	headroom string
}

func addDemandFlags(fs *pflag.FlagSet) *demandFlags {
	f := &demandFlags{fs: fs}
	fs.IntVar(&f.planned.Buyers, "expect", 0, "plan for a sale of this many `buyers`")
	fs.DurationVar(&f.planned.Within, "within", 0, "how long the expected buyers take to arrive")
	fs.StringVar(&f.headroom, "headroom", "30%", "the `share` to add to the expected rate")
	return f
}

// demand returns nil if no sale is planned.
func (f *demandFlags) demand() (_ *capacity.Demand, err error) {
	switch d := f.planned; {
	case !f.fs.Changed("expect"):
		return nil, refuseFlags(f.fs, "--expect", "within", "headroom")
	case d.Buyers < 1 || d.Buyers > maxExpected:
		return nil, fmt.Errorf("--expect runs from 1 to %d", maxExpected)
	case d.Within < time.Millisecond:
		return nil, errors.New("--expect needs --within, of 1ms or more, as in --expect 50000 --within 30s")
	}
	f.planned.Headroom, err = parseShare("--headroom", f.headroom)
	return &f.planned, err
}
