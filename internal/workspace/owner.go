package workspace

import (
	"github.com/berth-ssh/berth/internal/identity"
)

const fallbackOwner = "owner"

// ensureOwner gives a server without users an operator, with the keys of the person who started it.
func (c *Core) ensureOwner() error {
	if len(c.current.Load().users.All()) > 0 {
		return nil
	}
	owner := identity.User{Name: fallbackOwner, Role: identity.Operator, MaxWorkspaces: identity.DefaultMaxWorkspaces, Fallback: true}
	var skipped []error
	owner.Keys, owner.IdentityFiles, skipped = identity.Invoker().Keys()
	for _, err := range skipped {
		c.log.Warn("passed over a key", "error", err)
	}
	_, err := c.Host().AddUser(owner)
	return err
}
