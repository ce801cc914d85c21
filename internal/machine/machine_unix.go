//go:build unix

package machine

import (
	"math"
	"syscall"
	"time"
)

// CPUTime returns the user and system time that this process has used.
func CPUTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// FileHandles returns how many files and sockets this process may open. Go has already raised the
// soft limit as far as the hard one allows.
func FileHandles() int {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // fails only on a bad argument
	return int(min(limit.Cur, math.MaxInt32))
}
