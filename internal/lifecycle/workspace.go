package lifecycle

import (
	"context"
	"errors"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/flush"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/journal"
	"github.com/berth-ssh/berth/internal/state"
)

// Workspace is a name that is in use.
type Workspace struct {
	Name    string
	Journal *journal.Journal

	progressFile *flush.Writer

	// The manager's mutex guards the rest.
	record backend.Workspace
	made   bool
	// leaving is set when its deletion begins, and deleted when its name is free.
	leaving, deleted bool
	// removeFiles is set once it is deleted.
	removeFiles func(context.Context) error
	// run is nil unless its container runs under this daemon.
	run *Run
	// orphan is set while a container of an earlier daemon waits to be taken over. It says why that has not happened yet.
	orphan error
	// transition is the one that is under way, if any.
	transition *transition
	progress   state.Progress
	// stored is the progress as it is on the disk, or nil if none is.
	stored    *state.Progress
	countdown countdown
}

func (m *Manager) newWorkspace(record backend.Workspace) *Workspace {
	w := &Workspace{Name: record.Name, record: record, Journal: journal.Open(m.Dir.Journal(record.Name))}
	w.progressFile = flush.NewWriter(func() error { return m.writeProgress(w) })
	return w
}

// Find returns a workspace, or nil if there is none of that name.
func (m *Manager) Find(name string) *Workspace {
	m.mu.Lock()
	defer m.mu.Unlock()
	if w := m.workspaces[name]; w != nil && w.made {
		return w
	}
	return nil
}

// Make returns a workspace, which it makes for user if need be. It starts nothing.
func (m *Manager) Make(ctx context.Context, name string, user identity.User) (*Workspace, error) {
	for {
		w, made, err := m.claim(name, user)
		if made || err != nil {
			return w, err
		}
		err = m.change(ctx, w, func(context.Context) error { return m.create(w, func() error { return m.Making(name, user) }) })
		if err == nil {
			return w, nil
		}
		if !errors.Is(err, errDeleted) {
			return nil, err
		}
	}
}

// claim finds a workspace, or reserves its name.
func (m *Manager) claim(name string, user identity.User) (w *Workspace, made bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if w := m.workspaces[name]; w != nil {
		return w, w.made, nil
	}
	w, err = m.reserve(name, user)
	return w, false, err
}

// reserve takes a name that is free. m.mu is held.
func (m *Manager) reserve(name string, user identity.User) (*Workspace, error) {
	creators := map[string]string{}
	for _, w := range m.workspaces {
		creators[w.Name] = w.record.Creator
	}
	if err := m.MayMake(user, creators); err != nil {
		return nil, err
	}
	m.workspaces[name] = m.newWorkspace(backend.Workspace{Name: name, Creator: user.Name, Created: time.Now().UTC()})
	return m.workspaces[name], nil
}

// create is a transition. first has the workspace's settings stored.
func (m *Manager) create(w *Workspace, first func() error) error {
	now := m.look(w)
	if now.made {
		return nil
	}
	if err := first(); err != nil {
		m.abandon(w)
		return err
	}
	if err := m.Backend.Create(now.record); err != nil {
		m.abandon(w)
		return m.fault("make the workspace "+w.Name, w.Name, err)
	}
	m.locked(func() { w.made = true })
	return nil
}

// abandon frees the name of a workspace that could not be made.
func (m *Manager) abandon(w *Workspace) {
	m.Abandoned(w.Name)
	m.forget(w)
}

// look returns a copy of a workspace, whose fields can be read without the lock.
func (m *Manager) look(w *Workspace) Workspace {
	m.mu.Lock()
	defer m.mu.Unlock()
	return *w
}

// forget frees a workspace's name.
func (m *Manager) forget(w *Workspace) {
	m.mu.Lock()
	defer m.mu.Unlock()
	w.deleted = true
	delete(m.workspaces, w.Name)
}

// checkDamage reads again what is stored of a workspace, since an operator may have mended or broken it. It returns the damage, if any.
func (m *Manager) checkDamage(w *Workspace) string {
	record := m.Backend.Describe(w.Name)
	m.locked(func() { w.record = record })
	return record.Damage
}
