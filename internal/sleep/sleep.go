// Package sleep pauses in a way that an interruption can end.
package sleep

import (
	"context"
	"time"
)

// For sleeps for d, or until ctx ends. It reports whether ctx is still live.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
