// Package launcher starts, measures and stops the local processes of a run: an app's nodes, a
// private Redis and a private MariaDB.
package launcher

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
)

// program describes a server to run.
type program struct {
	name    string // for messages, such as "node 2"
	address string // where it must listen
	argv    []string
	env     []string // added to the judge's own
	dir     string   // where it runs; empty for the judge's working folder
	temp    string   // its temporary folder, which the supervisor removes if the judge is killed
	log     string   // the file that its output is appended to
}

// newProgram returns a program with a free address and a new temporary folder, named after kind.
func newProgram(kind, name, log string) (p program, err error) {
	p = program{name: name, log: log}
	if p.address, err = freeAddress(); err != nil {
		return p, err
	}
	if p.temp, err = os.MkdirTemp("", "judge-"+kind+"-"); err != nil {
		return p, err
	}
	p.temp, err = filepath.Abs(p.temp)
	return p, err
}

// process is a running program and its descendants, under a supervisor.
type process struct {
	program
	supervisor *exec.Cmd
	stdin      io.WriteCloser
	logStart   int64
	killed     atomic.Bool
	lastCPU    atomic.Int64
	done       chan struct{} // closed once the whole tree has ended
	status     string        // how it ended; valid once done is closed
}

func (p program) start() (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	log, logStart, err := openLog(p.log)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	var status bytes.Buffer
	supervisor := exec.Command(self, append([]string{p.temp}, p.argv...)...)
	supervisor.Args[0] = supervisorName
	supervisor.Dir = p.dir
	supervisor.Env = append(supervisor.Environ(), p.env...)
	supervisor.Stdout, supervisor.Stderr = &status, log
	// Ctrl-C must reach only the judge, which lets requests finish before it stops the servers.
	supervisor.SysProcAttr = newProcessGroup()
	stdin, err := supervisor.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := supervisor.Start(); err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", p.name, err)
	}

	proc := &process{program: p, supervisor: supervisor, stdin: stdin, logStart: logStart, done: make(chan struct{})}
	go func() {
		err := supervisor.Wait()
		proc.status = cmp.Or(strings.TrimSpace(status.String()), fmt.Sprint(err))
		close(proc.done)
	}()
	return proc, nil
}

// kill ends the process and its descendants at once, and returns when they are gone.
func (p *process) kill() {
	if !p.exited() {
		p.killed.Store(true)
		_, _ = p.stdin.Write([]byte{stopByte}) // fails only if the supervisor has just ended
	}
	<-p.done
}

func (p *process) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// waitUntil polls until ready reports true. It fails if the process exits, the timeout passes or the
// context ends first. goal completes the error's sentence "did not ...".
func (p *process) waitUntil(ctx context.Context, timeout time.Duration, goal string, ready func() bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("gave up after %v", timeout))
	defer cancel()
	const minPause, maxPause = 2 * time.Millisecond, 50 * time.Millisecond
	for pause := minPause; ; pause = min(pause*3/2, maxPause) {
		exited := p.exited()
		if ready() {
			return nil
		}
		if exited {
			return p.newError(fmt.Sprintf("ended (%s) and did not %s", p.status, goal))
		}
		select {
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.Canceled) {
				return ctx.Err()
			}
			return fmt.Errorf("%w: %w", context.Cause(ctx), p.newError("did not "+goal))
		case <-time.After(pause):
		}
	}
}
