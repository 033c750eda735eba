package access

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/credential"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/names"
)

// derive works out Config and Users from the file, the stored users and s.team. What a member has passed on is cut down here,
// at every change, to what they have now. That is why no command has to take anything back.
func (s *Settings) derive(file *config.Config, stored []identity.User) error {
	stored = identity.Standing(file.Users, stored)
	granted, err := identity.NewDirectory(file.Users, stored, file.Trust)
	if err != nil {
		return err
	}
	s.file, s.stored, s.Users = file, stored, granted
	s.team = s.team.edited(func(t *team) {
		t.keepOnly(granted)
		t.notePrivate(file.Templates)
	})

	choices := map[string]config.Choices{}
	private := map[string]config.Template{}
	for name, d := range s.team.Workspaces {
		choices[name] = d.Choices
		if d.Private && !d.OperatorChose {
			private[name] = file.Templates[d.Template] // which is for nobody if it has gone
		}
	}
	var credentials []*credential.Credential
	for _, c := range s.team.Credentials {
		if parsed, err := c.Parse(c.Name, c.Owner); err == nil { // it was when it was set
			credentials = append(credentials, parsed)
		}
	}
	s.Config = file.With(choices, credentials)

	s.Users = granted.Derive(func(user identity.User, _ *identity.User) identity.User {
		for name, template := range private {
			if !user.Dependent && !template.IsFor(user.Name) && (user.Owner == "" || !template.IsFor(user.Owner)) {
				user.Barred = append(user.Barred, name)
			}
		}
		return user
	})
	shared := s.shares() // by what the makers have without any share
	s.Users = s.Users.Derive(func(user identity.User, owner *identity.User) identity.User {
		user.Shared = shared[user.Name]
		if user.Dependent && owner != nil {
			return s.within(user, *owner)
		}
		return user
	})
	return nil
}

// shares returns, by user, the workspaces whose share is in force.
func (s *Settings) shares() map[string][]string {
	shared := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(s.team.Workspaces)) {
		for _, share := range s.team.Workspaces[name].Shares {
			if share.ByOperator || s.CanEnter(s.Maker(name), name) {
				shared[share.User] = append(shared[share.User], name)
			}
		}
	}
	return shared
}

// within returns a dependent agent as its owner's rights leave it.
func (s *Settings) within(agent, owner identity.User) identity.User {
	switch policy := owner.PolicyName(); {
	case s.Users.Obstacle(owner) != "":
		agent.Hindrance = "its owner " + owner.Name + " has no access"
		return agent
	case !s.mayPassOn(policy):
		agent.Hindrance = "its owner's policy " + policy + " is neither within the agents' default nor `people`"
		return agent
	case policy != "people" && policy != "guarded":
		agent.Policy = policy
	case !s.file.IsCautious(agent.PolicyName()):
		agent.Policy = ""
	}
	if owner.Workdir != "" && !names.Within(agent.Workdir, owner.Workdir) {
		agent.Workdir = owner.Workdir
	}
	agent.Within, agent.Shell = &owner, cmp.Or(agent.Shell, owner.Shell)
	return agent
}

// mayPassOn reports whether some policy lets an agent do no more than both the default and its owner's policy allow.
func (s *Settings) mayPassOn(policy string) bool {
	return policy == "people" || s.file.IsCautious(policy)
}
