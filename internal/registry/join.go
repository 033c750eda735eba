package registry

import (
	"slices"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
)

// The ways in which someone can join in another's session, as the audit trail has them.
const (
	Read   = "read"
	Write  = "write"
	Signal = "signal"
	Resize = "resize"
)

// Join must succeed before each access to a session. It checks the right, and records the
// first access of each kind by each user other than the session's own. It records nothing of what they did.
func (e *Entry) Join(p *access.Principal, kind string) error {
	user, err := p.Reach(e.Workspace)
	if err != nil || user.Name == e.User {
		return err
	}
	return e.Once(user.Name+" "+kind, func() error { return e.registry.RecordAccess(p, e.Workspace, e.ID, kind) })
}

// Once calls record unless that has succeeded for this session and key, under this daemon or an earlier one.
func (e *Entry) Once(key string, record func() error) error {
	first := false
	err := e.joined.Do(key, func() error {
		first = true
		return record()
	})
	if first && err == nil && e.Running() == nil {
		e.noteFile.Request() // nothing must wait for the guest; at worst the next daemon records it again
	}
	return err
}

// RecordAccess is Join for a session of any age, and makes a record each time.
func (r *Registry) RecordAccess(p *access.Principal, workspace, id, kind string) error {
	user, err := p.Reach(workspace)
	if err != nil {
		return err
	}
	record := p.Record("session.access", user.Role)
	record.Workspace, record.Session, record.Kind = workspace, id, kind
	return r.Auditor.Audit(record, user.Role, "the access to another's session")
}

// Typist is someone at a terminal's keyboard. An agent's policy takes hold there before its first key does.
func (e *Entry) Typist(p *access.Principal) session.Typist {
	return session.Typist{Name: p.Name(), Agent: p.IsAgent(), Admit: func() error {
		if err := e.Join(p, Write); err != nil || !p.IsAgent() || p.Name() == e.User {
			return err
		}
		return e.addWriter(p.Name())
	}}
}

// addWriter puts the session under an agent's policy too, under whichever daemon.
func (e *Entry) addWriter(agent string) error {
	admitted := false
	e.editNote(func(n *note) {
		admitted = e.admitted[agent]
		if !slices.Contains(n.Writers, agent) {
			n.Writers = append(n.Writers, agent)
		}
	})
	if admitted {
		return nil
	}
	if err := e.StoreNote(); err != nil {
		return problem.Fault(e.registry.Log, "put the terminal under the policy of "+agent, e.Workspace, err)
	}
	e.editNote(func(*note) { e.admitted[agent] = true })
	return nil
}

// Parties are the users whose policies hold in the session: its owner, and then each agent that has written to it.
func (e *Entry) Parties() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return append([]string{e.User}, e.note.Writers...)
}
