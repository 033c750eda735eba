package web

import (
	"time"

	"github.com/berth-ssh/berth/internal/journal"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/vault"
)

func (c *call) workspaces() ([]lifecycle.Status, error) { return list(c.caller.Workspaces()) }

func (c *call) history() ([]journal.Entry, error) {
	name, limit := c.workspaceNamed(c.r.PathValue("name")), c.limit()
	since := parameter(c, "since", c.text("since"), func(text string) (time.Time, error) { return time.Parse(time.RFC3339, text) })
	if c.bad != nil {
		return nil, c.bad
	}
	return list(c.caller.At(name).History(c.text("user"), since, limit))
}

func (c *call) credentials() ([]vault.Row, error) {
	name := c.workspaceNamed(c.r.PathValue("name"))
	if c.bad != nil {
		return nil, c.bad
	}
	return list(c.caller.At(name).Credentials())
}
