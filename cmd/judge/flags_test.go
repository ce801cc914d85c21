package main

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"flashjudge/history"
	"flashjudge/report"
)

func TestFlagsReachTheRun(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	o := s.judge(t.Context(), t, "--name", "entry", "--seed", "0", "--timeout", "20s", "--duration", "200ms", "--engine", "portable",
		"--close", "normal", "--reuse-connections", "--keep-going=false", "--strict", "--waive", "oversold")
	o.want(t, report.ExitPassed, "reports are in "+o.dir)
	want := history.Settings{Scenario: "food", Name: "entry", Targets: []string{s.url}, Concurrency: 40, Timeout: 20 * time.Second, Settle: time.Second,
		Duration: 200 * time.Millisecond, CloseNormally: true, ReuseConnections: true, Strict: true, Waive: []string{"oversold"}}
	if !reflect.DeepEqual(o.Settings, want) {
		t.Errorf("got %+v, want %+v", o.Settings, want)
	}
}

// In a Config these values mean "use the default". On a command line they are mistakes.
func TestAnExplicitZeroOrEmptyValueIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	for args, want := range map[string]string{
		"run --reference --concurrency 0":            "--concurrency must be above zero",
		"run --reference --timeout 0":                "--timeout must be above zero",
		"run --reference --nodes 0":                  "--nodes must be above zero",
		"run --reference --runs 0":                   "--runs must be above zero",
		"run --reference --scenario seat --hold 0":   "--hold must be above zero",
		"run --reference --workers 1 --join-wait 0":  "--join-wait must be above zero",
		"run --reference --rate 10/s --duration 0":   "--duration must be above zero",
		"run --reference --rate=":                    "--rate is empty",
		"run --reference --scenario=":                "--scenario is empty",
		"run --reference --ca=":                      "--ca is empty",
		"run --reference --workers 1 --nats-listen=": "--nats-listen is empty",
		"capacity --reference --trial 0":             "--trial must be above zero",
		"capacity --reference --expect 0":            "--expect must be above zero",
		"selftest --runs 0":                          "--runs must be above zero",
	} {
		expectExit(t, report.ExitUsage, want, strings.Fields(args)...)
	}
}

func TestHelpAndUnknownWords(t *testing.T) {
	for args, want := range map[string]string{
		"help": "Exit codes", "--help": "Exit codes", "-h": "Exit codes", "help run": "--reference", "version": "judge ", "--version": "judge ",
	} {
		expectExit(t, report.ExitPassed, want, strings.Fields(args)...)
	}
	for args, want := range map[string]string{
		"": "Exit codes", "nope": `"nope"`, "help nope": `"nope"`, "completion": "bash", "completion nope": `"nope"`,
		"version extra": "only flags", "run --close gently": "--close is reset or normal", "run --engine fast": "--engine is tuned or portable",
	} {
		expectExit(t, report.ExitUsage, want, strings.Fields(args)...)
	}
}
