package workspace

import (
	"fmt"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/session"
)

// run is one life of a workspace's container. The core's mutex guards all but box.
type run struct {
	box *container.Container
	// open counts the sessions that keep it from being idle.
	open      int
	idleSince time.Time
	timer     *time.Timer
}

// ensureRunning starts the container if need be. w's transition lock is held.
func (c *Core) ensureRunning(w *workspace, user identity.User) error {
	c.mu.Lock()
	closing := c.closing
	c.mu.Unlock()
	if closing {
		return errClosing()
	}
	if c.stopIfDue(w); w.run != nil {
		return nil
	}
	return c.boot(w, user)
}

// hold counts one more open session in a running container. w's transition lock is held.
func (c *Core) hold(w *workspace, user identity.User) (*run, error) {
	if err := c.ensureRunning(w, user); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if w.run.open >= c.Config().Limits.Sessions {
		return nil, failed("%s already has %d sessions (limits.sessions); close one with `berth close ID`", w.name, w.run.open)
	}
	w.run.open++
	c.schedule(w)
	return w.run, nil
}

// release undoes hold.
func (c *Core) release(w *workspace, r *run) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r.open--
	r.idleSince = time.Now()
	c.schedule(w)
}

func (c *Core) boot(w *workspace, user identity.User) error {
	start := audit.Record{Event: "workspace.start", Workspace: w.name, By: user.Name}
	if err := c.trail.Append(start, priority(user)); err != nil {
		return c.fault("record the start of "+w.name+" in the audit trail", w.name, err)
	}
	cfg := c.Config()
	settings := cfg.Workspace(w.name)
	hide := append([]string{c.dir.Path, cfg.File, "/home", "/root"}, cfg.KeyFiles...)
	box, err := c.runtime.Start(container.Spec{
		Name: w.name, Home: c.dir.Home(w.name), FirstID: w.record.FirstID, Hide: hide,
		Memory: settings.Memory, CPUs: settings.CPUs, Pids: settings.Pids,
	})
	if err != nil {
		c.owe(start.Closing(session.StartFailed))
		return c.fault("start the workspace "+w.name, w.name, err)
	}
	c.attach(w, box)
	return nil
}

// attach makes box the workspace's container.
func (c *Core) attach(w *workspace, box *container.Container) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w.run = &run{box: box, idleSince: time.Now()}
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
	if settings.IdleTimeout > 0 && w.run.open == 0 && c.awake[w.name] == 0 {
		idle = w.run.idleSince.Add(settings.IdleTimeout)
	}
	if settings.MaxLifetime > 0 {
		lifetime = w.run.box.Started().Add(settings.MaxLifetime)
	}
	return idle, lifetime
}

// expiry is the earlier of the deadlines. The core's mutex is held.
func (c *Core) expiry(w *workspace) time.Time {
	idle, lifetime := c.deadlines(w)
	if idle.IsZero() || !lifetime.IsZero() && lifetime.Before(idle) {
		return lifetime
	}
	return idle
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
	c.schedule(w) // in case a timer fired early because the wall clock was set back
	return nil
}

// stop ends a workspace's sessions and its container. w's transition lock is held.
func (c *Core) stop(w *workspace, cause *session.Cause) error {
	forSessions := *cause
	if cause.Reason == session.Closed {
		forSessions.Reason = session.WorkspaceStopped
	}
	r := c.detach(w, &forSessions)
	if r == nil {
		return nil
	}
	err := r.box.Stop()
	c.owe(audit.Record{Event: "workspace.stop", Workspace: w.name, Reason: cause.Reason, By: cause.By})
	if err != nil {
		return c.fault("remove all of the container of "+w.name, w.name, err)
	}
	return nil
}

// detach ends a workspace's sessions and takes its container away from it. w's transition lock is held.
func (c *Core) detach(w *workspace, cause *session.Cause) *run {
	c.mu.Lock()
	r := w.run
	var inside []*entry
	if r != nil {
		r.stopTimer()
		w.run = nil
		for _, e := range c.sessions {
			if e.run == r {
				inside = append(inside, e)
			}
		}
	}
	c.mu.Unlock()
	for _, e := range inside {
		e.End(cause)
	}
	return r
}
