package identity

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/berth-ssh/berth/internal/names"
)

// Trust is what the configuration says about keys, apart from whose they are.
type Trust struct {
	// Authorities sign user certificates.
	Authorities []Key
	Revoked     Revocations
}

// Credential is a key or certificate, as it was presented at a login.
type Credential struct {
	Key    ssh.PublicKey
	Remote netip.Addr
	// At is the time of the login. As in OpenSSH, expiry ends no connection that is already open.
	At time.Time
}

// Fingerprint is the key's, also when it comes in a certificate.
func (c Credential) Fingerprint() string {
	if c.Key == nil {
		return ""
	}
	if cert, ok := c.Key.(*ssh.Certificate); ok {
		return ssh.FingerprintSHA256(cert.Key)
	}
	return ssh.FingerprintSHA256(c.Key)
}

// Grant is what a credential is good for.
type Grant struct {
	User         User
	Restrictions Restrictions
}

// ErrUnknownKey is all that a stranger may learn.
var ErrUnknownKey = errors.New("unknown key")

// Denial says why a listed key, or a certificate from a trusted authority, does not sign in.
// It is for whoever has proved that they hold the key.
type Denial struct {
	// User is empty if the credential names none.
	User string
	// Reason is a word for the audit trail.
	Reason  string
	Message string
}

func (d *Denial) Error() string { return d.Message }

func deny(reason, format string, args ...any) *Denial {
	return &Denial{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Authenticate says whose a credential is. The error is ErrUnknownKey or a *Denial.
func (d *Directory) Authenticate(c Credential) (Grant, error) {
	var grant Grant
	var denial *Denial
	if cert, ok := c.Key.(*ssh.Certificate); !ok {
		grant.User, ok = d.users[d.keys[c.Fingerprint()]]
		if !ok {
			return Grant{}, ErrUnknownKey
		}
		grant.Restrictions, denial = checkListed(grant.User, c)
	} else if !d.trusts(cert) {
		return Grant{}, ErrUnknownKey
	} else if user, named := d.principal(cert); named {
		grant.User = user
		grant.Restrictions, denial = checkCertificate(cert, c)
	} else {
		denial = deny("no-principal", "no principal of this certificate is a user here; ask an operator to add you")
	}
	switch {
	case d.trust.Revoked.Covers(c.Key):
		denial = deny("revoked", "this key is revoked; ask an operator for another")
	case d.Orphaned(grant.User), grant.User.Dependent && !d.couldSignIn(d.users[grant.User.Owner], c.At):
		denial = deny("revoked", "the access of %s was revoked with that of its owner; ask an operator", grant.User.Name)
	case denial == nil:
		return grant, nil
	}
	denial.User = grant.User.Name
	return Grant{}, denial
}

// couldSignIn reports whether a user has a key that is neither revoked nor expired at a time, or might have a certificate.
func (d *Directory) couldSignIn(user User, at time.Time) bool {
	return len(d.trust.Authorities) > 0 || slices.ContainsFunc(user.Keys, func(key Key) bool {
		t, err := parseOptions(key.Options)
		return err == nil && !d.trust.Revoked.Covers(key.Public) && (t.expiry.IsZero() || !at.After(t.expiry))
	})
}

// checkListed takes the first line for this key that allows the login.
func checkListed(user User, c Credential) (r Restrictions, denial *Denial) {
	fingerprint := c.Fingerprint()
	for _, key := range user.Keys {
		if key.Fingerprint() != fingerprint {
			continue
		}
		t, err := parseOptions(key.Options)
		switch {
		case err != nil:
			denial = deny("bad-option", "%v; ask an operator to take it off this key", err)
		case !t.expiry.IsZero() && c.At.After(t.expiry):
			denial = deny("expired", "this key expired at %s (expiry-time); ask an operator to renew it", t.expiry.UTC().Format(time.RFC3339))
		default:
			denial = checkSource("from", t.from, c.Remote)
			if denial == nil {
				return t.Restrictions, nil
			}
		}
	}
	return r, denial
}

func checkSource(option string, lists []string, remote netip.Addr) *Denial {
	for _, patterns := range lists {
		if matched, _ := matchesAddress(patterns, remote); !matched {
			return deny("source-address", "this key may not sign in from %s (%s); connect from an allowed address", remote.Unmap(), option)
		}
	}
	return nil
}

// trusts checks the signature and its maker, and nothing else: CheckCert alone would accept any authority.
func (d *Directory) trusts(cert *ssh.Certificate) bool {
	signer := Key{Public: cert.SignatureKey}.Fingerprint()
	if cert.CertType != ssh.UserCert || cert.Signature.Format == ssh.KeyAlgoRSA || // SHA-1
		!slices.ContainsFunc(d.trust.Authorities, func(authority Key) bool { return authority.Fingerprint() == signer }) {
		return false
	}
	checker := ssh.CertChecker{
		SupportedCriticalOptions: slices.Collect(maps.Keys(cert.CriticalOptions)),
		Clock:                    func() time.Time { return time.Unix(int64(cert.ValidAfter), 0) },
	}
	principal := ""
	if len(cert.ValidPrincipals) > 0 {
		principal = cert.ValidPrincipals[0]
	}
	return checker.CheckCert(principal, cert) == nil
}

// principal is the first of a certificate's that names a user.
func (d *Directory) principal(cert *ssh.Certificate) (User, bool) {
	for _, principal := range cert.ValidPrincipals {
		name, _ := names.Parse(principal)
		if user, ok := d.users[name]; ok {
			return user, true
		}
	}
	return User{}, false
}

func checkCertificate(cert *ssh.Certificate, c Credential) (r Restrictions, denial *Denial) {
	switch now := uint64(c.At.Unix()); {
	case now < cert.ValidAfter:
		return r, deny("expired", "this certificate is not valid yet; check the clocks, or get another")
	case now >= cert.ValidBefore:
		return r, deny("expired", "this certificate expired at %s; get another", time.Unix(int64(cert.ValidBefore), 0).UTC().Format(time.RFC3339))
	}
	if err := checkStrength(cert.Key); err != nil {
		return r, deny("bad-option", "%v", err)
	}
	for name, value := range cert.CriticalOptions {
		switch name {
		case "force-command":
			r.Command = &value
		case "source-address":
			if denial := checkSource(name, []string{value}, c.Remote); denial != nil {
				return r, denial
			}
		default:
			return r, deny("bad-option", "berth cannot enforce the certificate option %.40q; get a certificate without it", name)
		}
	}
	has := func(extension string) bool {
		_, ok := cert.Extensions[extension]
		return ok
	}
	r.NoPTY, r.NoForwarding, r.NoAgent = !has("permit-pty"), !has("permit-port-forwarding"), !has("permit-agent-forwarding")
	r.NoTouch = has("no-touch-required")
	return r, nil
}
