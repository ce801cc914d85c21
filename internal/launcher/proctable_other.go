//go:build !linux

package launcher

import (
	"time"

	psutil "github.com/shirou/gopsutil/v4/process"
)

// adoptOrphans has nothing to do: only Linux lets a process adopt its descendants.
func adoptOrphans() error { return nil }

func readProcessTable() (processTable, error) {
	all, err := psutil.Processes()
	if err != nil {
		return nil, err
	}
	table := processTable{}
	for _, p := range all {
		parent, err := p.Ppid()
		if err != nil {
			continue // it has ended since the listing
		}
		times, err := p.Times()
		if err != nil {
			continue // it has ended, or is another user's
		}
		cpu := time.Duration((times.User + times.System) * float64(time.Second))
		table[int(parent)] = append(table[int(parent)], processInfo{pid: int(p.Pid), cpu: cpu})
	}
	return table, nil
}
