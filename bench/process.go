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
	"slices"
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
	page                   report.Page // the results so far
}

func newBench(ctx context.Context, o options, dir string) (*bench, error) {
	spec := dataset.Spec{Users: o.users}
	if err := spec.Validate(); err != nil {
		return nil, err
	}
	b := &bench{options: o, dir: dir, judge: filepath.Join(dir, "judge"), data: dataset.Generate(spec), threads: runtime.NumCPU()}
	if _, err := exec.LookPath("taskset"); err == nil && !o.unpinned && b.threads > 1 {
		b.threads /= 2
		b.loadCores = fmt.Sprintf("0-%d", b.threads-1)
		b.serverCores = fmt.Sprintf("%d-%d", b.threads, runtime.NumCPU()-1)
	}
	if o.users != dataset.DefaultUsers {
		b.dataArgs = []string{"--data", filepath.Join(dir, "data")}
		if err := b.data.Save(ctx, b.dataArgs[1], false); err != nil {
			return nil, err
		}
	}
	_, _, err := measure(exec.CommandContext(ctx, "go", "build", "-o", b.judge, "flashjudge/cmd/judge"))
	return b, err
}

func pinned(ctx context.Context, cores string, argv ...string) *exec.Cmd {
	if cores != "" {
		argv = append([]string{"taskset", "-c", cores}, argv...)
	}
	return exec.CommandContext(ctx, argv[0], argv[1:]...) //nolint:gosec // running the user's programs is the job
}

// usage is the CPU time and peak memory of a whole process.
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

// withReference calls use with the URL of a new reference server, and stops the server afterwards.
func withReference[T any](ctx context.Context, b *bench, use func(url string) (T, error)) (result T, err error) {
	server := pinned(ctx, b.serverCores, append([]string{b.judge, "serve", "--listen", "127.0.0.1:0"}, b.dataArgs...)...)
	log, err := server.StderrPipe()
	if err != nil {
		return result, err
	}
	if err := server.Start(); err != nil {
		return result, err
	}
	defer func() {
		_ = server.Process.Kill() // fails only if it has already exited
		_ = server.Wait()
	}()
	line, _ := bufio.NewReader(log).ReadString('\n')
	_, address, found := strings.Cut(strings.TrimSpace(line), "http://")
	if !found {
		return result, fmt.Errorf("the reference did not start: %s", line)
	}
	return use("http://" + address)
}

// runJudge runs `judge run` and loads its report. A failed verdict is not an error.
func (b *bench) runJudge(ctx context.Context, cores string, args ...string) (*report.Report, usage, error) {
	out := filepath.Join(b.dir, "run")
	if err := os.RemoveAll(out); err != nil {
		return nil, usage{}, err
	}
	argv := []string{b.judge, "run", "--out", out, "--concurrency", strconv.Itoa(b.concurrency)}
	if !slices.Contains(args, "--api") { // an API file names its own data
		argv = append(argv, b.dataArgs...)
	}
	_, used, runErr := measure(pinned(ctx, cores, slices.Concat(argv, b.judgeArgs, args)...))
	result, err := report.Load(out)
	if err != nil || result.Rush.Orders == 0 {
		return nil, used, errors.Join(errors.New("the judge measured no orders"), runErr)
	}
	return result, used, nil
}
