package access

import (
	"errors"
	"os"
	"slices"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/state"
)

// A change of users holds for each action at once, and is then stored. If that fails, it is taken back.
// Ending sessions cannot be taken back, so that waits for the disk's answer, but no longer than storePatience.
const storePatience = 200 * time.Millisecond

// userChange is one user's addition, change or removal.
type userChange struct {
	event   string
	removes bool
	// user is as after the change, or before a removal.
	user identity.User
	// privateKey is to be stored with a new user, if it is set.
	privateKey []byte
	// err is set once the change has been taken back.
	err error
}

// unstored is how the settings differ from the disk.
type unstored struct {
	onDisk  []identity.User
	changes []*userChange
}

// picker returns a user as they are to be stored, or refuses what by wants.
type picker func(s *Settings, by identity.User) (identity.User, error)

// changeUsers makes a change to the user that pick returns.
func (p *Principal) changeUsers(change *userChange, pick picker) error {
	a := p.access
	if err := a.update(func(s *Settings) error { return p.applyChange(s, change, pick) }); err != nil {
		return err
	}
	stored := make(chan struct{})
	go func() {
		defer close(stored)
		_ = a.usersFile.Flush() // change.err has the result
		if change.err == nil {
			a.auditor.AuditDeferred(audit.Record{Event: change.event, User: change.user.Name, Role: string(change.user.Role), By: p.name})
		}
	}()
	select {
	case <-stored:
	case <-time.After(storePatience):
		a.revoke()
		<-stored
	}
	a.Enforce()
	if change.err != nil {
		return problem.Fault(a.log, "store the users", "", change.err)
	}
	return nil
}

// applyChange is called with a.mu held.
func (p *Principal) applyChange(s *Settings, change *userChange, pick picker) (err error) {
	if err := p.MayManageUsers(); err != nil {
		return err
	}
	change.user, err = pick(s, s.Party(p.name))
	if err != nil {
		return err
	}
	// This also frees the name of a fallback operator whom the configuration has displaced.
	stored := slices.DeleteFunc(slices.Clone(s.stored), func(u identity.User) bool { return u.Name == change.user.Name })
	if !change.removes {
		stored = append(stored, change.user)
	}
	if err := s.derive(s.file, stored); err != nil {
		return err
	}
	if _, stands := s.Users.ByName(change.user.Name); !stands && change.user.Dependent && !change.removes {
		return errors.New("the configuration gives this key to someone else; each user needs keys of their own")
	}
	p.access.unstored.changes = append(p.access.unstored.changes, change)
	return nil
}

// writeUsers stores the changes that have been made. A key is written before its user, and removed after them.
func (a *Access) writeUsers() error {
	users, changes := a.takeChanges()
	var err error
	for _, change := range changes {
		if change.privateKey != nil {
			err = errors.Join(err, a.writeKey(change.user.Name, change.privateKey))
		}
	}
	if err == nil {
		err = a.dir.WriteUsers(users)
	}
	if err == nil {
		a.recordLapsed(users, changes)
	}
	onDisk := a.finishChanges(users, changes, err)
	for _, change := range changes {
		name := change.user.Name
		if slices.ContainsFunc(onDisk, func(u identity.User) bool { return u.Name == name }) {
			continue
		}
		if err := a.dir.RemoveClientFiles(name); err != nil {
			a.log.Error("cannot remove a key that no user has", "user", name, "error", err)
		}
	}
	return err
}

// lapsed returns the dependent agents on the disk that identity.Standing has since left out of users.
func (a *Access) lapsed(users []identity.User) []identity.User {
	a.mu.Lock()
	defer a.mu.Unlock()
	return without(a.unstored.onDisk, func(old identity.User) bool {
		return !old.Dependent || slices.ContainsFunc(users, func(u identity.User) bool { return u.Name == old.Name })
	})
}

func (a *Access) recordLapsed(users []identity.User, changes []*userChange) {
	for _, agent := range a.lapsed(users) {
		if !slices.ContainsFunc(changes, func(c *userChange) bool { return c.user.Name == agent.Name }) {
			a.auditor.AuditDeferred(audit.Record{Event: "user.remove", User: agent.Name, Role: string(agent.Role), Reason: session.Revoked})
		}
	}
}

func (a *Access) writeKey(user string, key []byte) error {
	if err := a.dir.WriteClientFile(user, state.ClientKey, key, 0o600); err != nil {
		return err
	}
	invoker := identity.Invoker() // whoever started the daemon through sudo runs ssh without it
	return os.Chown(a.dir.ClientFile(user, state.ClientKey), invoker.UID, invoker.GID)
}

func (a *Access) takeChanges() (users []identity.User, changes []*userChange) {
	a.mu.Lock()
	defer a.mu.Unlock()
	changes, a.unstored.changes = a.unstored.changes, nil
	return a.Settings().stored, changes
}

// finishChanges notes the result of a write, and returns the users that are now on the disk.
func (a *Access) finishChanges(users []identity.User, changes []*userChange, failure error) (onDisk []identity.User) {
	err := a.update(func(s *Settings) error {
		if failure == nil {
			onDisk, a.unstored.onDisk = users, users
			return nil
		}
		// Later changes were made on top of these, so they go too.
		for _, change := range slices.Concat(changes, a.unstored.changes) {
			change.err = failure
		}
		onDisk, a.unstored.changes = a.unstored.onDisk, nil
		return s.derive(s.file, onDisk)
	})
	if err != nil { // a reload has given one of their names or keys to someone else
		a.log.Error("cannot take back a change of users that was not stored", "error", err)
	}
	return onDisk
}
