// Package machine reads the limits and the CPU time of the machine that the judge runs on.
package machine

import (
	"fmt"
	"os"
)

// Ports returns how many connections can be open to one address at once.
func Ports() int {
	// Windows and macOS use the 16,384 ports that IANA sets aside.
	low, high := 49152, 65535
	if text, err := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range"); err == nil {
		_, _ = fmt.Sscan(string(text), &low, &high) // the defaults stand if it does not parse
	}
	return high - low + 1
}
