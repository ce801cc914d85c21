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

// cpu returns the CPU time that the process and its descendants have used. It never falls: once the
// process has ended, it stays at the last reading.
func (p *process) cpu(t processTable) time.Duration {
	if p == nil {
		return 0
	}
	var sum time.Duration
	if !p.ended() {
		for _, child := range t.descendants(p.keeper.Process.Pid) {
			sum += child.cpu
		}
	}
	sum = max(sum, time.Duration(p.lastCPU.Load()))
	p.lastCPU.Store(int64(sum))
	return sum
}
