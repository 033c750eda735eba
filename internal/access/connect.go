package access

import (
	"errors"
	"net/netip"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/names"
	"github.com/berth-ssh/berth/internal/problem"
)

// Attempt is someone at the SSH door.
type Attempt struct {
	// Key is a public key or a certificate; nil if none was offered.
	Key ssh.PublicKey
	// Name is the login name as it came, which should name a workspace.
	Name string
	// Remote and Local are the two ends' addresses.
	Remote, Local string
}

func (a Attempt) credential() identity.Credential {
	remote, _ := netip.ParseAddrPort(a.Remote)
	return identity.Credential{Key: a.Key, Remote: remote.Addr(), At: time.Now()}
}

// refusal is the record of a refused attempt. user may be empty.
func (a Attempt) refusal(reason string, user identity.User) audit.Record {
	workspace, _ := names.Parse(a.Name)
	return audit.Record{
		User: user.Name, Role: string(user.Role), Key: a.credential().Fingerprint(), Remote: a.Remote, Workspace: workspace, Reason: reason,
	}
}

// Recognizes reports whether a key's signature is worth asking for, and whether
// a security key may make it without a touch. It has no effect, and does not look
// at the login name, so a stranger learns nothing about workspaces.
func (a *Access) Recognizes(attempt Attempt) (known, noTouch bool) {
	grant, err := a.Settings().Users.Authenticate(attempt.credential())
	return !errors.Is(err, identity.ErrUnknownKey), grant.Restrictions.NoTouch
}

// Stranger records an attempt that proved no known key.
func (a *Access) Stranger(attempt Attempt) {
	a.auditor.AuditRefusedLogin(attempt.refusal("no-valid-key", identity.User{}))
}

// Connect admits someone who has proved that they hold the attempt's key. The error is for
// them to read. A *problem.Error refuses the user; any other refuses only this key.
func (a *Access) Connect(attempt Attempt) (*Login, error) {
	credential := attempt.credential()
	grant, err := a.Settings().Users.Authenticate(credential)
	if denial, ok := errors.AsType[*identity.Denial](err); ok {
		a.auditor.AuditRefusedLogin(attempt.refusal(denial.Reason, identity.User{Name: denial.User}))
		return nil, err
	}
	if err != nil {
		a.Stranger(attempt)
		return nil, err
	}
	workspace, err := names.Parse(attempt.Name)
	if err != nil {
		a.auditor.AuditRefusedLogin(attempt.refusal("bad-name", grant.User))
		return nil, problem.Refused("the login name is the workspace, and %v", err)
	}
	login := newLogin(claims{
		access: a, name: grant.User.Name, role: grant.User.Role, credential: credential, restrictions: grant.Restrictions,
		workspace: workspace, remote: attempt.Remote, local: attempt.Local,
	})
	if err := login.admit(func(reason string) audit.Record { return attempt.refusal(reason, grant.User) }); err != nil {
		return nil, err
	}
	return login, nil
}
