package workspace

import (
	"context"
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
			rows = append(rows, c.core.status(w))
		}
	}
	return rows, nil
}

func (c *Core) status(w *lifecycle.Workspace) lifecycle.Status {
	row, settings := c.lifecycle.Status(w), c.access.Settings()
	row.Template, row.Maker, row.Shared = settings.Config.Workspace(w.Name).Template, settings.Maker(w.Name), settings.SharedWith(w.Name)
	return row
}

func (c *Core) statusOf(name string) (lifecycle.Status, error) {
	if w := c.lifecycle.Find(name); w != nil {
		return c.status(w), nil
	}
	return lifecycle.Status{}, lifecycle.NoWorkspace(name)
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
	_, err := c.asMaker("delete", name)
	return err
}

// DeleteWorkspace stops a workspace and removes its files.
func (c *Caller) DeleteWorkspace(name string) error {
	w, err := c.asMaker("delete", name)
	if err != nil {
		return err
	}
	if c.core.access.Settings().SharedWith(w.Name) != nil {
		defer c.core.access.Enforce() // for the connections of those who had a share
	}
	return c.core.lifecycle.Delete(w, c.closing("deleted the workspace "+w.Name+"; connecting again makes an empty one"))
}

// ShareWorkspace lets a user in, or with false takes that back.
func (c *Caller) ShareWorkspace(name, user string, shared bool) error {
	verb, change := "share", c.Share
	if !shared {
		verb, change = "unshare", c.Unshare
	}
	w, err := c.asMaker(verb, name)
	if err != nil {
		return err
	}
	user, err = names.Parse(user)
	if err != nil {
		return err
	}
	return change(w.Name, user)
}

// asMaker is manage for what needs the workspace's maker or an operator.
func (c *Caller) asMaker(verb, name string) (*lifecycle.Workspace, error) {
	name, err := names.Parse(name)
	if err != nil {
		return nil, err
	}
	if _, err := c.AsMaker(name, verb); err != nil {
		return nil, err
	}
	if w := c.core.lifecycle.Find(name); w != nil {
		return w, nil
	}
	return nil, lifecycle.NoWorkspace(name)
}

// ensureMade is for a change to the settings of the caller's workspace, which its making would undo.
func (c *Caller) ensureMade(ctx context.Context) error {
	user, err := c.User()
	switch {
	case err != nil:
		return err
	case c.Workspace() == "":
		return errNoWorkspace
	}
	_, err = c.core.lifecycle.Make(ctx, c.Workspace(), user)
	return err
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
