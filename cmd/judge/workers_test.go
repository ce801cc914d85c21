package main

import (
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"flashjudge/internal/fleet"
	"flashjudge/report"
)

func TestFleetFlagsAreChecked(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	for flags, want := range map[string]string{
		"--nats-listen 127.0.0.1:0":     "applies only with --workers",
		"--workers 0":                   "--workers must be above zero",
		"--workers 1001":                "--workers runs from 1",
		"--workers 41":                  "cannot be below --workers",
		"--workers 1 --nats=":           "--nats is empty",
		"--workers 1 --nats-ca x":       "applies only with --nats",
		"--workers 1 --nats-domain hub": "applies only with --nats",
		"--workers 1 --nats nats://127.0.0.1:1 --nats-domain a.b":           "--nats-domain is one word",
		"--workers 1 --nats a:1":                                            "nats://HOST:PORT",
		"--workers 1 --nats nats://a:1 --nats-listen a:1":                   "not both",
		"--workers 1 --nats-listen " + strings.TrimPrefix(s.url, "http://"): "a free HOST:PORT",
	} {
		s.judge(t.Context(), t, strings.Fields(flags)...).want(t, report.ExitUsage, want)
	}
}

func TestTooFewWorkersSpendNothingAndAGivenSecretIsNotPrinted(t *testing.T) {
	const secret = "a-secret-of-the-users-own"
	t.Setenv(fleet.SecretVariable, secret)
	s := openShop(t)
	s.watch(t, func(r *http.Request, _ []byte) { t.Errorf("the server was asked for %s", r.URL.Path) })
	o := s.judge(t.Context(), t, "--workers", "2", "--nats-listen", "127.0.0.1:0", "--join-wait", "10ms")
	o.want(t, report.ExitUsage, "only 0 of the 2 workers")
	if strings.Contains(o.output, secret) {
		t.Errorf("the secret is in:\n%s", o.output)
	}
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

func TestThePrintedLineJoinsAWorker(t *testing.T) {
	t.Setenv(fleet.SecretVariable, "")
	s, dir, line := openShop(t), t.TempDir(), regexp.MustCompile(fleet.SecretVariable+`=(\S+) judge (.*)`)
	ctx, stop := context.WithCancel(t.Context())
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stop()
	progress := writerFunc(func(p []byte) {
		if m := line.FindStringSubmatch(string(p)); m != nil {
			t.Setenv(fleet.SecretVariable, m[1])
			for range 2 {
				workers.Go(func() { execute(ctx, io.Discard, io.Discard, append(strings.Fields(m[2]), "--name", "box")) })
			}
		}
	})
	var out strings.Builder
	code := execute(ctx, &out, progress, []string{"run", "--verbose", "--target", s.url, "--data", s.dataDir, "--out", dir,
		"--workers", "2", "--nats-listen", "127.0.0.1:0", "--concurrency", "40", "--timeout", "1m", "--rate", "500/s", "--duration", "1s"})
	outcome{code: code, output: out.String()}.want(t, report.ExitPassed, "box ", "box-2", "500 buyers")
}
