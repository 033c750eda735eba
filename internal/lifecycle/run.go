package lifecycle

import (
	"context"
	"sync"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/flush"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/state"
)

// Run is one life of a workspace's container.
type Run struct {
	Workspace *Workspace
	Container backend.Container

	m *Manager
	// ctx ends when the run does.
	ctx    context.Context
	cancel context.CancelFunc
	// network applies the current profile.
	network  *flush.Writer
	packages packages
	// foreign is set when there is no telling whether it is in use.
	foreign bool
	started time.Time
	// previous is the stop before this run, if this daemon has started it.
	previous state.Stop
	// leased counts the leases that have not been released.
	leased sync.WaitGroup

	// The manager's mutex guards the rest.
	leases map[*Lease]bool
	// prepared is nil until the preparation begins.
	prepared *preparation
	// kinds counts the leases of each kind.
	kinds     map[string]int
	idleSince time.Time
	lookout   lookout
	// told has those who have heard of previous.
	told   map[hearer]bool
	expiry *time.Timer
	ending *Ending
}

// Ending is why a run ends under this daemon.
type Ending struct {
	*session.Cause
	// GoesOn says that the container is left to the next daemon.
	GoesOn bool
}

func (m *Manager) newRun(w *Workspace, box backend.Container) *Run {
	r := &Run{
		Workspace: w, Container: box, m: m, started: session.Monotonic(box.Started()), idleSince: time.Now(),
		leases: map[*Lease]bool{}, kinds: map[string]int{}, told: map[hearer]bool{},
	}
	r.foreign, _ = box.Foreign()
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.network = flush.NewWriter(r.applyNetwork)
	return r
}

// publish makes a run its workspace's. It is part of a transition.
func (m *Manager) publish(r *Run) {
	w := r.Workspace
	m.locked(func() { w.run, w.orphan = r, nil })
	m.work.Go(func() {
		<-r.Container.Done()
		m.expire(w)
	})
}

// applyNetwork returns an error for the user.
func (r *Run) applyNetwork() error {
	name, cfg := r.Workspace.Name, r.m.Config()
	network := cfg.Workspace(name).Network
	err := r.Container.SetNetwork(network, cfg.Egress, r.m.Broker(name))
	// Without the guest's help a workspace reaches nothing, which is all that "none" asks.
	if err == nil || !network.Open() || r.foreign || r.ctx.Err() != nil {
		return nil
	}
	return r.m.fault("connect "+name+" to the network", name, err)
}

// Context ends when the container is stopped or left to the next daemon.
func (r *Run) Context() context.Context { return r.ctx }

// Ending returns nil while the run goes on.
func (r *Run) Ending() *Ending {
	r.m.mu.Lock()
	defer r.m.mu.Unlock()
	return r.ending
}

// Count returns how many leases of a kind it has.
func (r *Run) Count(kind string) int {
	r.m.mu.Lock()
	defer r.m.mu.Unlock()
	return r.kinds[kind]
}

// sessions counts the leases that are sessions. The manager's mutex is held.
func (r *Run) sessions() int {
	return r.kinds[session.Terminal] + r.kinds[session.Command] + r.kinds[session.Task] + r.kinds[session.SFTP]
}
