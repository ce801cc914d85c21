package launcher

import (
	"os"
	"syscall"
)

func newProcessGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// inheritFileLimit has nothing to do: Windows has no such limit.
func inheritFileLimit() error { return nil }

// killTree kills the program alone: on Windows only the reference runs, and it starts nothing.
func killTree(leader *os.Process) { _ = leader.Kill() }

func waitAndKillRest(leader *os.Process) string {
	state, err := leader.Wait()
	if err != nil {
		return err.Error()
	}
	return state.String()
}
