package workspace

import (
	"fmt"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/names"
	"github.com/berth-ssh/berth/internal/session"
)

// Workspaces lists those that the caller reaches, by name.
func (c *Caller) Workspaces() (rows []lifecycle.Status, err error) {
	user, err := c.User()
	if err != nil {
		return nil, err
	}
	for _, w := range c.core.lifecycle.List() {
		if user.MayUse(w.Name) {
			rows = append(rows, c.core.lifecycle.Status(w))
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
	return c.core.lifecycle.Stop(w, c.closing("stopped the workspace "+w.Name+"; its files are kept, so connect again to go on"))
}

// MayDeleteWorkspace returns what DeleteWorkspace would refuse with, and deletes nothing.
func (c *Caller) MayDeleteWorkspace(name string) error {
	_, err := c.manage(identity.Operator, "delete a workspace", name)
	return err
}

// DeleteWorkspace stops a workspace and removes its files.
func (c *Caller) DeleteWorkspace(name string) error {
	w, err := c.manage(identity.Operator, "delete a workspace", name)
	if err != nil {
		return err
	}
	return c.core.lifecycle.Delete(w, c.closing("deleted the workspace "+w.Name+"; connecting again makes an empty one"))
}

// closing is the cause with which the caller ends others' sessions. did completes a sentence that begins with their name.
func (c *Caller) closing(did string) *session.Cause {
	return &session.Cause{Reason: session.Closed, By: c.Name(), Message: fmt.Sprint(access.Title(c.Name()), " ", did)}
}

// manage returns an existing workspace, if the caller may act on it.
func (c *Caller) manage(role identity.Role, action, name string) (*lifecycle.Workspace, error) {
	user, err := c.Require(role, action)
	if err != nil {
		return nil, err
	}
	name, err = names.Parse(name)
	if err != nil {
		return nil, err
	}
	if err := access.MayUse(user, name); err != nil {
		return nil, err
	}
	if w := c.core.lifecycle.Find(name); w != nil {
		return w, nil
	}
	return nil, lifecycle.NoWorkspace(name)
}
