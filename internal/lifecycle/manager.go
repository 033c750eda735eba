// Package lifecycle owns each workspace's making, start, preparation, packages, network, expiry and deletion.
//
// Whoever needs a running container takes a Lease. Whatever is slow, such as a start or a stop, is a transition: it runs
// in a goroutine of its own with no lock held, and only those who need that workspace wait for it.
package lifecycle

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/berth-ssh/berth/internal/auditor"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/intercept"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/state"
)

// Options are what a Manager works with.
type Options struct {
	Backend backend.Backend
	Dir     *state.Dir
	Auditor *auditor.Auditor
	Log     *slog.Logger
	// Config returns the current configuration.
	Config func() *config.Config
	Hooks
}

// Hooks are what the Manager needs of the other parts. No lock is held when it calls one.
type Hooks struct {
	// TakeOver is given what the last daemon left of a workspace: its container, or nil if that has gone.
	// If it fails, it releases the container, which is then adopted again.
	TakeOver func(workspace string, run *Run) error
	// Ended is called when a container has stopped and has no lease left, or has been left to the next daemon. It may be slow.
	Ended func(run *Run, goesOn bool)
	// Broker returns what a workspace's network needs for its credentials.
	Broker func(workspace string) intercept.Broker
	// MayMake refuses a user who has too many workspaces, given the creator of each. It alone is called with the lock held, and must be quick.
	MayMake func(user identity.User, creators map[string]string) error
	// Making comes before a workspace is made by its first use. Its error is for the user.
	Making func(workspace string, user identity.User) error
	// Deleted, or Abandoned for one that was never made, is called before the name can be used again.
	Deleted, Abandoned func(workspace string)
	// StartTask starts `setup` or `on_start`. FindTask finds one that an earlier daemon started.
	StartTask Starter
	FindTask  func(id string) (*session.Session, error)
}

// Manager is safe for concurrent use.
type Manager struct {
	Options
	// ctx ends when the daemon stops. work counts the goroutines.
	ctx    context.Context
	cancel context.CancelCauseFunc
	work   sync.WaitGroup
	// chores has a token for each piece of work on the disk that nobody waits for.
	chores chan struct{}

	// mu guards these, and the changing fields of each Workspace, Run and Lease.
	mu         sync.Mutex
	workspaces map[string]*Workspace
	// awake counts, by workspace, the calls of KeepAwake that are in force.
	awake map[string]int
}

// New reads the workspaces. Call TakeOver next.
func New(options Options) *Manager {
	m := &Manager{Options: options, chores: make(chan struct{}, maxChores), workspaces: map[string]*Workspace{}, awake: map[string]int{}}
	m.ctx, m.cancel = context.WithCancelCause(context.Background())
	for _, name := range m.Backend.Names() {
		w := m.newWorkspace(m.Backend.Describe(name))
		w.made = true
		if w.record.Damage != "" {
			m.Log.Error("a workspace cannot start", "workspace", name, "error", w.record.Damage)
		}
		m.loadProgress(w)
		m.workspaces[name] = w
	}
	return m
}

// locked runs f with m.mu held.
func (m *Manager) locked(f func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f()
}

// Closing reports whether the daemon is stopping.
func (m *Manager) Closing() bool { return m.ctx.Err() != nil }

func (m *Manager) fault(action, workspace string, err error) error {
	return problem.Fault(m.Log, action, workspace, err)
}

func (m *Manager) all() []*Workspace {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.workspaces))
}

// Reconfigure applies the current configuration to every workspace. It returns when the guests have their networks.
func (m *Manager) Reconfigure() {
	var networks sync.WaitGroup
	for _, w := range m.all() {
		if run := m.reschedule(w); run != nil {
			networks.Go(func() { _ = run.network.Flush() }) // logged there
		}
	}
	networks.Wait()
}

// Refresh has every container take in a change of users, policies or credentials.
func (m *Manager) Refresh() {
	var containers sync.WaitGroup
	for _, w := range m.all() {
		if run := m.Running(w); run != nil {
			containers.Go(run.Container.Refresh)
		}
	}
	containers.Wait()
}

// ApplyNetwork gives one workspace, if it runs, the network of the current configuration. The error is for the user.
func (m *Manager) ApplyNetwork(name string) error {
	if w := m.Find(name); w != nil {
		if run := m.Running(w); run != nil {
			return run.network.Flush()
		}
	}
	return nil
}

// reschedule sets a workspace's timers anew, and returns its run if it has one.
func (m *Manager) reschedule(w *Workspace) *Run {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.scheduleExpiry(w)
	m.scheduleDeletion(w)
	return w.run
}
