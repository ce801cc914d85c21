package launcher

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"sync/atomic"
	"syscall"
)

// Each program runs under a supervisor, which is this executable started under another name. If the
// judge is killed, the supervisor's standard input closes, and it cleans up in the judge's place.
// The supervisor prints the program's exit status on its standard output.
const (
	supervisorName = "judge-supervisor"
	stopByte       = 's' // sent by the judge: kill the program, but leave its files
)

// This runs in init so that any executable that links the package, even a test, can be a supervisor.
func init() {
	if len(os.Args) > 2 && os.Args[0] == supervisorName {
		fmt.Println(supervise(os.Args[1], os.Args[2:]))
		syscall.Exit(0) // os.Exit would pause for a second under the race detector
	}
}

// supervise runs argv until it exits or the judge stops it, kills its descendants, and returns its
// exit status. If the judge is gone, it also removes the folder temp.
func supervise(temp string, argv []string) string {
	if err := errors.Join(adoptOrphans(), inheritFileLimit()); err != nil {
		return err.Error()
	}
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)

	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	cmd.SysProcAttr = newProcessGroup()
	if err := cmd.Start(); err != nil {
		return err.Error()
	}

	var judgeGone atomic.Bool
	go func() {
		n, _ := os.Stdin.Read(make([]byte, 1))
		judgeGone.Store(n == 0)
		killTree(cmd.Process)
	}()
	go func() {
		<-terminated
		judgeGone.Store(true)
		killTree(cmd.Process)
	}()
	status := waitAndKillRest(cmd.Process)
	if judgeGone.Load() && temp != "" {
		_ = removeTemp(temp) // there is no judge to report an error to
	}
	return status
}
