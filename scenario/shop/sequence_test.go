package shop

import (
	"slices"
	"strings"
	"testing"
)

func TestThePartsOfASequenceAreDistinctAndPlayable(t *testing.T) {
	q := sequence{{0, buys, 1}, {1, buys, 1}, {0, cancels, 0}, {action: waits}}
	var got []string
	for _, part := range q.parts() {
		_, moves, _ := strings.Cut(part.String(), "units, ")
		moves, _, _ = strings.Cut(moves, ";")
		got = append(got, strings.ReplaceAll(moves, string(waits), "wait"))
	}
	want := []string{
		"A buys 1", "A buys 1, B buys 1", "A buys 1, A cancels", "A buys 1, wait",
		"A buys 1, B buys 1, A cancels", "A buys 1, B buys 1, wait", "A buys 1, A cancels, wait",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}
