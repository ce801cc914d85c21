package flashjudge

import (
	"testing"

	"flashjudge/history"
)

func TestOnlyATerminalGetsABar(t *testing.T) {
	s := status{phase: history.Rush, planned: 1000, buyers: 250, ordersPerSecond: 80}
	for withBar, want := range map[bool]string{
		true:  "rush: [####............] 250 of 1000 buyers, 80 orders/s, 0 errors",
		false: "rush: 250 of 1000 buyers, 80 orders/s, 0 errors",
	} {
		if got := s.line(withBar); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
