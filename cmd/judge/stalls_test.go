//go:build unix

package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"flashjudge/report"
	"flashjudge/scenario"
)

// rushLogins returns a function that counts the logins of the rush. It returns zero for any other request.
func (s *shop) rushLogins() func(body []byte) int64 {
	inRush, users := map[string]bool{}, s.data.Users
	// The preflight also logs in as the middle user and the last one.
	for _, u := range users[len(users)-scenario.RushUsers(len(users))+1 : len(users)-1] {
		inRush[u.Name] = true
	}
	var logins atomic.Int64
	return func(body []byte) int64 {
		var login struct{ Username string }
		if json.Unmarshal(body, &login) != nil || !inRush[login.Username] {
			return 0
		}
		return logins.Add(1)
	}
}

// judgeStopped runs the judge as a child process, and stops it for 3 s, which is longer than its
// timeout, at the 8th login of the rush. The server takes at least loginTime for those logins.
func judgeStopped(t *testing.T, loginTime time.Duration, flags ...string) outcome {
	t.Helper()
	s := openShop(t)
	countLogin, stopNow := s.rushLogins(), make(chan struct{})
	s.watch(t, func(_ *http.Request, body []byte) {
		n := countLogin(body)
		if n == 8 {
			close(stopNow)
		}
		if n > 0 {
			time.Sleep(loginTime)
		}
	})
	o := outcome{dir: t.TempDir()}
	var output strings.Builder
	child := exec.CommandContext(t.Context(), "judge", slices.Concat(
		[]string{"run", "--verbose", "--target", s.url, "--data", s.dataDir, "--out", o.dir, "--settle", "1s", "--timeout", "2s"}, flags)...)
	child.Stdout, child.Stderr = &output, &output
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		select {
		case <-stopNow:
			_ = child.Process.Signal(syscall.SIGSTOP) // if this fails, the report has no stall
			time.Sleep(3 * time.Second)
			_ = child.Process.Signal(syscall.SIGCONT)
		case <-ended:
		}
	}()
	_ = child.Wait() // the exit code says how it ended
	close(ended)
	o.code, o.output = child.ProcessState.ExitCode(), output.String()
	o.Report = loadedReport(t, o.dir)
	return o
}

func TestStoppedJudgeDoesNotBlameTheServer(t *testing.T) {
	for name, flags := range map[string][]string{
		"tuned":           {"--concurrency", "40", "--duration", "2s"},
		"portable":        {"--concurrency", "40", "--duration", "2s", "--engine", "portable"},
		"tuned, paced":    {"--concurrency", "6", "--rate", "40/s", "--duration", "600ms"},
		"portable, paced": {"--concurrency", "6", "--rate", "40/s", "--duration", "600ms", "--engine", "portable"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := judgeStopped(t, 20*time.Millisecond, append(flags, "--max-p99", "2500ms", "--min-accuracy", "1")...)
			o.want(t, report.ExitInconclusive, "the judge was stalled", "inconclusive")
			if !o.Rush.JudgeLimited || o.Accuracy != 1 || o.Nodes[0].ErrorCount() > 0 || o.Rush.Pace != nil && o.Rush.Pace.Missed > 0 {
				t.Errorf("accuracy %v, errors %v, arrivals %+v:\n%s", o.Accuracy, o.Nodes[0].Errors, o.Rush.Pace, o.output)
			}
		})
	}
}

func TestStallDoesNotExcuseASlowServer(t *testing.T) {
	t.Parallel()
	o := judgeStopped(t, 400*time.Millisecond, "--concurrency", "4", "--duration", "4s", "--max-p99", "login=10ms")
	o.want(t, report.ExitFailed, "the judge was stalled")
}

func TestDeadServerIsNotJudgeLimited(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	countLogin := s.rushLogins()
	var front atomic.Pointer[httptest.Server]
	front.Store(s.watch(t, func(_ *http.Request, body []byte) {
		if countLogin(body) == 1 {
			_ = front.Load().Listener.Close()
			front.Load().CloseClientConnections()
		}
	}))
	o := s.judge(t.Context(), t, "--timeout", "1s", "--concurrency", "1")
	if o.Rush.Requests == 0 || o.Rush.JudgeLimited || strings.Contains(o.output, "Judge-limited") {
		t.Error(o.output)
	}
}
