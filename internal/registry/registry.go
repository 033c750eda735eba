// Package registry owns the sessions that run or have lately ended, and takes them over from an earlier daemon.
package registry

import (
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/auditor"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/state"
	"github.com/berth-ssh/berth/internal/timeline"
)

// Options are what a Registry works with.
type Options struct {
	Backend  backend.Backend
	Dir      *state.Dir
	Access   *access.Access
	Auditor  *auditor.Auditor
	Timeline *timeline.Timeline
	Log      *slog.Logger
	Hooks
}

// Hooks are how the other parts follow a session. No lock is held when one is called.
type Hooks struct {
	// Guard returns what answers a session's execs.
	Guard func(*Entry) backend.Gate
	// Ended is called when a session's close is on record, before anyone else learns of it.
	Ended func(*Entry)
}

// Registry is safe for concurrent use.
type Registry struct {
	Options

	mu sync.Mutex
	// live has each session until its last process is gone, and then recent has it for a while.
	live   map[string]*Entry
	recent []*Entry
	// kept and tasks have, by workspace and oldest first, the ended sessions whose output is in memory and on disk.
	kept, tasks map[string][]*Entry
	// known has those of all four, by ID.
	known map[string]*Entry
	// inherited has, by ID, the open of each session that is still to be taken over.
	inherited map[string]audit.Record
}

// New returns a registry that has no session yet. Call TakeOver for each workspace.
func New(options Options) *Registry {
	r := &Registry{
		Options: options, live: map[string]*Entry{}, kept: map[string][]*Entry{}, tasks: map[string][]*Entry{},
		known: map[string]*Entry{}, inherited: map[string]audit.Record{},
	}
	for _, workspace := range r.Auditor.InheritedWorkspaces() {
		for _, open := range r.Auditor.Inherited(workspace, openEvent) {
			r.inherited[open.Session] = open
		}
	}
	return r
}

// locked runs f with r.mu held.
func (r *Registry) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

// Find returns a session, or nil. For one that is still to be taken over it returns only its workspace.
func (r *Registry) Find(id string) (e *Entry, workspace string) {
	id = strings.ToLower(id)
	r.mu.Lock()
	defer r.mu.Unlock()
	if e := r.known[id]; e != nil {
		return e, e.Workspace
	}
	return nil, r.inherited[id].Workspace
}

// Live lists the sessions that still have processes, oldest first.
func (r *Registry) Live() []*Entry { return r.sorted(r.live) }

// Known lists all that Find would find, oldest first.
func (r *Registry) Known() []*Entry { return r.sorted(r.known) }

func (r *Registry) sorted(set map[string]*Entry) (entries []*Entry) {
	r.locked(func() { entries = slices.Collect(maps.Values(set)) })
	slices.SortFunc(entries, func(a, b *Entry) int { return a.Started.Compare(b.Started) })
	return entries
}

// Reconfigure applies the current limits to every terminal.
func (r *Registry) Reconfigure() {
	for _, e := range r.Live() {
		e.Review()
	}
}

// Wait returns when no session is followed any more. Stop or release the containers first.
func (r *Registry) Wait() {
	for _, e := range r.Live() {
		<-e.watched
	}
}
