package trail

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth-ssh/berth/audit"
)

// Presence is a session that was open at some moment: a row of `berth audit who`.
type Presence struct {
	User      string `json:"user"`
	Role      string `json:"role,omitempty"`
	Workspace string `json:"workspace"`
	Session   string `json:"session"`
	Kind      string `json:"kind"`
	Remote    string `json:"remote,omitempty"`
	// Opened is nil if that record has been pruned, and Closed if the session is still open.
	Opened *time.Time `json:"opened"`
	Closed *time.Time `json:"closed"`
	Reason string     `json:"reason,omitempty"`
	// Attached names those who had joined the terminal at that moment.
	Attached []string `json:"attached,omitempty"`

	seq uint64
}

// census follows the trail, and keeps the sessions that were open at one moment.
type census struct {
	at   time.Time
	open map[string]*Presence
	// later has the sessions that opened after that moment, until they close.
	later map[string]bool
}

// Who returns the sessions that were open at a moment, oldest first. workspace may be "".
func Who(ctx context.Context, dir string, at time.Time, workspace string) ([]Presence, error) {
	c := census{at, map[string]*Presence{}, map[string]bool{}}
	first := true
	err := audit.Read(ctx, dir, false, func(line []byte) error {
		var r audit.Record
		switch damaged := json.Unmarshal(line, &r) != nil; {
		case damaged:
			return errors.New("the trail has a damaged line, so the answer could lack someone; see `berth audit verify`")
		case first && r.Seq > 1 && r.Time.After(at):
			return fmt.Errorf("the trail goes back only to %s (audit.max_size); choose a later time", r.Time.Format(time.RFC3339))
		case r.Workspace == "" || r.Workspace == cmp.Or(workspace, r.Workspace):
			c.take(r)
		}
		first = false
		return nil
	})
	var rows []Presence
	for _, p := range slices.SortedFunc(maps.Values(c.open), func(a, b *Presence) int { return cmp.Compare(a.seq, b.seq) }) {
		rows = append(rows, *p)
	}
	return rows, err
}

func presence(r audit.Record) *Presence {
	return &Presence{User: r.User, Role: r.Role, Workspace: r.Workspace, Session: r.Session, Kind: r.Kind, Remote: r.Remote, seq: r.Seq}
}

func (c census) take(r audit.Record) {
	p, after := c.open[r.Session], r.Time.After(c.at)
	switch {
	case r.Event == "session.open" && after:
		c.later[r.Session] = true
	case r.Event == "session.open":
		c.open[r.Session] = presence(r)
		c.open[r.Session].Opened = &r.Time
	case r.Event == "session.close":
		c.close(r)
	case after:
	case r.Event == "session.attach" && p != nil:
		p.Attached = append(p.Attached, r.User)
	case r.Event == "session.detach" && p != nil:
		if i := slices.Index(p.Attached, r.User); i >= 0 {
			p.Attached = slices.Delete(p.Attached, i, i+1)
		}
	case r.Event == "server.start": // a daemon that was killed has recorded no detach
		for _, p := range c.open {
			p.Attached = nil
		}
	}
}

func (c census) close(r audit.Record) {
	if c.later[r.Session] || r.Time.Before(c.at) {
		delete(c.later, r.Session)
		delete(c.open, r.Session)
		return
	}
	p := cmp.Or(c.open[r.Session], presence(r))
	p.Closed, p.Reason, c.open[r.Session] = &r.Time, r.Reason, p
}
