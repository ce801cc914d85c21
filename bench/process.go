package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"flashjudge/dataset"
	"flashjudge/report"
)

// bench has a built judge and a dataset, in a scratch folder.
type bench struct {
	options
	dir, judge string
	data       *dataset.Dataset
	// dataArgs name the dataset. The built-in one needs none.
	dataArgs []string
	// The cores of each side, as taskset takes them. They are empty if nothing is pinned.
	loadCores, serverCores string
	threads                int
}

func newBench(ctx context.Context, o options) (*bench, error) {
	spec := dataset.Spec{Users: o.users}
	if err := spec.Validate(); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "judge-bench-")
	if err != nil {
		return nil, err
	}
	b := &bench{options: o, dir: dir, judge: filepath.Join(dir, "judge"), data: dataset.Generate(spec), threads: runtime.NumCPU()}
	if _, err := exec.LookPath("taskset"); err == nil && !o.unpinned && b.threads > 1 {
		half := b.threads / 2
		b.loadCores, b.serverCores, b.threads = fmt.Sprintf("0-%d", half-1), fmt.Sprintf("%d-%d", half, b.threads-1), half
	}
	if o.users != dataset.DefaultUsers {
		b.dataArgs = []string{"--data", filepath.Join(dir, "data")}
		err = b.data.Save(ctx, b.dataArgs[1], false)
	}
	if err == nil {
		_, _, err = measure(exec.CommandContext(ctx, "go", "build", "-o", b.judge, "flashjudge/cmd/judge"))
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return b, nil
}

func pinned(ctx context.Context, cores string, argv ...string) *exec.Cmd {
	if cores != "" {
		argv = append([]string{"taskset", "-c", cores}, argv...)
	}
	return exec.CommandContext(ctx, argv[0], argv[1:]...) //nolint:gosec // running the user's programs is the job
}

// usage is what a whole process took.
type usage struct {
	cpu       time.Duration
	peakBytes int64
}

// measure runs a command to its end, and returns its output.
func measure(cmd *exec.Cmd) (string, usage, error) {
	var out, errs bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &errs
	err := cmd.Run()
	if cmd.ProcessState == nil {
		return "", usage{}, err
	}
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", strings.Join(cmd.Args, " "), err, &errs)
	}
	return out.String(), usage{cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), peakMemory(cmd.ProcessState)}, err
}

// withReference gives use a fresh reference server.
func (b *bench) withReference(ctx context.Context, use func(url string) error) error {
	ctx, stop := context.WithCancel(ctx)
	server := pinned(ctx, b.serverCores, append([]string{b.judge, "serve", "--listen", "127.0.0.1:0"}, b.dataArgs...)...)
	log, err := server.StderrPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		stop()
		return err
	}
	defer func() {
		stop()
		_ = server.Wait() // it was killed
	}()
	line, _ := bufio.NewReader(log).ReadString('\n')
	_, address, found := strings.Cut(strings.TrimSpace(line), "http://")
	if !found {
		return fmt.Errorf("the reference did not start: %s", line)
	}
	return use("http://" + address)
}

// runJudge makes a whole run. A failed verdict is a result like any other.
func (b *bench) runJudge(ctx context.Context, cores string, args ...string) (*report.Report, usage, error) {
	out := filepath.Join(b.dir, "run")
	if err := os.RemoveAll(out); err != nil {
		return nil, usage{}, err
	}
	argv := append([]string{b.judge, "run", "--out", out, "--concurrency", strconv.Itoa(b.concurrency)}, b.dataArgs...)
	_, used, ran := measure(pinned(ctx, cores, append(append(argv, b.judgeArgs...), args...)...))
	result, err := report.Load(out)
	if err != nil || result.Rush.Orders == 0 {
		return nil, used, errors.Join(errors.New("the judge measured no orders"), ran)
	}
	return result, used, nil
}
