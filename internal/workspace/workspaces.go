package workspace

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/names"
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
	Usage
}

// Workspaces lists those that the caller reaches, by name.
func (c *Caller) Workspaces() ([]Status, error) {
	user, err := c.user()
	if err != nil {
		return nil, err
	}
	c.core.mu.Lock()
	workspaces := slices.SortedFunc(maps.Values(c.core.workspaces), func(a, b *workspace) int { return cmp.Compare(a.name, b.name) })
	c.core.mu.Unlock()
	var rows []Status
	for _, w := range workspaces {
		if !user.MayUse(w.name) {
			continue
		}
		row := Status{Name: w.name, State: "stopped", Creator: w.record.Creator, Created: w.record.Created.Truncate(time.Second)}
		c.core.mu.Lock()
		made, r := w.made, w.run
		if r != nil {
			row.State, row.Sessions, row.Expires = "running", r.open, shown(c.core.expiry(w))
		}
		c.core.mu.Unlock()
		if made {
			row.Deletes, row.Usage = c.core.deletes(w), c.core.usage(w, r)
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// StopWorkspace ends a workspace's sessions and container, and keeps its files.
func (c *Caller) StopWorkspace(name string) error {
	w, err := c.manage(identity.Member, "stop a workspace", name)
	if err != nil {
		return err
	}
	defer w.transition.Unlock()
	return c.core.stop(w, &session.Cause{Reason: session.Closed, By: c.name, Message: fmt.Sprintf(
		"%s stopped the workspace %s; its files are kept, so connect again to go on", title(c.name), w.name)})
}

// MayDeleteWorkspace returns what DeleteWorkspace would refuse with, and deletes nothing.
func (c *Caller) MayDeleteWorkspace(name string) error {
	w, err := c.manage(identity.Operator, "delete a workspace", name)
	if err == nil {
		w.transition.Unlock()
	}
	return err
}

// DeleteWorkspace stops a workspace and removes its files.
func (c *Caller) DeleteWorkspace(name string) error {
	w, err := c.manage(identity.Operator, "delete a workspace", name)
	if err != nil {
		return err
	}
	defer w.transition.Unlock()
	core := c.core
	if err := core.stop(w, &session.Cause{Reason: session.Closed, By: c.name, Message: fmt.Sprintf(
		"%s deleted the workspace %s; connecting again makes an empty one", title(c.name), w.name)}); err != nil {
		return err
	}
	return core.delete(w, audit.Record{By: c.name})
}

// manage returns an existing workspace with its transition lock held, if the caller may act on it.
func (c *Caller) manage(role identity.Role, action, name string) (*workspace, error) {
	user, err := c.require(role, action)
	if err != nil {
		return nil, err
	}
	if name, err = names.Parse(name); err != nil {
		return nil, err
	}
	if err := mayUse(user, name); err != nil {
		return nil, err
	}
	c.core.mu.Lock()
	w, closing := c.core.workspaces[name], c.core.closing
	c.core.mu.Unlock()
	if closing {
		return nil, errClosing()
	}
	if w != nil {
		if w.transition.Lock(); w.made && !w.deleted {
			return w, nil
		}
		w.transition.Unlock()
	}
	return nil, fmt.Errorf("there is no workspace %s; see `berth workspace list`", name)
}
