package machine

import (
	"time"

	"golang.org/x/sys/windows"
)

// CPUTime returns the user and system time that this process has used.
func CPUTime() time.Duration {
	var created, exited, kernel, user windows.Filetime
	_ = windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &kernel, &user) // cannot fail for the current process
	ticks := func(t windows.Filetime) int64 { return int64(t.HighDateTime)<<32 | int64(t.LowDateTime) }
	return time.Duration(ticks(kernel)+ticks(user)) * 100
}

// FileHandles returns how many handles a Windows process may open.
func FileHandles() int { return 1 << 24 }
