package lifecycle

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth-ssh/berth/internal/session"
)

// Status is a row of `berth workspace list`.
type Status struct {
	Name     string     `json:"name"`
	State    string     `json:"state"`
	Sessions int        `json:"sessions"`
	Creator  string     `json:"creator"`
	Created  time.Time  `json:"created"`
	Expires  *time.Time `json:"expires"`
	// Deletes is when delete_after will remove a stopped workspace.
	Deletes *time.Time `json:"deletes,omitempty"`
	// Problem says why it cannot be used, and what to do.
	Problem string `json:"problem,omitempty"`
	// SetupProblem says what went wrong with its packages, `setup` or `on_start`. SetupTask has the output of a setup that failed.
	SetupProblem string `json:"setup_problem,omitempty"`
	SetupTask    string `json:"setup_task,omitempty"`
	Image        string `json:"image"`
	// Template, Maker and Shared are for the core to set.
	Template string   `json:"template,omitempty"`
	Maker    string   `json:"maker,omitempty"`
	Shared   []string `json:"shared,omitempty"`
	// Memory and Disk are in bytes.
	Memory int64 `json:"memory"`
	// CPUSeconds counts from the container's start.
	CPUSeconds float64 `json:"cpu_seconds"`
	Disk       int64   `json:"disk"`
}

// List returns the workspaces that have been made, by name.
func (m *Manager) List() []*Workspace {
	all := slices.DeleteFunc(m.all(), func(w *Workspace) bool { return !m.look(w).made })
	slices.SortFunc(all, func(a, b *Workspace) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// Running returns a workspace's run, or nil. It starts nothing, and takes no lease.
func (m *Manager) Running(w *Workspace) *Run { return m.look(w).run }

// Status describes a workspace, with what it takes of the host.
func (m *Manager) Status(w *Workspace) Status {
	if now := m.look(w); now.run == nil && now.transition == nil {
		m.checkDamage(w)
	}
	row, run := m.describe(w)
	if run == nil {
		row.Image = m.Config().Workspace(w.Name).Image
	} else {
		used := run.Container.Usage()
		row.Image, row.Memory, row.CPUSeconds, row.Disk = run.Container.Image(), used.Memory, used.CPU.Seconds(), used.Disk
	}
	if row.Disk == 0 {
		row.Disk = m.Backend.DiskUsage(w.Name)
	}
	row.Image = cmp.Or(row.Image, "host")
	return row
}

func (m *Manager) describe(w *Workspace) (Status, *Run) {
	m.mu.Lock()
	defer m.mu.Unlock()
	row := Status{Name: w.Name, State: "stopped", Creator: w.record.Creator, Created: w.record.Created.Truncate(time.Second), Problem: w.record.Damage}
	switch {
	case w.run != nil:
		row.State, row.Sessions, row.Expires = "running", w.run.sessions(), session.Shown(session.Earlier(w.run.deadlines()))
	case w.orphan != nil:
		row.State, row.Problem = "running", errOrphan(w.Name, w.orphan).Error()
	case !w.countdown.since.IsZero():
		row.Deletes = session.Shown(w.countdown.since.Add(w.progress.DeleteAfter - w.progress.Stopped))
	}
	row.SetupProblem, row.SetupTask = m.setupFailure(w)
	return row, w.run
}

// setupFailure is called with m.mu held.
func (m *Manager) setupFailure(w *Workspace) (problem, task string) {
	if !w.progress.SetUp {
		task = w.progress.SetupTask
	}
	switch {
	case w.run == nil && task != "" && m.Config().Workspace(w.Name).Setup.Once != "":
		return "the setup of " + w.Name + " has not succeeded; it is tried again at the next start", task
	case w.run != nil && w.run.prepared != nil && isClosed(w.run.prepared.done):
		return cmp.Or(w.run.prepared.problem, w.run.PackageProblem()), task
	}
	return "", ""
}

// Counts returns how many workspaces run and are stopped, and how many sessions of each kind run.
func (m *Manager) Counts() (running, stopped int, sessions map[string]int) {
	sessions = map[string]int{session.Terminal: 0, session.Command: 0, session.Task: 0, session.SFTP: 0}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, w := range m.workspaces {
		if w.run == nil && w.orphan == nil {
			stopped++
		}
		for kind := range sessions {
			if w.run != nil {
				sessions[kind] += w.run.kinds[kind]
			}
		}
	}
	return len(m.workspaces) - stopped, stopped, sessions
}
