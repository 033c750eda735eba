// Package intercept ends a workspace's TLS connections to the hosts that its credentials name. It judges each request,
// puts the values in place of the placeholders, makes its own verified connection, and takes the values out of the answer.
package intercept

import (
	"context"
	"crypto/x509"
	"errors"

	"github.com/berth-ssh/berth/internal/credential"
	"github.com/berth-ssh/berth/internal/redact"
)

// Broker is what the proxy needs of the core, for one workspace. Its errors are for the client to read.
type Broker interface {
	// Names reports whether some credential is for a host, which is a name in lower case or an address.
	Names(host string, port uint16) bool
	// Hosts lists those that Names accepts.
	Hosts() []credential.Host
	// Trusts reports whether a session's programs trust the Authority.
	Trusts(session string) bool
	Authority() (*Authority, error)
	// Roots verify the hosts. With nil, the system's do.
	Roots() *x509.CertPool

	// Find returns what a placeholder stands for, or nil if it is void.
	Find(placeholder string) *credential.Credential
	// Ask returns nil once a person has approved a request.
	Ask(context.Context, Use, Question) error
	// Refused records that a request was refused, for a reason that is one word or a key's name. Use may lack a placeholder.
	Refused(ctx context.Context, use Use, reason string)
	// Tell gives a line to whoever follows a session.
	Tell(session, line string)
	// Begin records a use, and returns the value. It fails with ErrChanged unless permits accepts what the placeholder
	// stands for now, which may be nil. Should that come about before end is called, it calls cut.
	Begin(ctx context.Context, use Use, permits func(*credential.Credential) bool, cut func()) (value string, end func(), err error)

	// Expect makes sure that Mask knows the values that a host may have been sent.
	Expect(ctx context.Context, host string, port uint16)
	Mask() *redact.Set
}

// ErrChanged says that a credential has gone since a request was judged, or no longer permits it.
var ErrChanged = errors.New("the credential has changed")

// Use is one placeholder in one request.
type Use struct {
	Placeholder string
	// Session sent the request. Host is as a URL has it.
	Session, Host string
}

// Question is a request that waits for a person.
type Question struct {
	// Path has the query too.
	Method, Path string
	// Key is "ask" or "ask_refs", and Rule the entry of "ask" that applies.
	Key, Rule string
	// Updates are those of a push that Key is about.
	Updates []credential.Update
	// Content tells the request from another with the same method and path, as far as its body was read.
	Content string
}
