package registry

import (
	"sync"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/approval"
	"github.com/berth-ssh/berth/internal/auditor"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/flush"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/redact"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/timeline"
)

// openEvent is the record of a session's start.
const openEvent = "session.open"

// Entry is a session with what the core knows of it. One that ended under an earlier daemon, and left no process, has only its Session.
type Entry struct {
	*session.Session
	// Owner is who started it, and Open the record of that.
	Owner *access.Principal
	Open  audit.Record
	Run   *lifecycle.Run
	// Actor is its part in the workspace's timeline.
	Actor *timeline.Actor
	// Secrets are those that it started with.
	Secrets *redact.Set
	// Diary is nil unless it is journaled.
	Diary *Diary
	// Passes are what approvals have left for the gate. Call StoreNote after a change.
	Passes approval.Passes

	registry *Registry
	process  backend.Process
	// lease is held until it ends.
	lease    *lifecycle.Lease
	noteFile *flush.Writer
	// joined has a key for each access by another user, and each use of a credential, that is on record.
	joined auditor.Once
	// watched is closed when its last process is gone.
	watched chan struct{}

	mu   sync.Mutex
	note note
	// admitted are the writers whom the container's copy of the note has too.
	admitted map[string]bool

	// The registry's mutex guards these. places counts the lists that have the entry.
	places  int
	discard *time.Timer
}

// newEntry returns an entry that has no Session yet.
func (r *Registry) newEntry(run *lifecycle.Run, owner *access.Principal, n note) *Entry {
	secrets := map[string]string{}
	for name, value := range n.Secrets {
		secrets[name] = string(value)
	}
	e := &Entry{
		Owner: owner, Open: n.Open, Run: run, Secrets: redact.New(secrets),
		registry: r, watched: make(chan struct{}), note: n, admitted: map[string]bool{},
	}
	e.noteFile = flush.NewWriter(func() error { return e.process.UpdateNote(e.encodeNote()) })
	for _, pass := range n.Passes {
		e.Passes.Add(pass.Holder, pass.Args)
	}
	for _, key := range n.Joined {
		_ = e.joined.Do(key, func() error { return nil })
	}
	return e
}

// endedEntry is for a session that ended under an earlier daemon, and left no process.
func (r *Registry) endedEntry(s *session.Session) *Entry { return &Entry{Session: s, registry: r} }

// Status is a row of `berth list`.
type Status struct {
	ID        string     `json:"id"`
	Workspace string     `json:"workspace"`
	User      string     `json:"user"`
	Kind      string     `json:"kind"`
	Name      string     `json:"name"`
	State     string     `json:"state"`
	Started   time.Time  `json:"started"`
	Expires   *time.Time `json:"expires"`
	Reason    string     `json:"reason,omitempty"`
	Exit      *int       `json:"exit,omitempty"`
	Signal    string     `json:"signal,omitempty"`
	// Rows and Cols are a terminal's, and Printed is the sequence number of the next output.
	Rows    int   `json:"rows,omitempty"`
	Cols    int   `json:"cols,omitempty"`
	Printed int64 `json:"printed,omitempty"`
	// Attached counts a terminal's clients. A shell with none is Parked.
	Attached int  `json:"attached,omitempty"`
	Parked   bool `json:"parked,omitempty"`
}

// Status describes the session as it is now.
func (e *Entry) Status() Status {
	outcome, ended := e.Outcome()
	printed, size := e.Extent()
	row := Status{
		ID: e.ID, Workspace: e.Workspace, User: e.User, Kind: e.Kind, Name: e.Name, State: "ended", Started: *session.Shown(e.Started),
		Reason: outcome.Reason, Exit: outcome.Exit, Signal: outcome.Signal, Printed: printed, Rows: size.Rows, Cols: size.Cols,
	}
	if ended {
		return row
	}
	clients, parked := e.Presence()
	row.State, row.Attached, row.Parked = "running", clients, !parked.IsZero()
	row.Expires = session.Shown(session.Earlier(e.Run.Lifetime(), e.Expires()))
	return row
}
