package reference

import (
	"context"
	"time"
)

// Repeat calls f at every interval, on a goroutine of its own. The function that it returns stops
// that, and waits for a call under way.
func Repeat(interval time.Duration, f func(ctx context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				f(ctx)
			}
		}
	}()
	return func() { cancel(); <-done }
}
