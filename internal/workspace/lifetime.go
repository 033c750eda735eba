package workspace

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/session"
)

// run is one life of a workspace's container. The core's mutex guards all but box and inside.
type run struct {
	box *container.Container
	// inside counts the `berth` commands that are under way in it.
	inside atomic.Int32
	// open counts the sessions that keep it from being idle, and kinds those of each kind.
	open  int
	kinds map[string]int
	// preparation is set, under the transition lock, by the first to need the container.
	preparation *preparation
	// foreign is set when there is no telling whether it is in use.
	foreign            bool
	started, idleSince time.Time
	timer              *time.Timer
}

// ensureRunning starts the container if need be. w's transition lock is held.
func (c *Core) ensureRunning(w *workspace, user identity.User) error {
	if c.isClosing() {
		return errClosing()
	}
	if c.stopIfDue(w); w.run != nil {
		switch foreign, busy := w.run.box.Foreign(); {
		case !foreign:
			return nil
		case busy:
			return failed("%s still runs what was started under another version of berth, which this one cannot take over; "+
				"when that may end, a person can run `berth workspace stop %[1]s`, which keeps the files", w.name)
		}
		if err := c.stop(w, &session.Cause{Reason: session.Idle}); err != nil {
			return err
		}
	}
	return c.boot(w, user)
}

// hold counts one more open session in a running container. w's transition lock is held.
func (c *Core) hold(w *workspace, user identity.User, kind string) (*run, error) {
	if err := c.ensureRunning(w, user); err != nil {
		return nil, err
	}
	cfg := c.Config()
	c.mu.Lock()
	open, alike := w.run.open, w.run.kinds[kind]
	c.mu.Unlock()
	switch {
	case open >= cfg.Limits.Sessions:
		return nil, failed("%s already has %d sessions (limits.sessions); close one with `berth close ID`", w.name, open)
	case kind == session.Terminal && alike >= cfg.Terminals.Limit:
		return nil, failed("%s already has %d terminals (terminals.limit); close one with `berth close ID`", w.name, alike)
	case kind == session.Task && int64(alike) >= cfg.Limits.TaskOutputTotal/cfg.Limits.TaskOutput:
		return nil, failed("%s already has %d tasks, whose output may fill limits.task_output_total; close one with `berth close ID`", w.name, alike)
	}
	c.count(w, kind)
	return w.run, nil
}

// count is hold without its checks.
func (c *Core) count(w *workspace, kind string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w.run.open++
	w.run.kinds[kind]++
	c.schedule(w)
}

// release undoes hold.
func (c *Core) release(w *workspace, r *run, kind string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r.open--
	r.kinds[kind]--
	r.idleSince = time.Now()
	c.schedule(w)
}

// attach makes box the workspace's container.
func (c *Core) attach(w *workspace, box *container.Container) {
	foreign, _ := box.Foreign()
	c.mu.Lock()
	defer c.mu.Unlock()
	w.run = &run{box: box, foreign: foreign, kinds: map[string]int{}, started: session.Monotonic(box.Started()), idleSince: time.Now()}
	c.schedule(w)
	c.watchers.Go(func() {
		<-box.Done()
		c.review(w)
	})
}

// deadlines returns when the workspace is due to stop for idleness and for age; zero means never. The core's mutex is held.
func (c *Core) deadlines(w *workspace) (idle, lifetime time.Time) {
	if w.run == nil {
		return idle, lifetime
	}
	settings := c.Config().Workspace(w.name)
	if settings.IdleTimeout > 0 && w.run.open == 0 && c.awake[w.name] == 0 && !w.run.foreign {
		idle = w.run.idleSince.Add(settings.IdleTimeout)
	}
	if settings.MaxLifetime > 0 {
		lifetime = w.run.started.Add(settings.MaxLifetime)
	}
	return idle, lifetime
}

// expiry is the earlier of the deadlines. The core's mutex is held.
func (c *Core) expiry(w *workspace) time.Time {
	return earlier(c.deadlines(w))
}

// schedule sets the timer for the workspace's expiry. The core's mutex is held.
func (c *Core) schedule(w *workspace) {
	if w.run == nil {
		return
	}
	w.run.stopTimer()
	if expiry := c.expiry(w); !expiry.IsZero() {
		w.run.timer = time.AfterFunc(time.Until(expiry), func() { c.review(w) })
	}
}

func (r *run) stopTimer() {
	if r.timer != nil {
		r.timer.Stop()
	}
}

func (c *Core) review(w *workspace) {
	w.transition.Lock()
	defer w.transition.Unlock()
	c.stopIfDue(w)
}

// stopIfDue stops a container that has died or whose time is up. w's transition lock is held.
func (c *Core) stopIfDue(w *workspace) {
	if cause := c.due(w); cause != nil {
		_ = c.stop(w, cause) // logged there
	}
}

func (c *Core) due(w *workspace) *session.Cause {
	if w.run == nil {
		return nil
	}
	select {
	case <-w.run.box.Done():
		c.log.Warn("a container ended unexpectedly", "workspace", w.name)
		return session.ContainerLost(w.name)
	default:
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	passed := func(deadline time.Time) bool { return !deadline.IsZero() && !time.Now().Before(deadline) }
	switch idle, lifetime := c.deadlines(w); {
	case passed(lifetime):
		return &session.Cause{Reason: session.Lifetime, Message: fmt.Sprintf(
			"%s reached its max_lifetime and was stopped; its files are kept, so connect again to go on", w.name)}
	case passed(idle):
		return &session.Cause{Reason: session.Idle}
	}
	c.schedule(w)
	return nil
}

// stop ends a workspace's sessions and its container. w's transition lock is held.
func (c *Core) stop(w *workspace, cause *session.Cause) error {
	forSessions := *cause
	if cause.Reason == session.Closed {
		forSessions.Reason = session.WorkspaceStopped
	}
	r, inside := c.detach(w)
	if r == nil {
		return nil
	}
	for _, e := range inside {
		e.End(&forSessions)
	}
	err := r.box.Stop()
	c.owe(audit.Record{Event: "workspace.stop", Workspace: w.name, Reason: cause.Reason, By: cause.By})
	c.reviewDeletion(w)
	if err != nil {
		return c.fault("remove all of the container of "+w.name, w.name, err)
	}
	return nil
}

// leave lets go of a container, and of its lasting sessions, for the next daemon. w's transition lock is held.
func (c *Core) leave(w *workspace, cause *session.Cause) {
	r, inside := c.detach(w)
	if r == nil {
		return
	}
	for _, e := range inside {
		if e.Lasting && e.Running() == nil {
			defer e.Release(&session.Cause{Reason: cause.Reason, Message: fmt.Sprintf(
				"the server is stopping, and the %s %s goes on; use that ID again when the server is back", e.Kind, e.ID)})()
		} else {
			e.End(cause)
		}
	}
	r.box.Release()
}

// detach takes a workspace's container away from it, and returns that with its sessions. w's transition lock is held.
func (c *Core) detach(w *workspace) (r *run, inside []*entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r, w.run = w.run, nil; r == nil {
		return nil, nil
	}
	r.stopTimer()
	for _, e := range c.sessions {
		if e.run == r {
			inside = append(inside, e)
		}
	}
	return r, inside
}
