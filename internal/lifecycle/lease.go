package lifecycle

import (
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
)

// Kinds of lease, besides the kinds of session.
const (
	// Errand is work that has no limit of its own, such as the making of a forward.
	Errand       = "errand"
	Installation = "installation"
	// Creation is `workspace create`, of which a workspace has one at a time.
	Creation = "creation"
)

// maxInstallations bounds the requests that wait for one workspace's package manager.
const maxInstallations = 16

// Lease is one use of a running container. It keeps the workspace from being idle, and makes nobody wait.
// It does not prevent a stop: that tells the holder through OnEnd, stops the container, and then waits for Release.
type Lease struct {
	*Run
	kind string
	// The manager's mutex guards onEnd.
	onEnd func(Ending)
}

// Lease takes another lease, within the limits on its kind. It fails with backend.ErrStopped once the run has ended.
func (r *Run) Lease(kind string) (*Lease, error) {
	r.m.mu.Lock()
	defer r.m.mu.Unlock()
	if r.ending != nil {
		return nil, backend.ErrStopped
	}
	if err := r.checkLimits(kind); err != nil {
		return nil, err
	}
	return r.addLease(kind), nil
}

// AdoptLease is for Hooks.TakeOver. A session that runs already gets its lease whatever the limits are.
func (r *Run) AdoptLease(kind string) *Lease {
	r.m.mu.Lock()
	defer r.m.mu.Unlock()
	return r.addLease(kind)
}

// checkLimits and addLease are called with the manager's mutex held.
func (r *Run) checkLimits(kind string) error {
	cfg, name, alike := r.m.Config(), r.Workspace.Name, r.kinds[kind]
	switch {
	case kind == Installation && alike >= maxInstallations:
		return problem.Failed("%d installations are under way in %s; wait for them", alike, name)
	case kind == Creation && alike > 0:
		return problem.Failed("another `berth workspace create` is at work on %s; wait for that", name)
	case kind == Installation, kind == Errand, kind == Creation:
	case r.sessions() >= cfg.Limits.Sessions:
		return problem.Failed("%s already has %d sessions (limits.sessions); close one with `berth close ID`", name, r.sessions())
	case kind == session.Terminal && alike >= cfg.Terminals.Limit:
		return problem.Failed("%s already has %d terminals (terminals.limit); close one with `berth close ID`", name, alike)
	case kind == session.Task && int64(alike) >= cfg.Limits.TaskOutputTotal/cfg.Limits.TaskOutput:
		return problem.Failed("%s already has %d tasks, whose output may fill limits.task_output_total; close one with `berth close ID`", name, alike)
	}
	return nil
}

func (r *Run) addLease(kind string) *Lease {
	l := &Lease{Run: r, kind: kind}
	r.leases[l] = true
	r.kinds[kind]++
	r.leased.Add(1)
	r.m.scheduleExpiry(r.Workspace)
	return l
}

// OnEnd has f called before the container is stopped or released, or now if that has happened.
func (l *Lease) OnEnd(f func(Ending)) {
	var ending *Ending
	l.m.locked(func() { l.onEnd, ending = f, l.ending })
	if ending != nil {
		f(*ending)
	}
}

// Release is safe twice.
func (l *Lease) Release() {
	l.m.mu.Lock()
	defer l.m.mu.Unlock()
	if !l.leases[l] {
		return
	}
	delete(l.leases, l)
	l.kinds[l.kind]--
	l.leased.Done()
	l.idleSince = time.Now()
	l.m.scheduleExpiry(l.Workspace)
}
