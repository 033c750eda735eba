package workspace

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/berth-ssh/berth/internal/session"
)

// maxRecent is how many ended sessions `list --all` remembers.
const maxRecent = 256

// entry is a session with what the core knows of it.
type entry struct {
	*session.Session
	opener *Caller
	run    *run
}

func (c *Core) track(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sessions[e.ID] = e
	c.watchers.Go(func() {
		e.Watch()
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.sessions, e.ID)
		if c.recent = append(c.recent, e); len(c.recent) > maxRecent {
			c.recent = slices.Delete(c.recent, 0, 1)
		}
	})
}

// known lists every session that the core remembers. Its mutex is held.
func (c *Core) known() []*entry {
	return slices.AppendSeq(slices.Clone(c.recent), maps.Values(c.sessions))
}

// SessionStatus is a row of `berth list`.
type SessionStatus struct {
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
}

// Sessions lists the sessions of one workspace, or with "" of all that the caller reaches, oldest first.
func (c *Caller) Sessions(workspace string, withEnded bool) ([]SessionStatus, error) {
	user, err := c.user()
	if err == nil && workspace != "" {
		err = mayUse(user, workspace)
	}
	if err != nil {
		return nil, err
	}
	c.core.mu.Lock()
	defer c.core.mu.Unlock()
	entries := c.core.known()
	slices.SortFunc(entries, func(a, b *entry) int { return a.Started.Compare(b.Started) })
	var rows []SessionStatus
	for _, e := range entries {
		outcome, ended := e.Outcome()
		if ended && !withEnded || e.Workspace != cmp.Or(workspace, e.Workspace) || !user.MayUse(e.Workspace) {
			continue
		}
		row := SessionStatus{
			ID: e.ID, Workspace: e.Workspace, User: e.User, Kind: e.Kind, State: "ended", Started: *shown(e.Started),
			Reason: outcome.Reason, Exit: outcome.Exit, Signal: outcome.Signal,
		}
		if w := c.core.workspaces[e.Workspace]; !ended && w != nil {
			_, lifetime := c.core.deadlines(w)
			row.State, row.Expires = "running", shown(lifetime)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// shown is a time as it is listed; nil for the zero time.
func shown(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC().Truncate(time.Second))
}

// CloseSession ends a session and every process that it started, also those that have outlived it.
func (c *Caller) CloseSession(id string) error {
	user, err := c.user()
	if err != nil {
		return err
	}
	c.core.mu.Lock()
	entries := c.core.known()
	c.core.mu.Unlock()
	// A session out of reach gets the same answer as one that does not exist.
	i := slices.IndexFunc(entries, func(e *entry) bool { return e.ID == strings.ToLower(id) && user.MayUse(e.Workspace) })
	if i < 0 {
		return fmt.Errorf("there is no session %.40q in your workspaces; see `berth list --all`", id)
	}
	cause := &session.Cause{Reason: session.Closed, By: user.Name, Message: fmt.Sprintf(
		"%s closed this session; connect again to start another", c.title())}
	if err := entries[i].Kill(cause); err != nil {
		return c.core.fault("end every process of the session", entries[i].Workspace, err)
	}
	return nil
}
