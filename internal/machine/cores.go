package machine

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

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
