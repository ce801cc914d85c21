package launcher

import "time"

// processInfo is a row of the system's process table.
type processInfo struct {
	pid int
	cpu time.Duration
}

// processTable lists the children of each process id.
type processTable map[int][]processInfo

func (t processTable) descendants(pid int) []processInfo {
	var found []processInfo
	seen := map[int]bool{pid: true} // ids are reused, so a table read over time may hold a cycle
	for queue := []int{pid}; len(queue) > 0; queue = queue[1:] {
		for _, child := range t[queue[0]] {
			if !seen[child.pid] {
				seen[child.pid] = true
				found = append(found, child)
				queue = append(queue, child.pid)
			}
		}
	}
	return found
}
