package workspace

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/state"
)

// The time that counts toward delete_after is stored this many times on the way, but at most
// once a minute. A crash loses the rest, which only keeps the files longer.
const (
	deletionSteps = 32
	deletionPause = time.Minute
)

// life is a workspace's progress. Its transition lock guards all but deletes.
type life struct {
	state.Progress
	stored bool
	// counted is up to when Stopped counts, on the monotonic clock; zero while nothing is counted.
	counted time.Time
	timer   *time.Timer
	deletes atomic.Pointer[time.Time]
}

// lifeOf is called with w's transition lock held.
func (c *Core) lifeOf(w *workspace) *life {
	if known, ok := c.lives.Load(w); ok {
		return known.(*life)
	}
	l := &life{}
	var err error
	if l.Progress, err = c.dir.ReadProgress(w.name); err != nil {
		c.log.Error("cannot read a workspace's progress", "workspace", w.name, "error", err)
		l.SetUp = true
	}
	c.lives.Store(w, l)
	return l
}

// storeProgress is called with w's transition lock held.
func (c *Core) storeProgress(w *workspace, next state.Progress) error {
	l := c.lifeOf(w)
	if l.stored && next == l.Progress {
		return nil
	}
	err := c.dir.WriteProgress(w.name, next)
	if l.Progress, l.stored = next, err == nil; err != nil {
		return c.fault("store the progress of "+w.name, w.name, err)
	}
	return nil
}

// reviewDeletion counts a stopped workspace's time, and deletes it when that is up. Only time in which
// this daemon ran counts, so that no outage or change of the clock erases files. w's transition lock is held.
func (c *Core) reviewDeletion(w *workspace) {
	if !w.made || w.deleted {
		return
	}
	limit := c.Config().Workspace(w.name).Setup.DeleteAfter
	l := c.lifeOf(w)
	if l.timer != nil {
		l.timer.Stop()
	}
	next, now := l.Progress, time.Now()
	switch {
	case limit != l.DeleteAfter || w.run != nil:
		next.DeleteAfter, next.Stopped = limit, 0
	case !l.counted.IsZero():
		next.Stopped += now.Sub(l.counted)
	}
	if next != l.Progress {
		_ = c.storeProgress(w, next) // logged there
	}
	l.counted = time.Time{}
	l.deletes.Store(nil)
	switch left := limit - l.Stopped; {
	case limit == 0 || w.run != nil || c.isClosing():
	case left <= 0:
		_ = c.delete(w, audit.Record{Reason: "delete-after"}) // logged there
	default:
		l.counted = now
		l.deletes.Store(shown(now.Add(left)))
		l.timer = time.AfterFunc(min(left, max(limit/deletionSteps, deletionPause)), func() {
			w.transition.Lock()
			defer w.transition.Unlock()
			c.reviewDeletion(w)
		})
	}
}

// deletes returns when a stopped workspace is due to be deleted, or nil.
func (c *Core) deletes(w *workspace) *time.Time {
	if l, ok := c.lives.Load(w); ok {
		return l.(*life).deletes.Load()
	}
	return nil
}

func (c *Core) deletionNotice(workspace string) string {
	if limit := c.Config().Workspace(workspace).Setup.DeleteAfter; limit > 0 {
		return fmt.Sprintf("%s and its files are deleted once it has been stopped for %s (delete_after)", workspace, limit)
	}
	return ""
}

// delete removes a stopped workspace's files. record says why. w's transition lock is held.
func (c *Core) delete(w *workspace, record audit.Record) error {
	if err := c.releaseDisk(w); err != nil {
		return c.fault("release the disk of "+w.name, w.name, err)
	}
	gone, err := c.dir.DeleteWorkspace(w.name)
	if gone {
		c.forget(w)
		if l, ok := c.lives.LoadAndDelete(w); ok && l.(*life).timer != nil {
			l.(*life).timer.Stop()
		}
		c.voidApprovals(w.name)
		record.Event, record.Workspace = "workspace.delete", w.name
		c.owe(record)
	}
	if err != nil {
		return c.fault("remove all the files of "+w.name, w.name, err)
	}
	return nil
}
