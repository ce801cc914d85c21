package main

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"flashjudge/internal/testenv"
)

func TestMain(m *testing.M) {
	// Most of these tests wait on a server far more than they compute. A -parallel flag still overrides this.
	testing.Init()
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	testscript.Main(m, map[string]func(){"judge": main})
}

// TestScripts runs the real command as a user would. In a script, `exits N PROGRAM ARGS...` checks
// the exit code, and `needs PROGRAM` skips without it.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/scripts",
		Setup: func(env *testscript.Env) error {
			env.Values["test"] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				code := 0
				if err := ts.Exec(args[1], args[2:]...); err != nil {
					exit, ok := errors.AsType[*exec.ExitError](err)
					if !ok {
						ts.Fatalf("%v", err)
					}
					code = exit.ExitCode()
				}
				if strconv.Itoa(code) != args[0] {
					ts.Fatalf("exit code %d, want %s", code, args[0])
				}
			},
			"needs": func(ts *testscript.TestScript, _ bool, args []string) {
				testenv.Program(ts.Value("test").(testing.TB), args[0])
			},
		},
	})
}

// The rules' page in the docs is made from the catalogue.
func TestRulesPageIsCurrent(t *testing.T) {
	_, want := printed(t, "rules", "--format", "markdown")
	if got, err := os.ReadFile("../../docs/rules.md"); err != nil || string(got) != want {
		t.Fatalf("run `go run ./cmd/judge rules --format markdown > docs/rules.md` (%v)", err)
	}
}
