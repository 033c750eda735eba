package access

import (
	"reflect"
	"sync/atomic"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/names"
	"github.com/berth-ssh/berth/internal/problem"
)

// No user can have these names.
const (
	// HostUser stands for whoever reaches admin.sock, and for berth itself.
	HostUser = names.Host
	// insideUser stands for a process in a workspace.
	insideUser = "@workspace"
)

// Principal is someone who has shown who they are. It holds no rights: they are looked up at each action.
type Principal struct {
	claims
	// checked spares each action the certificate's signature while the settings stay the same.
	checked atomic.Pointer[check]
}

// claims are what was established at the sign-in.
type claims struct {
	access *Access
	name   string
	// role is the one held at the sign-in. Losing it ends the login.
	role       identity.Role
	credential identity.Credential
	// token is the ID of the API token that stands in for a credential.
	token string
	// restrictions are the credential's at the sign-in. A change of them ends the login too.
	restrictions identity.Restrictions
	// workspace is the one logged in to; empty on the host.
	workspace     string
	connection    string
	remote, local string
}

// check is what one version of the settings makes of a credential.
type check struct {
	settings *Settings
	user     identity.User
	err      error
}

// Host returns the principal for commands that come through admin.sock.
func (a *Access) Host() *Principal {
	return &Principal{claims: claims{access: a, name: HostUser, role: identity.Operator}}
}

// Inside returns the principal for a process in a workspace, which has no identity of its own.
func (a *Access) Inside(workspace string) *Principal {
	return &Principal{claims: claims{access: a, name: insideUser, role: identity.Agent, workspace: workspace}}
}

// In returns the principal in another workspace, whose name has been parsed. A process inside a workspace stays where it is.
func (p *Principal) In(workspace string) *Principal {
	if workspace == p.workspace || p.IsInside() {
		return p
	}
	moved := &Principal{claims: p.claims}
	moved.workspace = workspace
	return moved
}

// Name is the user's.
func (p *Principal) Name() string { return p.name }

// OnHost reports whether the principal sits on the server's machine.
func (p *Principal) OnHost() bool { return p.name == HostUser }

// IsInside reports whether the principal is a process in a workspace.
func (p *Principal) IsInside() bool { return p.name == insideUser }

// IsAgent reports whether the principal signed in as one.
func (p *Principal) IsAgent() bool { return p.role == identity.Agent }

// Workspace is the one that the principal logged in to, or "" on the host.
func (p *Principal) Workspace() string { return p.workspace }

// Connection is the ID of the connection that the principal came by, if any.
func (p *Principal) Connection() string { return p.connection }

// LocalAddress is the address of the server that an SSH client reached.
func (p *Principal) LocalAddress() string { return p.local }

// Restrictions are those of the principal's key.
func (p *Principal) Restrictions() identity.Restrictions { return p.restrictions }

// User returns the principal as the current settings have them, or why they may do nothing any more.
func (p *Principal) User() (identity.User, error) {
	settings := p.access.Settings()
	switch {
	case p.OnHost():
		return settings.Party(HostUser), nil
	case p.IsInside():
		return identity.User{Name: insideUser, Role: identity.Agent, Workspaces: []string{p.workspace}}, nil
	}
	last := p.checked.Load()
	if last == nil || last.settings != settings {
		last = &check{settings: settings}
		last.user, last.err = p.authorize(settings)
		p.checked.Store(last)
	}
	return last.user, last.err
}

func (p *Principal) authorize(s *Settings) (identity.User, error) {
	grant, valid := p.authenticate(s)
	switch {
	case !valid:
		return identity.User{}, problem.Refused("your access was revoked; ask an operator")
	case !grant.User.Role.AtLeast(p.role):
		return identity.User{}, problem.Refused("your role is now %s; connect again", grant.User.Role)
	case !reflect.DeepEqual(grant.Restrictions, p.restrictions):
		return identity.User{}, problem.Refused("the options of your key have changed; connect again")
	case p.workspace == "": // one who came through the web may be in none
		return grant.User, nil
	}
	return grant.User, MayUse(grant.User, p.workspace)
}

func (p *Principal) authenticate(s *Settings) (grant identity.Grant, valid bool) {
	if p.token != "" {
		user, err := s.withAccess(p.name)
		return identity.Grant{User: user}, err == nil && s.hasToken(p.token)
	}
	grant, err := s.Users.Authenticate(p.credential)
	return grant, err == nil && grant.User.Name == p.name
}

// Record starts an audit record of something that the principal does.
func (p *Principal) Record(event string, role identity.Role) audit.Record {
	return audit.Record{
		Event: event, User: p.name, Role: string(role), Key: p.keyName(),
		Remote: p.remote, Workspace: p.workspace, Connection: p.connection,
	}
}

// act starts the record of something that the principal does to a workspace, a user or both.
func (p *Principal) act(event, workspace, user string) audit.Record {
	return audit.Record{Event: event, Workspace: workspace, User: user, By: p.name, Connection: p.connection}
}

// keyName tells the trail what the principal signed in with. A token's ID is no part of its secret.
func (p *Principal) keyName() string {
	if p.token != "" {
		return "token:" + p.token
	}
	return p.credential.Fingerprint()
}

// Title names a user in a message to someone else.
func Title(name string) string {
	if name == HostUser {
		return "an operator"
	}
	return name
}
