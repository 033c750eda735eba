package access

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"golang.org/x/crypto/ssh"

	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/names"
	"github.com/berth-ssh/berth/internal/problem"
)

// What a member can give to one user.
const (
	maxKeys     = 32
	maxGrants   = 256
	maxUserText = 32 << 10
)

// Manages reports whether a user may see and change another.
func Manages(user, other identity.User) bool {
	return user.Role == identity.Operator || user.Name == other.Name || other.Dependent && other.Owner == user.Name
}

// MayManageUsers returns the refusal for someone who may see and change no user.
func (p *Principal) MayManageUsers() error {
	_, err := p.SelfServe(identity.Member, "see or change users")
	return err
}

// limitedSignIn names what the principal came with if that is bounded in some way, such as by time or place. Otherwise it is "".
func (p *Principal) limitedSignIn(user identity.User) string {
	if p.token != "" {
		return "an API token"
	}
	if _, ok := p.credential.Key.(*ssh.Certificate); ok {
		return "a certificate"
	}
	if slices.ContainsFunc(user.Keys, func(key identity.Key) bool {
		return key.Fingerprint() == p.credential.Fingerprint() && len(key.Options) > 0
	}) {
		return "a key that has options"
	}
	return ""
}

// checkMembersChange judges a change of users by someone who is no operator. before is zero for a new user.
func (p *Principal) checkMembersChange(s *Settings, member, before, after identity.User) error {
	if limited := p.limitedSignIn(member); limited != "" {
		return problem.Refused("you came with %s, from which nothing more lasting can be made; sign in with a plain key, or ask an operator", limited)
	}
	if len(after.Keys) > maxKeys || len(after.Workspaces) > maxGrants || len(fmt.Sprint(after.Env, after.Workdir)) > maxUserText {
		return problem.Failed("a member can give a user %d keys, %d grants and %d KiB of variables; for more, ask an operator", maxKeys, maxGrants, maxUserText>>10)
	}
	if after.Name != member.Name {
		return s.checkOwnAgent(member, before, after)
	}
	before.Keys, before.OwnKeys, before.Env = after.Keys, after.OwnKeys, after.Env
	switch {
	case !reflect.DeepEqual(before, after):
		return problem.Refused("you may change your own keys and --env; only an operator may change the rest")
	case !reflect.DeepEqual(identity.Standing(s.file.Users, []identity.User{after})[0].Keys, after.Keys):
		return problem.Refused("the configuration gives this key to someone else; each user needs keys of their own")
	case len(after.Keys) == 0:
		return problem.Refused("that would lock you out; add another key first, or ask an operator")
	}
	return nil
}

// checkOwnAgent refuses what would be of no effect anyway, since derive keeps the agent within its owner's rights.
func (s *Settings) checkOwnAgent(member, before, agent identity.User) error {
	for _, pattern := range agent.Workspaces {
		if !slices.Contains(before.Workspaces, pattern) && !member.MayUse(pattern) {
			return problem.Refused("%s does not have all of %s, and so cannot grant it; choose within %q, or ask an operator", member.Name, pattern, member.Grants())
		}
	}
	switch {
	case agent.Role != identity.Agent || agent.Owner != member.Name:
		return problem.Refused("a member makes only agents of their own; only an operator may give another role or owner")
	case agent.Shell != before.Shell: // a policy takes its input for a shell's
		return problem.Refused("your agents have your shell; only an operator may give another")
	case agent.Policy != before.Policy && !s.file.IsCautious(agent.PolicyName()):
		return problem.Refused("the policy %s allows more than the agents' default; only an operator may give it", agent.Policy)
	case !s.mayPassOn(member.PolicyName()):
		return problem.Refused("no policy for an agent is sure to stay within yours, %s; ask an operator to make the agent", member.PolicyName())
	case agent.Forwarding != nil && *agent.Forwarding && !member.MayForward() && !reflect.DeepEqual(agent.Forwarding, before.Forwarding):
		return problem.Refused("%s may not forward, and so cannot allow it; ask an operator", member.Name)
	case agent.Workdir != before.Workdir && agent.Workdir != "" && member.Workdir != "" && !names.Within(agent.Workdir, member.Workdir):
		return problem.Refused("the workdir must be within yours, %s; only an operator may give another", member.Workdir)
	case len(identity.Standing(s.file.Users, []identity.User{member, agent})) < 2 || s.templatesName(agent.Name):
		return problem.Refused("the configuration gives this name or key to someone else; choose another, or ask an operator")
	}
	own := count(s.stored, func(u identity.User) bool { return u.Dependent && u.Owner == member.Name })
	if before.Name == "" && own >= s.Config.Limits.AgentsPerUser {
		return problem.Failed("%s already has %d agents (limits.agents_per_user); remove one, or ask an operator to raise the limit", member.Name, own)
	}
	return nil
}

// templatesName reports whether a template is meant for a user of this name, who is yet to come.
func (s *Settings) templatesName(user string) bool {
	_, known := s.Users.ByName(user)
	return !known && slices.ContainsFunc(slices.Collect(maps.Values(s.file.Templates)), func(t config.Template) bool { return slices.Contains(t.Users, user) })
}
