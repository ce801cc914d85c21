//go:build unix

package launcher

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

func newProcessGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// inheritFileLimit lets the program open as many files as the judge may. Go raises its own limit at
// start, but gives children the shell's lower one unless Setrlimit is called. A rush would exceed that.
func inheritFileLimit() error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)
}

// killTree kills the program's process group, and the supervisor's descendants that have left it.
func killTree(leader *os.Process) {
	// Read the table first: except on Linux, a process stops being our descendant when its parent dies.
	table, _ := readProcessTable() // without it, the group is still killed
	_ = syscall.Kill(-leader.Pid, syscall.SIGKILL)
	for _, p := range table.descendants(os.Getpid()) {
		_ = syscall.Kill(p.pid, syscall.SIGKILL) // it may have ended by itself
	}
}

// waitAndKillRest reaps children until the leader ends, then kills and reaps those that are left.
func waitAndKillRest(leader *os.Process) string {
	result := ""
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
			continue
		case err != nil: // no child is left
			return result
		case pid == leader.Pid && status.Signaled():
			result = fmt.Sprintf("signal: %v", status.Signal())
		case pid == leader.Pid:
			result = fmt.Sprintf("exit status %d", status.ExitStatus())
		}
		if result != "" {
			killTree(leader)
		}
	}
}
