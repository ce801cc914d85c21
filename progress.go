package flashjudge

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"flashjudge/history"
	"flashjudge/internal/sleep"
	"flashjudge/scenario/buyer"
)

// showProgress prints a run's progress until the returned function is called. On a terminal it redraws one
// line. Elsewhere it prints one for each phase and each long wait, and one every few seconds.
func showProgress(w io.Writer, p *buyer.Progress) (stop func()) {
	const (
		tick         = 100 * time.Millisecond
		ticksPerRate = 10 // the rate is an average over this many
		ticksPerLine = 30
	)
	type reading struct {
		at     time.Time
		orders int64
	}
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() {
		var recent []reading
		shown := status{phase: history.PhaseCount}
		for n := 0; n == 0 || sleep.For(ctx, tick); n++ {
			now := reading{time.Now(), p.Orders.Load()}
			s := statusOf(p, now.at)
			if s.buyers == 0 { // the rate is that of the rush alone
				recent = nil
			}
			recent = append(recent[max(0, len(recent)-ticksPerRate):], now)
			s.ordersPerSecond = float64(now.orders-recent[0].orders) / max(now.at.Sub(recent[0].at), tick).Seconds()
			if width := terminalWidth(w); width > 0 {
				fmt.Fprintf(w, "\r%-*.*s", width-1, width-1, s.line(true))
			} else if s.phase != shown.phase || s.awaited != "" && s.awaited != shown.awaited || n%ticksPerLine == 0 {
				fmt.Fprintln(w, s.line(false))
				shown = s
				n = 0
			}
		}
	})
	return func() {
		cancel()
		wg.Wait()
		clearProgress(w)
	}
}

// clearProgress erases the line of progress, if w is a terminal.
func clearProgress(w io.Writer) {
	if width := terminalWidth(w); width > 0 {
		fmt.Fprintf(w, "\r%*s\r", width-1, "")
	}
}

// terminalWidth returns zero if w is not a terminal.
func terminalWidth(w io.Writer) int {
	const usualWidth = 80
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return usualWidth
}

// status is a run's progress at one moment.
type status struct {
	phase                           history.Phase
	planned, buyers, orders, errors int64
	ordersPerSecond                 float64
	// awaited is set during a wait that is long enough to notice. left is the most that it can still take.
	awaited string
	left    time.Duration
}

func statusOf(p *buyer.Progress, now time.Time) status {
	const noticeable = 1500 * time.Millisecond // more than an ordinary audit takes
	s := status{phase: history.Phase(p.Phase.Load()), planned: p.Planned.Load(), buyers: p.Buyers.Load(), orders: p.Orders.Load(), errors: p.Errors.Load()}
	if wait, found := p.OldestWait(); found && now.Sub(wait.Since) > noticeable && wait.Until.After(now) {
		s.awaited, s.left = wait.What, wait.Until.Sub(now)
	}
	return s
}

func (s status) line(withBar bool) string {
	const barWidth = 16
	switch {
	case s.awaited != "":
		return fmt.Sprintf("%s: waiting up to %.0f s more for %s", s.phase, math.Ceil(s.left.Seconds()), s.awaited)
	case s.phase == history.Rush && s.buyers == 0:
		return fmt.Sprintf("%s: up to %d buyers", s.phase, s.planned)
	case s.phase != history.Rush:
		return fmt.Sprintf("%s: %d orders, %d errors", s.phase, s.orders, s.errors)
	}
	var bar string
	if withBar {
		filled := int(min(barWidth, barWidth*s.buyers/max(1, s.planned)))
		bar = "[" + strings.Repeat("#", filled) + strings.Repeat(".", barWidth-filled) + "] "
	}
	return fmt.Sprintf("%s: %s%d of %d buyers, %.0f orders/s, %d errors", s.phase, bar, s.buyers, s.planned, s.ordersPerSecond, s.errors)
}
