package access

import (
	"fmt"
	"slices"

	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/problem"
)

// Share lets a user into a workspace. Both names have been parsed.
func (p *Principal) Share(workspace, name string) error {
	return p.access.changeDeed(p.act("workspace.share", workspace, name), false, func(s *Settings, d *deed) error {
		by, err := p.AsMaker(workspace, "share")
		if err != nil {
			return err
		}
		switch user, known := s.Users.ByName(name); {
		case !known:
			return fmt.Errorf("there is no user %s; an operator can add them", name)
		case name == by.Name:
			return fmt.Errorf("%s has %s already; name someone else", name, workspace)
		case user.Dependent && !s.CanEnter(user.Owner, workspace):
			return problem.Refused("the agent %s never has more than its owner; share %s with %s first", name, workspace, user.Owner)
		}
		lasting := by.Role == identity.Operator || slices.Contains(d.Shares, share{name, true})
		d.Shares = append(without(d.Shares, func(s share) bool { return s.User == name }), share{name, lasting})
		return nil
	})
}

// Unshare takes a share back, and ends what its user had open through it.
func (p *Principal) Unshare(workspace, name string) error {
	return p.access.changeDeed(p.act("workspace.unshare", workspace, name), true, func(s *Settings, d *deed) error {
		by, err := p.AsMaker(workspace, "unshare")
		switch i := slices.IndexFunc(d.Shares, func(s share) bool { return s.User == name }); {
		case err != nil:
			return err
		case i < 0 && s.CanEnter(name, workspace):
			return problem.Refused("%s has %s by a grant, not by a share; an operator, or the owner of an agent, can change that with `berth user set`", name, workspace)
		case i < 0:
			return fmt.Errorf("%s is not shared with %s; see `berth workspace list --json`", workspace, name)
		case d.Shares[i].ByOperator && by.Role != identity.Operator:
			return problem.Refused("an operator shared %s with %s, so only an operator may take that back; ask one", workspace, name)
		}
		d.Shares = without(d.Shares, func(s share) bool { return s.User == name })
		return nil
	})
}

// SharedWith names those who have a share of a workspace.
func (s *Settings) SharedWith(workspace string) (users []string) {
	for _, share := range s.team.Workspaces[workspace].Shares {
		users = append(users, share.User)
	}
	return users
}
