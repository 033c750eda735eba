package sshd

import (
	"sync"
	"time"
)

const (
	// orderGap is far more than passes between two requests that are queued.
	orderGap = 5 * time.Millisecond
	// orderRounds keeps a client that never stops asking from holding up its sessions.
	orderRounds = 256
)

// order starts a session after the remote forwards that its client asked for first, as in
// `ssh -R PORT:... HOST COMMAND`. The library hands the two to different goroutines, and
// does not show what is queued, so a pause in the forwards stands for their end.
type order struct {
	mu sync.Mutex
	// made is set while a forward is being made, and is closed when that is done. last is when that happened.
	made chan struct{}
	last time.Time
}

// enter is called before a forward is made, and leave after it. The library makes one at a time.
func (o *order) enter() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.made = make(chan struct{})
}

func (o *order) leave() {
	o.mu.Lock()
	defer o.mu.Unlock()
	close(o.made)
	o.made, o.last = nil, time.Now()
}

func (o *order) await() {
	for range orderRounds {
		switch made, left := o.state(); {
		case made != nil:
			<-made
		case left > 0:
			time.Sleep(left)
		default:
			return
		}
	}
}

// state returns the forward that is being made, if any, and what is left of the pause after the last one.
func (o *order) state() (made <-chan struct{}, left time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.made, orderGap - time.Since(o.last)
}
