package launcher

import (
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// clockTick is the unit of the times in /proc, which is the same on every architecture that Go supports.
const clockTick = 10 * time.Millisecond

// adoptOrphans makes this process the parent of any descendant whose own parent ends, so that not
// even a daemon leaves the tree.
func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

func readProcessTable() (processTable, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	table := processTable{}
	for _, p := range all {
		stat, err := p.Stat()
		if err != nil {
			continue // it has ended since the listing
		}
		// The second pair is the time of children that have ended, such as replaced workers.
		ticks := int64(stat.UTime+stat.STime) + int64(stat.CUTime+stat.CSTime)
		table[stat.PPID] = append(table[stat.PPID], processInfo{pid: p.PID, cpu: time.Duration(ticks) * clockTick})
	}
	return table, nil
}
