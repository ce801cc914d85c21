//go:build unix

package launcher

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// passOnFileLimit lets the program open as many files as the judge may. Go raises its own limit at
// start, but unless it is set again gives children the shell's, which a rush would exceed.
func passOnFileLimit() error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)
}

// killTree kills the program's process group, and the keeper's descendants that have left it.
func killTree(leader *os.Process) {
	// The table is read first: without adoption, a child is lost from it once its parent dies.
	table, _ := readProcessTable() // the group is killed even so
	_ = syscall.Kill(-leader.Pid, syscall.SIGKILL)
	for _, p := range table.descendants(os.Getpid()) {
		_ = syscall.Kill(p.pid, syscall.SIGKILL) // it may have ended by itself
	}
}

// waitAndSweep reaps children until the leader ends, then kills and reaps those that are left.
func waitAndSweep(leader *os.Process) string {
	ending := ""
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
			continue
		case err != nil: // no child is left
			return ending
		case pid == leader.Pid && status.Signaled():
			ending = fmt.Sprintf("signal: %v", status.Signal())
		case pid == leader.Pid:
			ending = fmt.Sprintf("exit status %d", status.ExitStatus())
		}
		if ending != "" {
			killTree(leader)
		}
	}
}
