package workspace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/registry"
)

// NoSessionError is for an ID that names no session within the caller's reach.
type NoSessionError struct{ id string }

func (e *NoSessionError) Error() string {
	return fmt.Sprintf("there is no session %.40q in your workspaces; it may have ended long ago, so see `berth list --all`", e.id)
}

// Session finds a session by its ID. One out of reach gets the same answer as one that does not exist.
func (c *Caller) Session(id string) (*Handle, error) {
	user, err := c.User()
	if err != nil {
		return nil, err
	}
	switch e, workspace := c.core.registry.Find(id); {
	case workspace == "" || !user.MayUse(workspace):
		return nil, &NoSessionError{id}
	case e == nil:
		return nil, problem.Failed("the session %s is in %s, which has not been taken over from the last daemon yet; "+
			"berth keeps trying, so try again later, and see `berth workspace list`", id, workspace)
	default:
		return &Handle{e.Info, e, c}, nil
	}
}

// Sessions lists the sessions of one workspace, or with "" of all that the caller reaches, oldest first.
func (c *Caller) Sessions(workspace string, withEnded bool) (rows []registry.Status, err error) {
	user, err := c.Reach(workspace)
	if err != nil {
		return nil, err
	}
	list := c.core.registry.Live
	if withEnded {
		list = c.core.registry.Known
	}
	for _, e := range list() {
		if e.Workspace == cmp.Or(workspace, e.Workspace) && user.MayUse(e.Workspace) && (withEnded || e.Running() == nil) {
			rows = append(rows, e.Status())
		}
	}
	return rows, nil
}

// deletionNotice tells the caller if the workspace's files will not stay.
func (c *Caller) deletionNotice() string {
	limit := c.core.Config().Workspace(c.Workspace()).Setup.DeleteAfter
	if limit == 0 {
		return ""
	}
	return fmt.Sprintf("%s and its files are deleted once it has been stopped for %s (delete_after)", c.Workspace(), limit)
}

// parkedNotice tells the caller of the shells that they left in this workspace, if any.
func (c *Caller) parkedNotice() string {
	const mostNamed = 3
	rows, _ := c.Sessions(c.Workspace(), false)
	var parked []string
	for _, row := range slices.Backward(rows) {
		if row.Parked && row.User == c.Name() {
			parked = append(parked, row.ID)
		}
	}
	switch {
	case len(parked) == 0:
		return ""
	case len(parked) == 1:
		return fmt.Sprintf("your terminal %s is parked; return to it with `ssh -t %s@HOST berth attach %[1]s`", parked[0], c.Workspace())
	}
	named := strings.Join(parked[:min(len(parked), mostNamed)], ", ")
	return fmt.Sprintf("%d of your terminals are parked (latest: %s); return with `ssh -t %s@HOST berth attach %s`", len(parked), named, c.Workspace(), parked[0])
}
