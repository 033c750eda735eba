package sshd

import (
	"sync"
	"time"
)

const (
	// orderGap is far more than passes between two requests that are queued.
	orderGap = 5 * time.Millisecond
	// orderRounds keeps a client that never stops asking from holding up its sessions.
	orderRounds = 128
)

// order starts a session after the remote forwards that its client asked for first, as in
// `ssh -R PORT:... HOST COMMAND`. The library hands the two to different goroutines, and
// does not show what is queued, so a pause in the forwards stands for their end.
type order struct {
	// mu is held while a forward is made.
	mu   sync.Mutex
	last time.Time
}

func (o *order) enter() (leave func()) {
	o.mu.Lock()
	return func() {
		o.last = time.Now()
		o.mu.Unlock()
	}
}

func (o *order) await() {
	for range orderRounds {
		o.mu.Lock()
		left := orderGap - time.Since(o.last)
		o.mu.Unlock()
		if left <= 0 {
			return
		}
		time.Sleep(left)
	}
}
