package web

import (
	"github.com/berth-ssh/berth/internal/journal"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/vault"
	"github.com/berth-ssh/berth/internal/workspace"
)

func (c *call) workspaces() ([]lifecycle.Status, error) { return list(c.caller.Workspaces()) }

// history names its cursor in a header, since the body is a plain list.
func (c *call) history() ([]journal.Entry, error) {
	q := journal.Query{
		User: c.text("user"), Since: c.time("since"), Until: c.time("until"), Text: c.text("search"), Failed: c.flag("failed"),
		After: parameter(c, "after", c.text("after"), journal.ParseCursor), Limit: c.limit(),
	}
	return list(within(c, func(caller *workspace.Caller) ([]journal.Entry, error) {
		entries, cursor, err := caller.History(q)
		c.w.Header().Set("Berth-Cursor", cursor.String())
		return entries, err
	}))
}

func (c *call) credentials() ([]vault.Row, error) {
	return list(within(c, (*workspace.Caller).Credentials))
}
