package flashjudge

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"flashjudge/history"
	"flashjudge/scenario/buyer"
)

// showProgress prints a run's progress until the returned function is called. On a terminal it redraws one
// line; elsewhere it prints one for each phase, and one every few seconds.
func showProgress(w io.Writer, p *buyer.Progress) (stop func()) {
	const tick, rateOver, logEvery = 100 * time.Millisecond, 10, 20 // the last two in ticks
	file, _ := w.(*os.File)
	redraw := file != nil && term.IsTerminal(int(file.Fd()))
	done := make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() {
		ticker := time.NewTicker(tick)
		defer ticker.Stop()
		type reading struct {
			at     time.Time
			orders int64
		}
		var recent []reading
		shown := history.PhaseCount
		for n := 0; ; n++ {
			now := reading{time.Now(), p.Orders.Load()}
			phase := history.Phase(p.Phase.Load())
			recent = append(recent[max(0, len(recent)-rateOver):], now)
			rate := float64(now.orders-recent[0].orders) / max(now.at.Sub(recent[0].at), tick).Seconds()
			switch line := progressLine(p, phase, rate); {
			case redraw:
				fmt.Fprintf(w, "\r%-72s", line)
			case phase != shown || n%logEvery == 0:
				fmt.Fprintln(w, line)
				shown = phase
				n = 0
			}
			select {
			case <-done:
				return
			case <-ticker.C:
			}
		}
	})
	return func() {
		close(done)
		wg.Wait()
		if redraw {
			fmt.Fprintf(w, "\r%72s\r", "")
		}
	}
}

func progressLine(p *buyer.Progress, phase history.Phase, ordersPerSecond float64) string {
	if phase == history.Rush {
		return fmt.Sprintf("%s: %d of %d buyers, %.0f orders/s, %d errors", phase, p.Buyers.Load(), p.Planned.Load(), ordersPerSecond, p.Errors.Load())
	}
	return fmt.Sprintf("%s: %d orders, %d errors", phase, p.Orders.Load(), p.Errors.Load())
}
