package auditor

import (
	"sync"
	"time"

	"github.com/berth-ssh/berth/audit"
)

// Refused logins are recorded one by one up to a burst. After that, one record
// each interval counts them, so a flood writes under 1 MiB a day.
const (
	refusalBurst    = 32
	refusalInterval = time.Minute
)

// refusals is the throttle between refused logins and the trail.
type refusals struct {
	trail *audit.Log

	mu sync.Mutex
	// Strangers and known users have a budget each, so that a flood of the first cannot hide the second.
	strangers, known int
	skipped          int64
	timer            *time.Timer // set while a budget is below the burst
	closed           bool
}

func newRefusals(trail *audit.Log) *refusals {
	return &refusals{trail: trail, strangers: refusalBurst, known: refusalBurst}
}

func (f *refusals) add(r audit.Record) {
	r.Event = "auth.refused"
	if !f.spend(r.User != "") || f.trail.Append(r, audit.Routine) != nil {
		f.skip(1)
	}
}

// spend reports whether the budget has room for one more record.
func (f *refusals) spend(known bool) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	budget := &f.strangers
	if known {
		budget = &f.known
	}
	f.startTimer()
	if *budget == 0 || f.closed {
		return false
	}
	*budget--
	return true
}

func (f *refusals) skip(count int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.skipped += count
	f.startTimer()
}

// startTimer is called with f.mu held.
func (f *refusals) startTimer() {
	if f.timer == nil && !f.closed {
		f.timer = time.AfterFunc(refusalInterval, func() { f.summarise(f.refill()) })
	}
}

// refill adds one to each budget, and returns the count that is still to be recorded.
func (f *refusals) refill() (skipped int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.strangers, f.known = min(f.strangers+1, refusalBurst), min(f.known+1, refusalBurst)
	f.timer = nil
	if min(f.strangers, f.known) < refusalBurst {
		f.startTimer()
	}
	skipped, f.skipped = f.skipped, 0
	return skipped
}

func (f *refusals) summarise(skipped int64) {
	if skipped > 0 && f.trail.Append(audit.Record{Event: "auth.refused", Reason: "flood", Count: skipped}, audit.Routine) != nil {
		f.skip(skipped)
	}
}

func (f *refusals) close() {
	f.stopTimer()
	f.summarise(f.refill())
}

func (f *refusals) stopTimer() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	if f.timer != nil {
		f.timer.Stop()
	}
}
