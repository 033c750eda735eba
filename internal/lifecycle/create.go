package lifecycle

import (
	"context"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/state"
)

// Create makes an empty workspace under a name that is free. first takes the place of Hooks.Making.
func (m *Manager) Create(ctx context.Context, name string, user identity.User, first func() error) error {
	return m.makeNew(ctx, name, user, func(_ context.Context, w *Workspace) error { return m.create(w, first) })
}

// Fork makes a workspace for user by calling create, which gives it files. It runs no `setup`.
// If create fails or ctx ends, the name is free again. create's error comes back as it is.
func (m *Manager) Fork(ctx context.Context, name string, user identity.User, create func(context.Context, backend.Workspace) error) error {
	return m.makeNew(ctx, name, user, func(ctx context.Context, w *Workspace) error {
		if err := create(ctx, m.look(w).record); err != nil {
			m.abandon(w)
			return err
		}
		m.locked(func() { w.made = true })
		_ = m.changeProgress(w, func(p *state.Progress) { p.SetUp = true }) // logged there; a home with files counts as set up anyway
		return nil
	})
}

func (m *Manager) makeNew(ctx context.Context, name string, user identity.User, work func(context.Context, *Workspace) error) error {
	t, err := m.beginNew(name, user, work)
	if err != nil {
		return err
	}
	select {
	case <-t.done:
	case <-ctx.Done():
		t.abort(context.Cause(ctx))
		<-t.done
	}
	return t.err
}

func (m *Manager) beginNew(name string, user identity.User, work func(context.Context, *Workspace) error) (*transition, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.Closing():
		return nil, problem.Closing()
	case m.workspaces[name] != nil:
		return nil, NameTaken(name)
	}
	w, err := m.reserve(name, user)
	if err != nil {
		return nil, err
	}
	return m.begin(w, func(ctx context.Context) error { return work(ctx, w) }), nil
}

// NameTaken is the error for a new workspace whose name is in use.
func NameTaken(name string) error {
	return problem.New(1, "there is already a workspace %s; choose another name", name)
}
