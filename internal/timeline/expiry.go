package timeline

import (
	"slices"
	"time"

	"github.com/berth-ssh/berth/audit"
)

// retryExpiry is the pause after a failure.
const retryExpiry = 10 * time.Minute

// Expire has the old checkpoints of these workspaces removed in the background, now and whenever more are due.
func (t *Timeline) Expire(workspaces []string) {
	go func() { // it ends with ctx
		for _, name := range workspaces {
			t.expire(name)
		}
	}()
}

func (t *Timeline) expire(name string) {
	select {
	case t.expiring <- struct{}{}:
		defer func() { <-t.expiring }()
	case <-t.ctx.Done():
		return
	}
	t.Forget(name) // first, so that a checkpoint from now on sets the timer again
	removed, next, err := t.Backend.Checkpoints(name).Expire(t.ctx, t.Settings(name), func() bool {
		return slices.ContainsFunc(t.all(), func(tracker *Tracker) bool { return tracker.name == name && tracker.inUse() })
	})
	if removed > 0 {
		t.Auditor.AuditDeferred(audit.Record{Event: "checkpoint.remove", Workspace: name, Reason: "expired", Count: int64(removed)})
	}
	if err != nil && t.ctx.Err() == nil {
		_ = t.Explain("remove old checkpoints", name, err) // logged there
		next = time.Now().Add(retryExpiry)
	}
	if !next.IsZero() {
		t.Forget(name)
		t.expireBy(name, time.Until(next))
	}
}

// expireBy sets a workspace's timer, unless it has one.
func (t *Timeline) expireBy(name string, delay time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.expiries[name] == nil && t.ctx.Err() == nil {
		t.expiries[name] = time.AfterFunc(delay, func() { t.expire(name) })
	}
}

// Forget drops a workspace's timer.
func (t *Timeline) Forget(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if timer := t.expiries[name]; timer != nil {
		timer.Stop()
		delete(t.expiries, name)
	}
}

// stopExpiries is called once ctx has ended. One that is under way ends by itself.
func (t *Timeline) stopExpiries() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, timer := range t.expiries {
		timer.Stop()
	}
}
