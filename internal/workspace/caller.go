package workspace

import (
	"reflect"
	"strings"
	"sync/atomic"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/state"
)

// hostUser stands for whoever reaches admin.sock. No user can have this name.
const hostUser = "@host"

// Caller is someone who asks the core for things. It holds no rights: they are looked up at each action.
type Caller struct {
	core *Core
	name string
	// role is the one held at login. Losing it ends the login.
	role       identity.Role
	credential identity.Credential
	// token is the ID of the API token that stands in for a credential.
	token string
	// restrictions are the credential's at login. A change of them ends the login too.
	restrictions identity.Restrictions
	// checked spares each action the certificate's signature while the settings stay the same.
	checked atomic.Pointer[check]
	// workspace is the one logged in to; empty on the host.
	workspace     string
	connection    string
	remote, local string
}

// check is what one version of the settings makes of a credential.
type check struct {
	settings *settings
	user     identity.User
	err      error
}

// Host returns the caller for commands that come through admin.sock.
func (c *Core) Host() *Caller { return &Caller{core: c, name: hostUser, role: identity.Operator} }

// OnHost reports whether the caller sits on the server's machine.
func (c *Caller) OnHost() bool { return c.name == hostUser }

// Workspace is the one that the caller logged in to, or "" on the host.
func (c *Caller) Workspace() string { return c.workspace }

// At returns the caller in another workspace, whose name has been parsed. Their right to it is checked at each action.
func (c *Caller) At(workspace string) *Caller {
	if workspace == c.workspace || c.IsInside() {
		return c
	}
	return &Caller{
		core: c.core, name: c.name, role: c.role, credential: c.credential, token: c.token, restrictions: c.restrictions,
		workspace: workspace, connection: c.connection, remote: c.remote, local: c.local,
	}
}

// reach returns the caller if they may use a workspace, which may be "" for none in particular.
func (c *Caller) reach(workspace string) (identity.User, error) {
	user, err := c.user()
	if err == nil && workspace != "" {
		err = mayUse(user, workspace)
	}
	return user, err
}

// user returns the caller as the current settings have them.
func (c *Caller) user() (identity.User, error) {
	if c.OnHost() {
		return identity.User{Name: hostUser, Role: identity.Operator}, nil
	}
	if c.IsInside() {
		return c.insideUser(), nil
	}
	if c.token != "" {
		return c.tokenUser()
	}
	current, last := c.core.current.Load(), c.checked.Load()
	if last == nil || last.settings != current {
		last = &check{settings: current}
		last.user, last.err = c.authorize(current.users)
		c.checked.Store(last)
	}
	return last.user, last.err
}

func (c *Caller) authorize(users *identity.Directory) (identity.User, error) {
	grant, err := users.Authenticate(c.credential)
	switch {
	case err != nil || grant.User.Name != c.name:
		return identity.User{}, errRevoked()
	case !grant.User.Role.AtLeast(c.role):
		return identity.User{}, errDemoted(grant.User)
	case !reflect.DeepEqual(grant.Restrictions, c.restrictions):
		return identity.User{}, refused("the options of your key have changed; connect again")
	}
	return grant.User, c.mayStay(grant.User)
}

func errRevoked() error { return refused("your access was revoked; ask an operator") }

func errDemoted(user identity.User) error {
	return refused("your role is now %s; connect again", user.Role)
}

// mayStay checks the right to the caller's workspace. One who came through the web may be in none.
func (c *Caller) mayStay(user identity.User) error {
	if c.workspace == "" {
		return nil
	}
	return mayUse(user, c.workspace)
}

func mayUse(user identity.User, workspace string) error {
	switch {
	case user.MayUse(workspace):
		return nil
	case len(user.Workspaces) == 0:
		return refused("%s may not use the workspace %s, or any other; ask an operator to grant one", user.Name, workspace)
	}
	return refused("%s may not use the workspace %s; log in to one of yours (%s), or ask an operator to grant it",
		user.Name, workspace, strings.Join(user.Workspaces, ", "))
}

// require returns the caller if their role is at least the given one.
func (c *Caller) require(role identity.Role, action string) (identity.User, error) {
	user, err := c.user()
	if err == nil && !user.Role.AtLeast(role) {
		who := "an operator"
		if role != identity.Operator {
			who = "a person"
		}
		err = refused("only %s may %s, and the role of %s is %s; ask %s", who, action, user.Name, user.Role, who)
	}
	return user, err
}

// Limits are those of the current configuration.
func (c *Caller) Limits() config.Limits { return c.core.Config().Limits }

// AuditDir returns the trail's directory to a caller who may read it.
func (c *Caller) AuditDir() (string, error) {
	if _, err := c.require(identity.Operator, "read the audit trail"); err != nil {
		return "", err
	}
	return state.AuditDir(c.core.dir.Path), nil
}

// record starts an audit record of something that the caller does.
func (c *Caller) record(event string, user identity.User) audit.Record {
	return audit.Record{
		Event: event, User: c.name, Role: string(user.Role), Key: c.keyName(),
		Remote: c.remote, Workspace: c.workspace, Connection: c.connection,
	}
}

// keyName tells the trail what the caller signed in with. A token's ID is no part of its secret.
func (c *Caller) keyName() string {
	if c.token != "" {
		return "token:" + c.token
	}
	return c.credential.Fingerprint()
}

// priority lets people in when the disk is full, so that they can free it.
func priority(user identity.User) audit.Priority {
	if user.Role.AtLeast(identity.Member) {
		return audit.Urgent
	}
	return audit.Routine
}

// title names a user in a message to someone else.
func title(name string) string {
	if name == hostUser {
		return "an operator"
	}
	return name
}
