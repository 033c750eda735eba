package identity

import (
	"fmt"
	"maps"
	"slices"
)

// Directory is every user at one moment. It does not change once made.
type Directory struct {
	users map[string]User
	// keys maps a fingerprint to a user's name.
	keys  map[string]string
	trust Trust
}

// ConflictError says that one user cannot stand beside the others.
type ConflictError struct {
	User    string
	Problem string
}

func (e *ConflictError) Error() string { return e.Problem }

// Standing returns the stored users without the dependent agents whose owner is no longer a person here, or whose name or key the
// configuration has since given away. A key that a member has added yields to the configuration too.
// So no member can hold up a change of the file, and no new user inherits an agent.
func Standing(configured, stored []User) []User {
	people, taken := map[string]bool{}, map[string]bool{}
	for _, user := range slices.Concat(configured, stored) {
		people[user.Name] = people[user.Name] || user.Role.AtLeast(Member)
	}
	for _, user := range configured {
		taken[user.Name], taken[user.Owner] = true, true
		for _, key := range user.Keys {
			taken[key.Fingerprint()] = true
		}
	}
	isTaken := func(key Key) bool { return taken[key.Fingerprint()] }
	var standing []User
	for _, u := range stored {
		if u.Dependent && (!people[u.Owner] || taken[u.Name] || slices.ContainsFunc(u.Keys, isTaken)) {
			continue
		}
		u.Keys = slices.DeleteFunc(slices.Clone(u.Keys), func(key Key) bool { return isTaken(key) && slices.Contains(u.OwnKeys, key.Fingerprint()) })
		standing = append(standing, u)
	}
	return standing
}

// NewDirectory joins the users of the configuration and those added by command.
// Where two clash, the *ConflictError names the later one.
func NewDirectory(configured, stored []User, trust Trust) (*Directory, error) {
	d := &Directory{users: map[string]User{}, keys: map[string]string{}, trust: trust}
	all := slices.DeleteFunc(slices.Concat(configured, stored), func(u User) bool { return u.Fallback && len(configured) > 0 })
	for _, user := range all {
		if other, taken := d.users[user.Name]; taken {
			problem := fmt.Sprintf("there is already a user named %s", user.Name)
			if other.Configured && !user.Configured {
				problem += ", in the configuration file; a name cannot be both there and added by `berth user add`"
			}
			return nil, &ConflictError{user.Name, problem}
		}
		d.users[user.Name] = user
		for _, key := range user.Keys {
			if other, taken := d.keys[key.Fingerprint()]; taken && other != user.Name {
				return nil, &ConflictError{user.Name, fmt.Sprintf(
					"the key %s is given to both %s and %s; each user needs keys of their own", key.Fingerprint(), other, user.Name)}
			}
			d.keys[key.Fingerprint()] = user.Name
		}
	}
	for _, user := range all {
		switch owner, known := d.users[user.Owner]; {
		case user.Owner != "" && user.Role != Agent:
			return nil, &ConflictError{user.Name, fmt.Sprintf("%s has an owner, which only an agent can have", user.Name)}
		case known && owner.Role == Agent:
			return nil, &ConflictError{user.Name, fmt.Sprintf("the owner of %s must be a person, and %s is an agent", user.Name, owner.Name)}
		}
	}
	return d, nil
}

// Derive returns the directory with each user as derive makes them, which must leave their names and keys.
// People come first, so that it can be given an agent's owner as they have become. For anyone else, owner is nil.
func (d *Directory) Derive(derive func(user User, owner *User) User) *Directory {
	derived := &Directory{users: map[string]User{}, keys: d.keys, trust: d.trust}
	for name, user := range d.users {
		if user.Role != Agent {
			derived.users[name] = derive(user, nil)
		}
	}
	for name, user := range d.users {
		if owner, owned := derived.users[user.Owner]; owned {
			derived.users[name] = derive(user, &owner)
		} else if user.Role == Agent {
			derived.users[name] = derive(user, nil)
		}
	}
	return derived
}

// ByName finds a user, whether or not they may sign in.
func (d *Directory) ByName(name string) (User, bool) {
	user, ok := d.users[name]
	return user, ok
}

// Orphaned reports whether an agent's owner is gone. That is no error, or
// removing a person from the file would be refused and leave them their access.
func (d *Directory) Orphaned(user User) bool {
	_, known := d.users[user.Owner]
	return user.Owner != "" && !known
}

// All lists the users by name.
func (d *Directory) All() []User {
	var users []User
	for _, name := range slices.Sorted(maps.Keys(d.users)) {
		users = append(users, d.users[name])
	}
	return users
}

// Obstacle says why a user can reach nothing, or returns "".
func (d *Directory) Obstacle(user User) string {
	switch {
	case d.Orphaned(user):
		return fmt.Sprintf("its owner %s is not a user", user.Owner)
	case user.Hindrance != "":
		return user.Hindrance
	case len(user.Keys) == 0 && len(d.trust.Authorities) == 0:
		return "no key is listed"
	case user.Role != Operator && len(user.Workspaces)+len(user.Shared) == 0:
		return "no workspace is listed"
	}
	return ""
}

// Warnings has a line for each user who can reach nothing, and for each key that cannot be used.
func (d *Directory) Warnings() []string {
	var warnings []string
	for _, user := range d.All() {
		if obstacle := d.Obstacle(user); obstacle != "" {
			warnings = append(warnings, fmt.Sprintf("user %s has no access: %s", user.Name, obstacle))
		}
		for _, key := range user.Keys {
			if err := key.Check(); err != nil {
				warnings = append(warnings, fmt.Sprintf("the key %s of %s is refused: %v", key.Fingerprint(), user.Name, err))
			}
		}
	}
	return warnings
}
