package registry

import (
	"encoding/json"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/approval"
	"github.com/berth-ssh/berth/internal/session"
)

// note is what the next daemon needs to take a session over. The container keeps it, in memory.
// That daemon may be of a later release, so fields can be added and none may change its name or meaning.
type note struct {
	Info  session.Info `json:"info"`
	Open  audit.Record `json:"open"`
	Proof access.Proof `json:"opener"`

	// Secrets are bytes, since JSON would change a string that is not UTF-8.
	Secrets map[string][]byte `json:"secrets,omitempty"`
	// Capacity is the size of its kept output.
	Capacity int64 `json:"capacity,omitempty"`
	// Writers are the agents, other than its owner, that have written to it.
	Writers []string        `json:"writers,omitempty"`
	Joined  []string        `json:"joined,omitempty"`
	Passes  []approval.Pass `json:"passes,omitempty"`
	Lifted  bool            `json:"lifted,omitempty"`
	Script  bool            `json:"script,omitempty"`
	Trusts  bool            `json:"trusts,omitempty"`
	Parked  time.Time       `json:"parked,omitzero"`
	// Outcome is set if the session has ended and left processes behind.
	Outcome   *session.Outcome `json:"outcome,omitempty"`
	Journaled *Journaled       `json:"journaled,omitempty"`
}

func (e *Entry) editNote(edit func(*note)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	edit(&e.note)
}

func (e *Entry) encodeNote() []byte {
	var n note
	e.editNote(func(current *note) { n = *current })
	n.Passes, n.Joined = e.Passes.Unused(), e.joined.Keys()
	if e.Session != nil {
		_, n.Parked = e.Presence()
	}
	if !n.Info.Lasting && n.Journaled == nil { // the next daemon will have nothing of it to redact
		n.Secrets = nil
	}
	data, _ := json.Marshal(n) // nothing in it can fail
	return data
}

// StoreNote gives the container the session's present note. Whatever must also hold under the next daemon may not go ahead if that fails.
func (e *Entry) StoreNote() error { return e.noteFile.Flush() }

// Lifted reports whether the session started without approval because a checkpoint covered it.
func (e *Entry) Lifted() bool { return e.note.Lifted } // which never changes

// ReadsScript reports whether the session is a shell that takes its commands from its input, and that no person has approved.
func (e *Entry) ReadsScript() bool { return e.note.Script } // which never changes

// Trusts reports whether the session's programs trust the authority of the workspace's credentials.
func (e *Entry) Trusts() bool { return e.note.Trusts } // which never changes
