// Package launcher starts what a run needs on this machine (an entry's nodes, a private Redis, a
// private MariaDB), measures it, and ends all of it again.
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
	"strings"
	"sync/atomic"
	"time"
)

// program is something to run.
type program struct {
	name string // for messages, such as "node 2"
	argv []string
	env  []string // added to the judge's own
	dir  string   // where it runs; empty for the judge's working folder
	temp string   // a folder of ours to remove should the judge be killed
	log  string   // the file that its output is appended to
}

// process is a running program, with all that it starts, under a keeper.
type process struct {
	program
	keeper   *exec.Cmd
	lifeline io.WriteCloser
	logStart int64
	killed   atomic.Bool
	lastCPU  atomic.Int64
	done     chan struct{} // closed once the whole tree has ended
	status   string        // how it ended; valid once done is closed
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
	keeper := exec.Command(self, append([]string{p.temp}, p.argv...)...)
	keeper.Args[0] = keeperName
	keeper.Dir = p.dir
	keeper.Env = append(keeper.Environ(), p.env...)
	keeper.Stdout, keeper.Stderr = &status, log
	// Ctrl-C must reach the judge alone, which lets requests drain before it stops the servers.
	keeper.SysProcAttr = ownGroup()
	lifeline, err := keeper.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := keeper.Start(); err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", p.name, err)
	}

	proc := &process{program: p, keeper: keeper, lifeline: lifeline, logStart: logStart, done: make(chan struct{})}
	go func() {
		err := keeper.Wait()
		proc.status = cmp.Or(strings.TrimSpace(status.String()), fmt.Sprint(err))
		close(proc.done)
	}()
	return proc, nil
}

// kill ends the process and its descendants at once, and returns when they are gone.
func (p *process) kill() {
	if !p.ended() {
		p.killed.Store(true)
		_, _ = p.lifeline.Write([]byte{stopByte}) // fails only if the keeper has just ended
	}
	<-p.done
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// await polls until ready reports true. It fails if the process or the context ends first; goal
// completes the sentence "did not ...".
func (p *process) await(ctx context.Context, goal string, ready func() bool) error {
	const firstPause, longestPause = 2 * time.Millisecond, 50 * time.Millisecond
	for pause := firstPause; ; pause = min(pause*3/2, longestPause) {
		ended := p.ended()
		if ready() {
			return nil
		}
		if ended {
			return p.failure(fmt.Sprintf("ended (%s) and did not %s", p.status, goal))
		}
		select {
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.Canceled) {
				return ctx.Err()
			}
			return fmt.Errorf("%w: %w", context.Cause(ctx), p.failure("did not "+goal))
		case <-time.After(pause):
		}
	}
}
