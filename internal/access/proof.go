package access

import (
	"errors"
	"net/netip"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/identity"
)

// Proof is what a principal signed in with, in a form that can be stored. A later daemon checks their rights by it.
type Proof struct {
	Key    []byte     `json:"key,omitempty"`
	Token  string     `json:"token,omitempty"`
	Remote netip.Addr `json:"remote"`
	At     time.Time  `json:"at"`
}

// Proof is for Restore.
func (p *Principal) Proof() Proof {
	proof := Proof{Token: p.token, Remote: p.credential.Remote, At: p.credential.At}
	if p.credential.Key != nil {
		proof.Key = p.credential.Key.Marshal()
	}
	return proof
}

// Restore returns the principal of a Record and a Proof. If their key or token no longer signs in, User says so.
func (a *Access) Restore(r audit.Record, proof Proof) (*Principal, error) {
	p := &Principal{claims: claims{
		access: a, name: r.User, role: identity.Role(r.Role), workspace: r.Workspace, connection: r.Connection, remote: r.Remote,
		credential: identity.Credential{Remote: proof.Remote, At: proof.At}, token: proof.Token,
	}}
	if p.OnHost() || p.token != "" {
		return p, nil
	}
	key, err := ssh.ParsePublicKey(proof.Key)
	if err != nil {
		return nil, errors.New("the stored key is damaged")
	}
	p.credential.Key = key
	grant, _ := p.authenticate(a.Settings())
	p.restrictions = grant.Restrictions
	return p, nil
}
