package workspace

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
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return
	}
	budget := &f.strangers
	if r.User != "" {
		budget = &f.known
	}
	r.Event = "auth.refused"
	if *budget == 0 || f.trail.Append(r, audit.Routine) != nil {
		f.skipped++
	} else {
		*budget--
	}
	if f.timer == nil {
		f.timer = time.AfterFunc(refusalInterval, f.tick)
	}
}

func (f *refusals) tick() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return
	}
	f.summarise()
	f.strangers, f.known = min(f.strangers+1, refusalBurst), min(f.known+1, refusalBurst)
	if f.skipped > 0 || min(f.strangers, f.known) < refusalBurst {
		f.timer.Reset(refusalInterval)
	} else {
		f.timer = nil
	}
}

func (f *refusals) summarise() {
	summary := audit.Record{Event: "auth.refused", Reason: "flood", Count: f.skipped}
	if f.skipped > 0 && f.trail.Append(summary, audit.Routine) == nil {
		f.skipped = 0
	}
}

func (f *refusals) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	if f.timer != nil {
		f.timer.Stop()
	}
	f.summarise()
}
