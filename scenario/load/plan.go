package load

import (
	"time"

	"flashjudge/dataset"
)

// Plan is a rush, or one worker's share of it.
type Plan struct {
	Users []dataset.User
	// Concurrency is how many buyers there are at once. In a paced rush it is an upper limit.
	Concurrency int
	// Due, in a paced rush, says when each user arrives.
	Due []time.Duration
	// Duration, if set, is when the last buyer may arrive.
	Duration time.Duration
}

// Share returns the i-th of n nearly equal parts of total. With n zero, it returns the total.
func Share(total, i, n int) int {
	n = max(1, n)
	return total*(i+1)/n - total*i/n
}

// Split shares a plan among n workers. Each gets a range of users, and every n-th arrival.
func (p Plan) Split(n int) []Plan {
	parts, users := make([]Plan, n), p.Users
	for i := range parts {
		count := (len(p.Users) - i + n - 1) / n
		parts[i] = Plan{Users: users[:count], Concurrency: max(1, Share(p.Concurrency, i, n)), Duration: p.Duration}
		users = users[count:]
		for j := i; j < len(p.Due); j += n {
			parts[i].Due = append(parts[i].Due, p.Due[j])
		}
	}
	return parts
}

// Cut splits a plan after its first n buyers. In a paced plan, the rest keep their spacing.
func (p Plan) Cut(n int) (first, rest Plan) {
	first, rest = p, p
	first.Users, rest.Users = p.Users[:n], p.Users[n:]
	if p.Due == nil {
		return first, rest
	}
	first.Due = p.Due[:n]
	first.Duration = p.Due[n-1]
	rest.Due = make([]time.Duration, len(rest.Users))
	rest.Duration = p.Duration - first.Duration
	for i := range rest.Due {
		rest.Due[i] = p.Due[n+i] - first.Duration
	}
	return first, rest
}
