package remote

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/berth-ssh/berth/internal/credential"
	"github.com/berth-ssh/berth/internal/intercept"
	"github.com/berth-ssh/berth/internal/link"
	"github.com/berth-ssh/berth/internal/redact"
)

// maxMasked bounds the values that a pod goes on masking, as they are renewed.
const maxMasked = 1024

// broker is the pod's intercept.Broker. It knows the hosts, so that other connections need no server. It gets a value only for a request.
type broker struct {
	host  *Host
	hosts atomic.Pointer[[]credential.Host]
	roots atomic.Pointer[x509.CertPool]
	// mask is replaced under mu.
	mu        sync.Mutex
	mask      atomic.Pointer[redact.Set]
	authority atomic.Pointer[intercept.Authority]
}

// askServer waits for a server, and asks the next one if that goes away.
func askServer[Q, A any](ctx context.Context, h *Host, m link.Method[Q, A], q Q) (a A, err error) {
	for err = link.ErrEnded; errors.Is(err, link.ErrEnded); {
		var server *link.Peer
		server, err = h.awaitServer(ctx)
		if err == nil {
			a, err = m.Call(ctx, server, q)
		}
	}
	return a, err
}

func (b *broker) Hosts() []credential.Host {
	if hosts := b.hosts.Load(); hosts != nil {
		return *hosts
	}
	return nil
}

func (b *broker) Names(host string, port uint16) bool {
	return (&credential.Credential{Hosts: b.Hosts()}).IsFor(host, port)
}

func (b *broker) Trusts(session string) bool {
	p := b.host.process(session)
	return p == nil || p.trusts
}

func (b *broker) Roots() *x509.CertPool { return b.roots.Load() }
func (b *broker) Mask() *redact.Set     { return b.mask.Load() }

func (b *broker) Authority() (*intercept.Authority, error) {
	if b.authority.Load() == nil {
		seed, err := askServer(b.host.life, b.host, authority, none{})
		if err != nil {
			return nil, err
		}
		made, err := intercept.NewAuthority(b.host.Name, seed)
		if err != nil {
			return nil, err
		}
		b.authority.CompareAndSwap(nil, made)
	}
	return b.authority.Load(), nil
}

func (b *broker) Find(placeholder string) *credential.Credential {
	found, _ := askServer(b.host.life, b.host, find, placeholder) // or else it is void
	return found.credential()
}

func (b *broker) Ask(ctx context.Context, u intercept.Use, q intercept.Question) error {
	return failed(askServer(ctx, b.host, ask, asking{Use: u, Question: q}))
}

func (b *broker) Refused(ctx context.Context, u intercept.Use, reason string) {
	_, _ = askServer(ctx, b.host, refused, asking{Use: u, Reason: reason}) // fails only once the client has gone
}

func (b *broker) Tell(session, line string) {
	_, _ = askServer(b.host.life, b.host, tell, of[string]{session, line})
}

func (b *broker) Expect(ctx context.Context, host string, port uint16) {
	values, _ := askServer(ctx, b.host, expect, hostPort{host, port}) // fails only once the client has gone
	b.learn(values)
}

func (b *broker) learn(values []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	known := b.Mask().Source().Masked
	values = slices.DeleteFunc(values, func(value string) bool { return slices.Contains(known, value) })
	if len(values) > 0 {
		b.mask.Store(redact.Masking(slices.Concat(known[max(0, len(known)-maxMasked):], values)))
	}
}

// Begin holds a call open until the request ends. If the server goes first, nobody could revoke the credential, so the request is cut.
func (b *broker) Begin(ctx context.Context, u intercept.Use, permits func(*credential.Credential) bool, cut func()) (value string, end func(), err error) {
	server, err := b.host.awaitServer(ctx)
	if err != nil {
		return "", nil, err
	}
	using, stop := context.WithCancel(context.Background())
	grants, over := make(chan grant, 1), make(chan error, 1)
	var begun atomic.Bool
	go func() { // it ends with using
		_, err := use.Call(using, server, u,
			granted.InOrder(func(g grant) error {
				begun.Store(true)
				grants <- g
				return nil
			}),
			amended.Handle(func(_ context.Context, now terms) (none, error) {
				if !permits(now.credential()) {
					cut()
				}
				return none{}, nil
			}))
		if begun.Load() && using.Err() == nil {
			cut()
		}
		over <- cmp.Or(err, intercept.ErrChanged)
	}()
	select {
	case g := <-grants:
		b.learn(g.Masked)
		if permits(g.Terms.credential()) {
			return g.Value, stop, nil
		}
		err = intercept.ErrChanged
	case err = <-over:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	stop()
	return "", nil, err
}

func termsOf(c *credential.Credential) terms {
	if c == nil {
		return terms{}
	}
	bare := *c
	bare.Source = credential.Source{}
	return terms{&bare, c.Allow != nil && len(c.Allow) == 0}
}

func (t terms) credential() *credential.Credential {
	if t.AllowsNothing {
		t.Credential.Allow = []credential.Rule{}
	}
	return t.Credential
}
