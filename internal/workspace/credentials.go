package workspace

import (
	"fmt"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/vault"
)

// equip gives a session its credentials. Without them it starts all the same, so that someone can free a full disk.
func (c *Caller) equip(run *lifecycle.Run, p *plan, con *console.Console) {
	if p.SFTP {
		return
	}
	kit, err := c.core.vault.Of(c.Workspace()).Kit(p.user.Name)
	switch {
	case err != nil:
		p.warn(con, "this session has no credentials: "+err.Error())
	case run.Container.CanTrust():
		p.kit = kit
	case len(kit.Placeholders) > 0:
		p.warn(con, fmt.Sprintf("this session has no credentials, since an earlier release started %s; `berth workspace stop %[1]s` mends that", c.Workspace()))
	}
}

// Credentials lists those of the caller's workspace, or without one, of all that the caller reaches.
func (c *Caller) Credentials() (rows []vault.Row, err error) {
	user, err := c.User()
	if err != nil {
		return nil, err
	}
	names := []string{c.Workspace()}
	if c.Workspace() == "" {
		names = c.core.workspaceNames()
	}
	for _, name := range names {
		if access.MayUse(user, name) == nil {
			rows = append(rows, c.core.vault.Of(name).List(user)...)
		}
	}
	return rows, nil
}
