package launcher

import (
	"os"
	"syscall"
)

func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// passOnFileLimit has nothing to do: Windows has no such limit.
func passOnFileLimit() error { return nil }

// killTree kills the program alone: on Windows only the reference runs, and it starts nothing.
func killTree(leader *os.Process) { _ = leader.Kill() }

func waitAndSweep(leader *os.Process) string {
	state, err := leader.Wait()
	if err != nil {
		return err.Error()
	}
	return state.String()
}
