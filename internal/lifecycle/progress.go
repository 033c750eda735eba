package lifecycle

import (
	"time"

	"github.com/berth-ssh/berth/internal/state"
)

func (m *Manager) loadProgress(w *Workspace) {
	progress, stored, err := m.Dir.ReadProgress(w.Name)
	if err != nil {
		m.Log.Error("cannot read a workspace's progress", "workspace", w.Name, "error", err)
		progress.SetUp = true
	}
	w.progress = progress
	if stored {
		w.stored = &progress
	}
}

// changeProgress edits a workspace's progress, and stores it. The error is for the user, and has been logged.
func (m *Manager) changeProgress(w *Workspace, edit func(*state.Progress)) error {
	m.locked(func() { edit(&w.progress) })
	return w.progressFile.Flush()
}

func (m *Manager) writeProgress(w *Workspace) error {
	now := m.look(w)
	if now.leaving || now.stored != nil && *now.stored == now.progress {
		return nil
	}
	if err := m.Dir.WriteProgress(w.Name, now.progress); err != nil {
		return m.fault("store the progress of "+w.Name, w.Name, err)
	}
	m.locked(func() { w.stored = &now.progress })
	return nil
}

// noteStart comes before a start, which may put files in a new workspace, and after which no crash may leave time counted toward a deletion.
func (m *Manager) noteStart(w *Workspace) error {
	setup := m.Config().Workspace(w.Name).Setup
	err := m.changeProgress(w, func(p *state.Progress) {
		p.SetUp = p.SetUp || setup.Once == ""
		p.Stopped, p.DeleteAfter = 0, setup.DeleteAfter
		w.countdown.since = time.Time{}
	})
	if stored := m.look(w).stored; stored != nil && stored.Stopped > 0 {
		return err
	}
	return nil // a workspace must start on a full disk too
}
