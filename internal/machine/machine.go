// Package machine reads the limits and the CPU time of the machine that the judge runs on.
package machine

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// Ports returns how many connections can be open to one address at once.
func Ports() int {
	// Windows and macOS use the 16,384 ports that IANA sets aside.
	low, high := 49152, 65535
	if text, err := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range"); err == nil {
		_, _ = fmt.Sscan(string(text), &low, &high) // if this fails, the defaults are used
	}
	return high - low + 1
}

// CoreWait returns how long this process's threads have been ready to run but waiting for a core,
// summed over the threads. Only Linux reports it; elsewhere it is zero.
func CoreWait() (total time.Duration) {
	threads, _ := filepath.Glob("/proc/self/task/*/schedstat") // fails only on a bad pattern
	for _, path := range threads {
		text, err := os.ReadFile(path)
		if err != nil {
			continue // the thread has ended
		}
		var running, waiting int64
		_, _ = fmt.Sscan(string(text), &running, &waiting) // it counts as zero if it does not parse
		total += time.Duration(waiting)
	}
	return total
}
