// Package bounded waits for work that may be stuck in the kernel, on behalf of something that cannot wait long.
package bounded

import "time"

// Wait returns when wait does, or after patience. In that case wait goes on in the background.
func Wait(patience time.Duration, wait func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		wait()
	}()
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case <-done:
	case <-timer.C:
	}
}
