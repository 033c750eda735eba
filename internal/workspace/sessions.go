package workspace

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// tracked lists the sessions that still have processes.
func (c *Core) tracked() []*entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.sessions))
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
	// Rows and Cols are a terminal's, and Printed is the sequence number of the next output.
	Rows    int   `json:"rows,omitempty"`
	Cols    int   `json:"cols,omitempty"`
	Printed int64 `json:"printed,omitempty"`
	// Attached counts a terminal's clients. A shell with none is Parked.
	Attached int  `json:"attached,omitempty"`
	Parked   bool `json:"parked,omitempty"`
}

func (c *Core) status(e *entry) SessionStatus {
	outcome, ended := e.Outcome()
	row := SessionStatus{
		ID: e.ID, Workspace: e.Workspace, User: e.User, Kind: e.Kind, Name: e.Name, State: "ended", Started: *shown(e.Started),
		Reason: outcome.Reason, Exit: outcome.Exit, Signal: outcome.Signal,
	}
	printed, size := e.Extent()
	if row.Printed, row.Rows, row.Cols = printed, size.Rows, size.Cols; ended {
		return row
	}
	c.mu.Lock()
	_, lifetime := c.deadlines(e.workspace)
	c.mu.Unlock()
	clients, parked := e.Presence()
	row.State, row.Expires, row.Attached, row.Parked = "running", shown(earlier(lifetime, e.Expires())), clients, !parked.IsZero()
	return row
}

// Sessions lists the sessions of one workspace, or with "" of all that the caller reaches, oldest first.
func (c *Caller) Sessions(workspace string, withEnded bool) ([]SessionStatus, error) {
	user, err := c.reach(workspace)
	if err != nil {
		return nil, err
	}
	c.core.mu.Lock()
	all := c.core.sessions
	if withEnded {
		all = c.core.known
	}
	entries := slices.Collect(maps.Values(all))
	c.core.mu.Unlock()
	slices.SortFunc(entries, func(a, b *entry) int { return a.Started.Compare(b.Started) })
	var rows []SessionStatus
	for _, e := range entries {
		if e.Workspace == cmp.Or(workspace, e.Workspace) && user.MayUse(e.Workspace) && (withEnded || e.Running() == nil) {
			rows = append(rows, c.core.status(e))
		}
	}
	return rows, nil
}

// parkedNotice tells the caller of the shells that they left in this workspace, if any.
func (c *Caller) parkedNotice() string {
	const mostNamed = 3
	rows, _ := c.Sessions(c.workspace, false)
	var parked []string
	for _, row := range slices.Backward(rows) {
		if row.Parked && row.User == c.name {
			parked = append(parked, row.ID)
		}
	}
	switch {
	case len(parked) == 0:
		return ""
	case len(parked) == 1:
		return fmt.Sprintf("your terminal %s is parked; return to it with `ssh -t %s@HOST berth attach %[1]s`", parked[0], c.workspace)
	}
	named := strings.Join(parked[:min(len(parked), mostNamed)], ", ")
	return fmt.Sprintf("%d of your terminals are parked (latest: %s); return with `ssh -t %s@HOST berth attach %s`", len(parked), named, c.workspace, parked[0])
}

// earlier takes the zero time as never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// shown is a time as it is listed; nil for the zero time.
func shown(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC().Truncate(time.Second))
}
