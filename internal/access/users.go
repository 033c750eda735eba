package access

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/names"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/state"
)

// FallbackOwner is the operator that berth makes for a server without users.
const FallbackOwner = "owner"

// UserStatus is a row of `berth user list`.
type UserStatus struct {
	Name       string        `json:"name"`
	Role       identity.Role `json:"role"`
	Workspaces []string      `json:"workspaces"`
	Policy     string        `json:"policy"`
	Forwarding bool          `json:"forwarding"`
	Owner      string        `json:"owner,omitempty"`
	// Dependent marks an agent that its owner made. Shared names the workspaces that are shared with the user.
	Dependent bool     `json:"dependent,omitempty"`
	Shared    []string `json:"shared,omitempty"`
	// Keys are fingerprints.
	Keys []string `json:"keys"`
	// Source is "config" or "state".
	Source string `json:"source"`
	// Obstacle says why the user can reach nothing.
	Obstacle string `json:"obstacle,omitempty"`
}

// Users lists those whom the principal manages, and the agents that they own, by name.
func (p *Principal) Users() ([]UserStatus, error) {
	if err := p.MayManageUsers(); err != nil {
		return nil, err
	}
	users := p.access.Settings().Users
	var rows []UserStatus
	for _, u := range users.All() {
		if !Manages(p.access.Settings().Party(p.name), u) && u.Owner != p.name {
			continue
		}
		row := UserStatus{
			Name: u.Name, Role: u.Role, Workspaces: append([]string{}, u.Workspaces...), Policy: u.PolicyName(),
			Forwarding: u.MayForward(), Owner: u.Owner, Keys: []string{}, Source: "state", Obstacle: users.Obstacle(u),
			Dependent: u.Dependent, Shared: u.Shared,
		}
		if u.Configured {
			row.Source = "config"
		}
		for _, key := range u.Keys {
			row.Keys = append(row.Keys, key.Fingerprint())
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// AddUser stores a new user. If they have no key, it makes one: on the host
// it puts the private half in the state directory, and otherwise returns it.
func (p *Principal) AddUser(user identity.User) (privateKey []byte, err error) {
	change := &userChange{event: "user.add"}
	if len(user.Keys) == 0 {
		key, private, err := identity.GenerateKey(identity.MadeKeyComment(user.Name))
		if err != nil {
			return nil, err
		}
		user.Keys = []identity.Key{key}
		if p.OnHost() {
			change.privateKey, user.IdentityFiles = private, []string{p.access.dir.ClientFile(user.Name, state.ClientKey)}
		} else {
			privateKey = private
		}
	}
	return privateKey, p.changeUsers(change, func(s *Settings, by identity.User) (identity.User, error) {
		if _, taken := s.Users.ByName(user.Name); taken {
			return user, fmt.Errorf("there is already a user named %s; change them with `berth user set`, or choose another name", user.Name)
		}
		if by.Role == identity.Operator {
			return user, s.checkOwner(user)
		}
		user.Owner, user.Dependent = cmp.Or(user.Owner, by.Name), true
		return user, p.checkMembersChange(s, by, identity.User{}, user)
	})
}

// ChangeUser lets edit alter a user who was added by command. edit must be quick.
func (p *Principal) ChangeUser(name string, edit func(*identity.User) error) error {
	return p.changeUsers(&userChange{event: "user.change"}, func(s *Settings, by identity.User) (identity.User, error) {
		before, err := s.storedUser(name, by)
		if err != nil {
			return before, err
		}
		user := before
		user.Keys = slices.Clone(user.Keys)
		if err := edit(&user); err != nil {
			return user, err
		}
		user.OwnKeys = ownKeys(before, user, by)
		switch {
		case by.Role != identity.Operator:
			return user, p.checkMembersChange(s, by, before, user)
		case user.Owner == before.Owner:
			return user, nil
		}
		user.Dependent = false
		return user, s.checkOwner(user)
	})
}

// ownKeys returns the OwnKeys of a user whom by has changed.
func ownKeys(before, after, by identity.User) (own []string) {
	for _, key := range after.Keys {
		isNew := !slices.ContainsFunc(before.Keys, hasFingerprint(key.Fingerprint()))
		if isNew && by.Name == after.Name && by.Role != identity.Operator || slices.Contains(before.OwnKeys, key.Fingerprint()) {
			own = append(own, key.Fingerprint())
		}
	}
	return own
}

// RemoveUser removes a user who was added by command. The workspaces that they made stay.
func (p *Principal) RemoveUser(name string) error {
	return p.changeUsers(&userChange{event: "user.remove", removes: true}, func(s *Settings, by identity.User) (identity.User, error) {
		user, err := s.storedUser(name, by)
		if err == nil && user.Name == by.Name {
			_, err = p.Require(identity.Operator, "remove a person")
		}
		return user, err
	})
}

// EnsureOwner gives a server without users an operator, with the keys of the person who started it.
func (a *Access) EnsureOwner() error {
	if len(a.Settings().Users.All()) > 0 {
		return nil
	}
	owner := identity.User{Name: FallbackOwner, Role: identity.Operator, MaxWorkspaces: identity.DefaultMaxWorkspaces, Fallback: true}
	var skipped []error
	owner.Keys, owner.IdentityFiles, skipped = identity.Invoker().Keys()
	for _, err := range skipped {
		a.log.Warn("passed over a key", "error", err)
	}
	_, err := a.Host().AddUser(owner)
	return err
}

// storedUser returns a user as they are stored, if by may change them.
func (s *Settings) storedUser(name string, by identity.User) (identity.User, error) {
	name, err := names.Parse(name)
	if err != nil {
		return identity.User{}, err
	}
	switch user, err := s.Find(name); {
	case err != nil:
		return user, err
	case !Manages(by, user):
		return user, problem.Refused("only an operator may change %s, who is neither you nor an agent that you made; ask one", name)
	case user.Configured:
		return user, fmt.Errorf("%s is in the configuration file; an operator can edit that, and run `berth config reload` or send the daemon SIGHUP", name)
	}
	return s.stored[slices.IndexFunc(s.stored, func(u identity.User) bool { return u.Name == name })], nil
}

func (s *Settings) checkOwner(user identity.User) error {
	if s.Users.Orphaned(user) {
		return fmt.Errorf("the owner %s is not a user; see `berth user list`", user.Owner)
	}
	return nil
}
