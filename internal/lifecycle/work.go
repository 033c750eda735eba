package lifecycle

import (
	"time"

	"github.com/berth-ssh/berth/internal/backend"
)

// A workspace with no session is still in use while an agent's program runs in it, or a detached job works. So its
// processes are looked at twice: soon after it has fallen idle, and when its time is up.

const (
	// firstLookPart is the part of idle_timeout after which the first look comes, and the least between the two.
	firstLookPart = 10
	// Processes work if they take one workPart of a processor, or write to a file. Servers that wait take far less.
	workPart = 100
	// leastWork is more than the rounding of processor times.
	leastWork = 30 * time.Millisecond
)

// lookout is what the looks have found in one stretch of idle time.
type lookout struct {
	// idleSince names the stretch.
	idleSince time.Time
	// first is what the first look found, at the time firstAt.
	first   backend.Activity
	firstAt time.Time
	idle    bool
}

// foundIdle and nextLook are called with the manager's mutex held.
func (r *Run) foundIdle() bool { return r.lookout.idleSince.Equal(r.idleSince) && r.lookout.idle }

// nextLook is given the time at which the run is due to stop for idleness. Zero means never, for both.
func (r *Run) nextLook(deadline time.Time) time.Time {
	pause := deadline.Sub(r.idleSince) / firstLookPart
	switch {
	case deadline.IsZero(), r.foundIdle():
		return deadline
	case !r.lookout.idleSince.Equal(r.idleSince):
		return r.idleSince.Add(pause)
	case deadline.Sub(r.lookout.firstAt) < pause:
		return r.lookout.firstAt.Add(pause)
	}
	return deadline
}

// lookForWork looks if it is time to, and starts the idle time afresh if it finds any.
func (r *Run) lookForWork() {
	var due bool
	var stretch time.Time
	r.m.locked(func() {
		deadline, _ := r.deadlines()
		due, stretch = passed(r.nextLook(deadline)) && !r.foundIdle(), r.idleSince
	})
	if !due {
		return
	}
	found := r.Container.Activity()
	r.m.mu.Lock()
	defer r.m.mu.Unlock()
	switch look := &r.lookout; {
	case !stretch.Equal(r.idleSince):
	case !look.idleSince.Equal(stretch):
		*look = lookout{idleSince: stretch, first: found, firstAt: time.Now(), idle: found.Processes == 0}
	case found.Marked, found.Written != look.first.Written, (found.CPU - look.first.CPU).Abs() >= max(time.Since(look.firstAt)/workPart, leastWork):
		r.idleSince = time.Now()
	default:
		look.idle = true
	}
}
