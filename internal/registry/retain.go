package registry

import (
	"slices"
	"time"

	"github.com/berth-ssh/berth/internal/session"
)

const (
	// maxRecent is how many ended sessions `list --all` remembers, besides those whose output is kept.
	maxRecent = 256
	// The output of a session in memory is kept this long after its end, for this many in each workspace.
	keptFor = 15 * time.Minute
	maxKept = 32
)

// retain lists an ended session for as long as its output can be read.
func (r *Registry) retain(e *Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.list(e)
	if e.Kind == session.Task {
		r.tasks[e.Workspace] = append(r.tasks[e.Workspace], e)
		e.Output().Release() // each reader opens the file again
		return
	}
	r.kept[e.Workspace] = append(r.kept[e.Workspace], e)
	e.discard = time.AfterFunc(keptFor, func() { r.locked(func() { r.dropKept(e) }) })
	if kept := r.kept[e.Workspace]; len(kept) > maxKept {
		r.dropKept(kept[0])
	}
}

// Forget drops the output of a workspace that has been deleted.
func (r *Registry) Forget(workspace string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range slices.Clone(r.kept[workspace]) {
		r.dropKept(e)
	}
	for _, e := range r.tasks[workspace] {
		r.unlist(e)
	}
	delete(r.kept, workspace)
	delete(r.tasks, workspace)
}

// dropKept undoes retain for a session in memory. r.mu is held.
func (r *Registry) dropKept(e *Entry) {
	kept := r.kept[e.Workspace]
	if i := slices.Index(kept, e); i >= 0 {
		r.kept[e.Workspace] = slices.Delete(kept, i, i+1)
		e.discard.Stop()
		e.Output().Release()
		r.unlist(e)
	}
}

// remember lists an ended session among the recent ones. r.mu is held.
func (r *Registry) remember(e *Entry) {
	r.list(e)
	r.recent = append(r.recent, e)
	if len(r.recent) > maxRecent {
		r.unlist(r.recent[0])
		r.recent = slices.Delete(r.recent, 0, 1)
	}
}

// list and unlist count the reasons for which a session can be found by its ID. r.mu is held.
func (r *Registry) list(e *Entry) {
	e.places++
	// What a stored task left running has an entry of its own, with no output. The one with the output is found.
	if other := r.known[e.ID]; other == nil || other.Output() == nil {
		r.known[e.ID] = e
	}
}

func (r *Registry) unlist(e *Entry) {
	e.places--
	if e.places == 0 && r.known[e.ID] == e {
		delete(r.known, e.ID)
	}
}
