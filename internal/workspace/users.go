package workspace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/names"
)

// UserStatus is a row of `berth user list`.
type UserStatus struct {
	Name       string        `json:"name"`
	Role       identity.Role `json:"role"`
	Workspaces []string      `json:"workspaces"`
	Policy     string        `json:"policy"`
	Forwarding bool          `json:"forwarding"`
	Owner      string        `json:"owner,omitempty"`
	// Keys are fingerprints.
	Keys []string `json:"keys"`
	// Source is "config" or "state".
	Source string `json:"source"`
	// Obstacle says why the user can reach nothing.
	Obstacle string `json:"obstacle,omitempty"`
}

// MayManageUsers returns the refusal that any of the methods on users would give this caller.
func (c *Caller) MayManageUsers() error {
	_, err := c.require(identity.Operator, "see or change users")
	return err
}

// Users lists everyone, by name.
func (c *Caller) Users() ([]UserStatus, error) {
	if err := c.MayManageUsers(); err != nil {
		return nil, err
	}
	users := c.core.current.Load().users
	var rows []UserStatus
	for _, u := range users.All() {
		row := UserStatus{
			Name: u.Name, Role: u.Role, Workspaces: append([]string{}, u.Workspaces...), Policy: u.PolicyName(),
			Forwarding: u.MayForward(), Owner: u.Owner, Keys: []string{}, Source: "state", Obstacle: users.Obstacle(u),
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

// AddUser keeps a new user in the state directory. If they have no key, it
// makes one: on the host it keeps the private half in a file, and otherwise returns it.
func (c *Caller) AddUser(user identity.User) (privateKey []byte, err error) {
	err = c.changeUsers("user.add", user.Name, func(s *settings) ([]identity.User, error) {
		if _, taken := s.users.ByName(user.Name); taken {
			return nil, fmt.Errorf("there is already a user named %s; change them with `berth user set`, or choose another name", user.Name)
		}
		if err := checkOwner(s, user); err != nil {
			return nil, err
		}
		if len(user.Keys) == 0 {
			if privateKey, err = c.core.makeKey(&user, c.OnHost()); err != nil {
				return nil, err
			}
		}
		// A fallback operator whom the configuration has displaced gives up the name.
		return append(without(s.stored, user.Name), user), nil
	})
	return privateKey, err
}

// ChangeUser lets change alter a user who was added by command.
func (c *Caller) ChangeUser(name string, change func(*identity.User) error) error {
	return c.changeUsers("user.change", name, func(s *settings) ([]identity.User, error) {
		user, err := storedUser(s, name)
		if err != nil {
			return nil, err
		}
		owner := user.Owner
		user.Keys = slices.Clone(user.Keys)
		if err := change(&user); err != nil {
			return nil, err
		}
		if user.Owner != owner {
			err = checkOwner(s, user)
		}
		return append(without(s.stored, user.Name), user), err
	})
}

// RemoveUser removes a user who was added by command. The workspaces that they made stay.
func (c *Caller) RemoveUser(name string) error {
	return c.changeUsers("user.remove", name, func(s *settings) ([]identity.User, error) {
		user, err := storedUser(s, name)
		if err != nil {
			return nil, err
		}
		return without(s.stored, user.Name), c.core.dir.RemoveClientFiles(user.Name)
	})
}

// changeUsers stores the users that edit returns, and applies them at once.
func (c *Caller) changeUsers(event, name string, edit func(*settings) ([]identity.User, error)) error {
	core := c.core
	core.changes.Lock()
	defer core.changes.Unlock()
	if err := c.MayManageUsers(); err != nil {
		return err
	}
	before := core.current.Load()
	stored, err := edit(before)
	if err != nil {
		return err
	}
	after, err := newSettings(before.config, stored)
	if err == nil {
		if err = core.dir.WriteUsers(stored); err != nil {
			err = core.fault("store the users", "", err)
		}
	}
	name = strings.ToLower(name)
	user, existed := before.users.ByName(name)
	if err != nil {
		if !existed {
			_ = core.dir.RemoveClientFiles(name) // a key that nobody has
		}
		return err
	}
	if changed, exists := after.users.ByName(name); exists {
		user = changed
	}
	core.current.Store(after)
	core.owe(audit.Record{Event: event, User: name, Role: string(user.Role), By: c.name})
	core.changed()
	return nil
}

func storedUser(s *settings, name string) (identity.User, error) {
	name, err := names.Parse(name)
	if err != nil {
		return identity.User{}, err
	}
	switch user, ok := s.users.ByName(name); {
	case !ok:
		return user, fmt.Errorf("there is no user %s; see `berth user list`", name)
	case user.Configured:
		return user, fmt.Errorf("%s is in the configuration file; edit that, and send the daemon SIGHUP", name)
	default:
		return user, nil
	}
}

func checkOwner(s *settings, user identity.User) error {
	if s.users.Orphaned(user) {
		return fmt.Errorf("the owner %s is not a user; see `berth user list`", user.Owner)
	}
	return nil
}

func without(users []identity.User, name string) []identity.User {
	return slices.DeleteFunc(slices.Clone(users), func(u identity.User) bool { return u.Name == name })
}
