package access

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/problem"
)

// MayUse returns the refusal for a user who does not reach a workspace.
func MayUse(user identity.User, workspace string) error {
	switch {
	case user.MayUse(workspace):
		return nil
	case user.Hindrance != "":
		return problem.Refused("%s has no access, since %s; ask an operator", user.Name, user.Hindrance)
	case user.IsGranted(workspace) && slices.Contains(user.Barred, workspace):
		return problem.Refused("%s was made from a template that is not for %s; its maker or an operator can share it with you", workspace, user.Name)
	case user.IsGranted(workspace) && user.Dependent:
		return problem.Refused("%s may not use the workspace %s, since its owner %s may not; ask an operator", user.Name, workspace, user.Owner)
	case len(user.Grants()) == 0:
		return problem.Refused("%s may not use the workspace %s, or any other; ask an operator to grant one", user.Name, workspace)
	}
	return problem.Refused("%s may not use the workspace %s; log in to one of yours (%s), or ask an operator to grant it",
		user.Name, workspace, strings.Join(user.Grants(), ", "))
}

// SeesRequests reports whether a user may see the requests and remembered rules that asker has in a workspace.
func SeesRequests(user identity.User, workspace, asker string) bool {
	return user.MayUse(workspace) && (user.Role != identity.Agent || asker == user.Name)
}

// Reach returns the user if they may use a workspace, which may be "" for none in particular.
func (p *Principal) Reach(workspace string) (identity.User, error) {
	user, err := p.User()
	if err == nil && workspace != "" {
		err = MayUse(user, workspace)
	}
	return user, err
}

// Require returns the user if their role is at least the given one. action names what that is needed for.
func (p *Principal) Require(role identity.Role, action string) (identity.User, error) {
	user, err := p.User()
	if err != nil || user.Role.AtLeast(role) {
		return user, err
	}
	who := "a person"
	if role == identity.Operator {
		who = "an operator"
	}
	return user, problem.Refused("only %s may %s, and the role of %s is %s; ask %s", who, action, user.Name, user.Role, who)
}

// SelfServe is Require for what needs an operator unless self_service is on.
func (p *Principal) SelfServe(role identity.Role, action string) (identity.User, error) {
	user, err := p.User()
	switch {
	case err != nil || user.Role == identity.Operator:
		return user, err
	case p.access.Config().SelfService:
		return p.Require(role, action)
	}
	_, err = p.Require(identity.Operator, action)
	if user.Role.AtLeast(role) {
		err = problem.Refused("%v, who can also set self_service = true", err)
	}
	return user, err
}

// MayAnswer returns the refusal for someone who may answer no request in the inbox.
func (p *Principal) MayAnswer() error {
	_, err := p.Require(identity.Member, "answer a request")
	return err
}

// MayManageImages returns the refusal for someone who may not use the image store.
func (p *Principal) MayManageImages() error {
	_, err := p.Require(identity.Operator, "manage images")
	return err
}

func (p *Principal) mayManageTokens() error {
	_, err := p.Require(identity.Operator, "see or change tokens")
	return err
}

func (p *Principal) mayBrowse() error {
	_, err := p.Require(identity.Member, "sign in to the dashboard")
	if err == nil && p.restrictions.Command != nil {
		return problem.Refused("this key may only run its forced command; use another for the dashboard")
	}
	return err
}

// MayForward returns the user if they may use this kind of forward.
func (p *Principal) MayForward(kind string) (identity.User, error) {
	user, err := p.User()
	switch {
	case err != nil:
	case kind == AgentForward && p.restrictions.NoAgent:
		err = problem.Refused("this key may not forward an agent; it needs the option agent-forwarding, or as a certificate permit-agent-forwarding")
	case kind == AgentForward && !p.access.Config().Workspace(p.workspace).SSHAgent:
		err = problem.Refused("%s takes no forwarded agent, which all its users could use; an operator can set ssh_agent = true for it", p.workspace)
	case kind == AgentForward:
	case p.restrictions.NoForwarding:
		err = problem.Refused("this key may not forward; it needs the option port-forwarding, or as a certificate permit-port-forwarding")
	case !user.MayForward():
		err = problem.Refused("%s may not forward; an operator can set forwarding = true for this user", user.Name)
	}
	return user, err
}

// Party returns a user who has had a hand in a session. What someone typed can outlast their account, and then counts as an agent's.
func (s *Settings) Party(name string) identity.User {
	if name == HostUser {
		return identity.User{Name: HostUser, Role: identity.Operator}
	}
	if user, known := s.Users.ByName(name); known {
		return user
	}
	return identity.User{Name: name, Role: identity.Agent}
}

// Holds reports whether a user has a role, or a higher one, in a workspace. It does not ask whether they have a key.
func (s *Settings) Holds(name string, role identity.Role, workspace string) bool {
	user := s.Party(name)
	return !s.Users.Orphaned(user) && user.Role.AtLeast(role) && user.MayUse(workspace)
}

// CanEnter reports whether a user could log in to a workspace, with one key or another.
func (s *Settings) CanEnter(name, workspace string) bool {
	user, err := s.withAccess(name)
	return err == nil && user.MayUse(workspace)
}

// Backs reports whether the user of a record may still have what it opened. A record cannot tell a certificate from a key, so only Restore is exact.
func (s *Settings) Backs(open audit.Record) bool {
	if open.User == HostUser {
		return true
	}
	signsIn := len(s.Config.Trust.Authorities) > 0 ||
		slices.ContainsFunc(s.Party(open.User).Keys, func(key identity.Key) bool { return key.Fingerprint() == open.Key })
	if id, isToken := strings.CutPrefix(open.Key, "token:"); isToken {
		signsIn = s.hasToken(id)
	}
	return signsIn && s.CanEnter(open.User, open.Workspace) && s.Holds(open.User, identity.Role(open.Role), open.Workspace)
}

// withAccess finds a user who can reach something.
func (s *Settings) withAccess(name string) (identity.User, error) {
	user, err := s.Find(name)
	if err != nil {
		return user, err
	}
	if obstacle := s.Users.Obstacle(user); obstacle != "" {
		return user, fmt.Errorf("%s has no access: %s; mend that first", name, obstacle)
	}
	return user, nil
}

// Find returns the user of a name that has been parsed.
func (s *Settings) Find(name string) (identity.User, error) {
	user, known := s.Users.ByName(name)
	if !known {
		return user, fmt.Errorf("there is no user %s; see `berth user list`", name)
	}
	return user, nil
}
