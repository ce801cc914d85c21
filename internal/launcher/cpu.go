package launcher

import "time"

// CPU is processor time, user and system together. A store that is not private counts as 0.
type CPU struct {
	Nodes        []time.Duration // by index; each with all its descendants
	Redis, MySQL time.Duration
}

// CPU returns the time used so far, builds included. Subtract two readings to measure a phase.
func (c *Cluster) CPU() (CPU, error) {
	table, err := readProcessTable()
	if err != nil {
		return CPU{}, err
	}
	used := CPU{Redis: c.Redis.process().cpu(table), MySQL: c.MariaDB.process().cpu(table)}
	for _, node := range c.nodes {
		used.Nodes = append(used.Nodes, node.cpu(table))
	}
	return used, nil
}

// Sub returns the time used since an earlier reading of the same cluster.
func (c CPU) Sub(earlier CPU) CPU {
	delta := CPU{Redis: c.Redis - earlier.Redis, MySQL: c.MySQL - earlier.MySQL}
	for i, before := range earlier.Nodes {
		delta.Nodes = append(delta.Nodes, c.Nodes[i]-before)
	}
	return delta
}

// cpu returns the CPU time that the process and its descendants have used. It never decreases:
// after the process exits, it stays at the last reading.
func (p *process) cpu(t processTable) time.Duration {
	if p == nil {
		return 0
	}
	var sum time.Duration
	if !p.exited() {
		for _, child := range t.descendants(p.supervisor.Process.Pid) {
			sum += child.cpu
		}
	}
	sum = max(sum, time.Duration(p.lastCPU.Load()))
	p.lastCPU.Store(int64(sum))
	return sum
}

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
