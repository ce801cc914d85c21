package shop

import (
	"fmt"
	"slices"
	"strings"
)

// A sequence is some moves of a few buyers on a new item with little stock, one after the other.
type sequence []move

type move struct {
	buyer  int // from 0
	action action
	count  int64 // of a purchase
}

// An action is named as in "A pays". A payment or a cancellation is for the buyer's latest order.
type action string

const (
	buys    action = "buys"
	pays    action = "pays"
	cancels action = "cancels"
	waits   action = "all wait until unpaid orders expire"
)

const (
	sequenceBuyers, sequenceStock = 3, 2
	minMoves, maxMoves            = 4, 8
	// maxSequences is how many are played side by side, so that they share their waits.
	maxSequences = 32
)

func (q sequence) String() string {
	var texts []string
	for _, m := range q {
		switch name := string(rune('A' + m.buyer)); m.action {
		case waits:
			texts = append(texts, string(waits))
		case buys:
			texts = append(texts, fmt.Sprintf("%s buys %d", name, m.count))
		default:
			texts = append(texts, name+" "+string(m.action))
		}
	}
	return fmt.Sprintf("on an item of %d units, %s; then others buy what is left", sequenceStock, strings.Join(texts, ", "))
}

// normal drops the moves that have no order to act on, and numbers the buyers in order of their first move.
func (q sequence) normal() (kept sequence) {
	var buyers []int
	for _, m := range q {
		if m.action == buys && !slices.Contains(buyers, m.buyer) {
			buyers = append(buyers, m.buyer)
		}
		m.buyer = slices.Index(buyers, m.buyer)
		if m.action == waits && len(buyers) > 0 {
			kept = append(kept, move{action: waits})
		} else if m.buyer >= 0 {
			kept = append(kept, m)
		}
	}
	return kept
}

func (q sequence) hasWait() bool { return slices.Contains(q, move{action: waits}) }

func byLength(a, b sequence) int { return len(a) - len(b) }

// parts returns the sequences that lack some of its moves, the shortest first.
func (q sequence) parts() (all []sequence) {
	for subset := 1; subset < 1<<len(q)-1; subset++ {
		var part sequence
		for i, m := range q {
			if subset>>i&1 == 1 {
				part = append(part, m)
			}
		}
		part = part.normal()
		if len(part) > 0 && !slices.ContainsFunc(all, func(other sequence) bool { return slices.Equal(other, part) }) {
			all = append(all, part)
		}
	}
	slices.SortStableFunc(all, byLength)
	return all
}
