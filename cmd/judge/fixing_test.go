package main

import (
	"bufio"
	"context"
	"io"
	"net"
	"os"
	"regexp"
	"strings"
	"testing"

	"flashjudge/dataset"
	"flashjudge/examples"
	"flashjudge/report"
)

func (s *shop) command(t *testing.T, args ...string) outcome {
	t.Helper()
	return command(t, append(args, "--target", s.url, "--data", s.dataDir)...)
}

func TestAPartialRunSaysSoAndIsNotCompared(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	checks := s.judge(t.Context(), t, "--only", "checks")
	checks.want(t, report.ExitPassed, "PASS  food sale, partial run (--only checks)")
	if strings.Contains(checks.output, "score ") || len(checks.Gates) > 0 {
		t.Errorf("a run with no rush has a score or gates:\n%s", checks.output)
	}
	command(t, "report", checks.dir).want(t, report.ExitPassed, "partial run")

	rush := s.judge(t.Context(), t, "--only", "rush")
	rush.want(t, report.ExitPassed, "score ", "already had")
	command(t, "rank", rush.dir).want(t, report.ExitUsage, "partial run")
	s.judge(t.Context(), t, "--baseline", rush.dir).want(t, report.ExitUsage, "partial run")
	s.judge(t.Context(), t).want(t, report.ExitUsage, "already has orders", "--only")
}

func TestAPartialRunThatFindsNothingLeftIsNoPass(t *testing.T) {
	t.Parallel()
	s := serveShop(t, dataset.Generate(dataset.Spec{Users: 2000, Foods: 2, Stock: 20}))
	s.judge(t.Context(), t, "--only", "rush").want(t, report.ExitPassed)
	s.judge(t.Context(), t, "--only", "races").want(t, report.ExitInconclusive, "oversold was not tested")
	s.judge(t.Context(), t, "--only", "checks").want(t, report.ExitInconclusive, "lost-order was not tested")
}

func TestOnlySaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]string{
		"--only check":                     `not "check"`,
		"--only seat-sold-twice":           "a rule of the food sale",
		"--only checks,oversold":           "not both",
		"--only=":                          "--only is empty",
		"--only checks --min-score 5":      "--min-score applies only with a whole run, or --only rush",
		"--only rush --baseline somewhere": "cannot be compared",
		"--only rush --workers 2":          "--workers needs a whole run",
	} {
		command(t, append([]string{"run", "--reference", "--out", t.TempDir()}, strings.Fields(flags)...)...).want(t, report.ExitUsage, want)
	}
}

func TestARunIsShortAndLeadsToAReplay(t *testing.T) {
	t.Parallel()
	data := dataset.Generate(dataset.Spec{Users: 4000, Foods: 20, Stock: 330})
	broken, dir := serveShop(t, data, "stock-by-row", "english-messages"), t.TempDir()
	run := broken.command(t, "run", "--out", dir, "--only", "checks,exploration", "--settle", "1s")
	run.want(t, report.ExitFailed, "violation: oversold", "Fix:", "After a fix: judge replay "+dir+" --target "+broken.url+" --data "+broken.dataDir)
	if strings.Contains(run.output, "sent at") || strings.Contains(run.output, "Set-up") {
		t.Errorf("the output has the long tables:\n%s", run.output)
	}

	halfFixed := serveShop(t, data, "english-messages")
	halfFixed.command(t, "replay", dir).want(t, report.ExitFailed, "Showed again: wrong-message", "Did not show again: oversold")
	halfFixed.command(t, "replay", dir, "--rule", "oversold").want(t, report.ExitPassed, "Also broken, but not replayed: wrong-message", "Tried:")
	halfFixed.command(t, "replay", dir, "--rule", "crash").want(t, report.ExitUsage, "did not break crash")
	halfFixed.command(t, "replay", t.TempDir()).want(t, report.ExitUsage, "has no report.json")
	command(t, "replay", dir, "--api", "shop.yaml", "--target", halfFixed.url).want(t, report.ExitUsage, "leave out --api")
}

func TestALongWaitSaysWhatItIsFor(t *testing.T) {
	t.Parallel()
	s := serveShop(t, dataset.Generate(dataset.Spec{Users: 8000, Foods: 10, Stock: 2000}), "lost-order")
	s.judge(t.Context(), t, "--only", "rush", "--settle", "4s").want(t, report.ExitFailed, "s more for every order to be listed (--settle)")
}

func TestUpPrintsCommandsThatWork(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancel(t.Context())
	printed, w := io.Pipe()
	exit := make(chan int)
	args := []string{"up", "--reference", "--data", openShop(t).dataDir}
	go func() {
		code := execute(ctx, w, io.Discard, args)
		w.Close()
		exit <- code
	}()
	var output string
	for lines := bufio.NewScanner(printed); !strings.Contains(output, "/env") && lines.Scan(); {
		output += lines.Text() + "\n"
	}
	found := regexp.MustCompile(`(?s)judge (run --only checks [^\n]*).* \. (\S+)`).FindStringSubmatch(output)
	if found == nil {
		t.Fatalf("there is no command in:\n%s", output)
	}
	command(t, append(strings.Fields(found[1]), "--out", t.TempDir())...).want(t, report.ExitPassed)
	if env, err := os.ReadFile(found[2]); err != nil || !strings.Contains(string(env), "export 'NODE_1=http://127.0.0.1:") {
		t.Errorf("the file of variables has %q: %v", env, err)
	}
	stop()
	if code := <-exit; code != report.ExitPassed {
		t.Errorf("the exit code is %d", code)
	}
	if _, err := os.Stat(found[2]); err == nil {
		t.Error("the file of variables was left behind")
	}
}

func TestUpRefusesAPortThatIsInUse(t *testing.T) {
	t.Parallel()
	_, port, _ := net.SplitHostPort(strings.TrimPrefix(openShop(t).url, "http://"))
	command(t, "up", "--reference", "--port", port).want(t, report.ExitUsage, "listen tcp 127.0.0.1:"+port)
}

func TestAStockThatTryHasUsedIsNamed(t *testing.T) {
	t.Parallel()
	s := serveAPI(t, correctShop())
	s.write(t, examples.MinimalFile)
	s.command(t, "try").want(t, report.ExitPassed, "Restock it before a run")
	s.run(t).want(t, report.ExitInconclusive, "restock it or correct that line")
}

func TestTheDoctorStartsNodes(t *testing.T) {
	t.Parallel()
	if o := command(t, "doctor", "--reference", "--concurrency", "20"); o.code == report.ExitUsage || !strings.Contains(o.output, "no orders yet") {
		t.Errorf("got exit %d and:\n%s", o.code, o.output)
	}
}
