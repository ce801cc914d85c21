package main

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"flashjudge/engine"
	"flashjudge/internal/launcher"
)

// targetFlags say what to judge: running nodes, the bundled server, or an entry to start.
type targetFlags struct {
	fs        *pflag.FlagSet
	urls      []string
	reference bool
	spec      launcher.Spec
	faults    []string
	stock     string
	killNode  bool
}

func addTargetFlags(fs *pflag.FlagSet) *targetFlags {
	f := &targetFlags{fs: fs}
	fs.StringSliceVar(&f.urls, "target", nil, "judge the running nodes at this `URL`, or at several with commas between")
	fs.BoolVar(&f.reference, "reference", false, "judge the bundled server")
	fs.StringVar(&f.spec.App, "app", "", "start the entry in this `folder` from its app.yml, with your rights, and judge it")
	fs.IntVar(&f.spec.Nodes, "nodes", 0, "how many `nodes` to start (default 3 with --app, 1 with --reference)")
	fs.StringVar(&f.spec.RedisURL, "redis", "", "give the started nodes this redis:// `URL` in place of a private Redis")
	fs.StringVar(&f.spec.MySQLURL, "mysql", "", "give the started nodes this mysql:// `URL` in place of a private MariaDB")
	fs.BoolVar(&f.spec.Reset, "reset", false, "empty the databases that --redis and --mysql name")
	fs.DurationVar(&f.spec.StartTimeout, "start-timeout", launcher.DefaultStartTimeout, "how long started nodes have to build and listen")
	fs.StringSliceVar(&f.faults, "fault", nil, "with --reference: turn on this `fault`; judge serve --list-faults names them")
	fs.StringVar(&f.stock, "stock", "", "with --reference on Redis: `how` food is counted, shared or quota")
	return f
}

func (f *targetFlags) launches() bool { return !f.fs.Changed("target") }

// check insists on exactly one form, so that an empty variable in a script is not a pass.
func (f *targetFlags) check(access engine.Access) error {
	forms := 0
	for _, given := range []bool{f.fs.Changed("target"), f.reference, f.fs.Changed("app")} {
		if given {
			forms++
		}
	}
	if forms != 1 {
		return errors.New("say what to judge with exactly one of --target URL, --reference and --app DIR")
	}
	if !f.reference {
		if err := refuseFlags(f.fs, "--reference", "fault", "stock"); err != nil {
			return err
		}
	}
	if !f.launches() {
		_, err := engine.ParseTargets(f.urls, access)
		return errors.Join(err, refuseFlags(f.fs, "--app or --reference", "nodes", "redis", "mysql", "reset", "start-timeout", "kill-node", "runs"))
	}
	if !f.fs.Changed("nodes") {
		if f.spec.Nodes = 3; f.reference {
			f.spec.Nodes = 1
		}
	}
	switch {
	case !f.reference && f.spec.App == "":
		return errors.New("--app is empty: name the folder that holds app.yml")
	case f.spec.Nodes < 1 || f.spec.Nodes > launcher.MaxNodes:
		return fmt.Errorf("--nodes runs from 1 to %d", launcher.MaxNodes)
	case f.killNode && f.spec.Nodes < 2:
		return errors.New("--kill-node needs a node to be left: give --nodes 2 or more")
	}
	return nil
}

func refuseFlags(fs *pflag.FlagSet, needed string, names ...string) error {
	for _, name := range names {
		if fs.Changed(name) {
			return fmt.Errorf("--%s applies only with %s", name, needed)
		}
	}
	return nil
}

func (f *targetFlags) nodeCount() int { return max(len(f.urls), f.spec.Nodes) }
