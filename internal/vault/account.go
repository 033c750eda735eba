package vault

import (
	"context"
	"crypto/x509"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/credential"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/intercept"
	"github.com/berth-ssh/berth/internal/redact"
	"github.com/berth-ssh/berth/internal/registry"
)

const (
	// Each refusal is recorded. So that a workspace cannot flood the trail, those beyond a burst wait their turn.
	refusalBurst    = 100
	refusalsASecond = 10
	// maxValues is how many of a credential's values are masked: the present one, and those before it, which may still be valid.
	maxValues = 4
)

// Account is the vault as one workspace sees it. It is an intercept.Broker.
type Account struct {
	vault     *Vault
	workspace string
	current   atomic.Pointer[offer]
	authority atomic.Pointer[intercept.Authority]
	refusals  *rate.Limiter
	// mask is replaced under mu, and read without it for every piece of an answer.
	mask atomic.Pointer[redact.Set]

	mu sync.Mutex
	// ledgers outlast a reload, which makes new credentials.
	ledgers map[name]*ledger
	// open has the requests under way.
	open map[*request]bool
}

// name tells a credential from every other in a workspace.
type name struct{ owner, variable string }

type ledger struct {
	// values are the latest last.
	values   []string
	requests int64
	lastUsed time.Time
}

type request struct {
	placeholder string
	permits     func(*credential.Credential) bool
	cut         func()
}

func newAccount(v *Vault, workspace string) *Account {
	return &Account{
		vault: v, workspace: workspace, refusals: rate.NewLimiter(refusalsASecond, refusalBurst),
		ledgers: map[name]*ledger{}, open: map[*request]bool{},
	}
}

// Names implements intercept.Broker.
func (a *Account) Names(host string, port uint16) bool {
	return slices.ContainsFunc(a.offer().all, func(c *credential.Credential) bool { return c.IsFor(host, port) })
}

// Hosts implements intercept.Broker.
func (a *Account) Hosts() (hosts []credential.Host) {
	for _, c := range a.offer().all {
		hosts = append(hosts, c.Hosts...)
	}
	slices.SortFunc(hosts, func(a, b credential.Host) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(hosts)
}

// Trusts implements intercept.Broker. A session that is not listed yet has only just started, or is being taken over.
func (a *Account) Trusts(session string) bool {
	e := a.vault.Registry.WithProcesses(session)
	return e == nil || e.Trusts()
}

// Roots implements intercept.Broker.
func (a *Account) Roots() *x509.CertPool { return a.vault.Access.Config().Egress.Roots }

// Find implements intercept.Broker.
func (a *Account) Find(placeholder string) *credential.Credential {
	return a.offer().grants[placeholder].Credential
}

// Tell implements intercept.Broker.
func (a *Account) Tell(session, line string) {
	if e := a.vault.Registry.WithProcesses(session); e != nil {
		e.Tell(line)
	}
}

// record says who sent a request: the user of its session, who need not be the one whose placeholder it has.
func (a *Account) record(event string, use intercept.Use) (audit.Record, *registry.Entry) {
	g := a.offer().grants[use.Placeholder]
	r := audit.Record{Event: event, Workspace: a.workspace, Session: use.Session, Host: use.Host, User: g.holder}
	if g.Credential != nil {
		r.Credential, r.Owner = g.Name, g.Owner
	}
	e := a.vault.Registry.WithProcesses(use.Session)
	if e != nil {
		r.User, r.Role, r.Connection = e.User, e.Open.Role, e.Open.Connection
	}
	return r, e
}

// Refused implements intercept.Broker.
func (a *Account) Refused(ctx context.Context, use intercept.Use, reason string) {
	if a.refusals.Wait(ctx) == nil {
		r, _ := a.record("credential.refused", use)
		r.Reason = reason
		a.vault.Auditor.AuditOptional(r)
	}
}

// Ask implements intercept.Broker.
func (a *Account) Ask(ctx context.Context, use intercept.Use, q intercept.Question) error {
	r, _ := a.record("", use)
	if r.Credential == "" {
		return intercept.ErrChanged
	}
	return a.vault.Judge.AskHTTP(ctx, r, q, func(line string) { a.Tell(use.Session, line) })
}

// Begin implements intercept.Broker.
func (a *Account) Begin(ctx context.Context, use intercept.Use, permits func(*credential.Credential) bool, cut func()) (value string, end func(), err error) {
	r := &request{use.Placeholder, permits, cut}
	a.locked(func() { a.open[r] = true }) // first, so that a revocation either finds it or is found
	end = func() { a.locked(func() { delete(a.open, r) }) }
	if value, err = a.begin(ctx, use, permits); err != nil {
		end()
		return "", nil, err
	}
	return value, end, nil
}

func (a *Account) begin(ctx context.Context, use intercept.Use, permits func(*credential.Credential) bool) (string, error) {
	c := a.Find(use.Placeholder)
	if !permits(c) {
		return "", intercept.ErrChanged
	}
	value, err := a.value(ctx, c)
	if err != nil {
		return "", fmt.Errorf("the credential %s has no value, since %w; an operator finds more in the server's log", c.Name, err)
	}
	record, e := a.record("credential.use", use)
	write := func() error { return a.vault.Auditor.Audit(record, identity.Role(record.Role), "the use of "+c.Name) }
	if e != nil {
		err = e.Once(c.Owner+" "+c.Name+" "+use.Host, write)
	} else {
		err = write()
	}
	if err != nil {
		return "", err
	}
	a.locked(func() {
		l := a.ledger(c)
		l.requests, l.lastUsed = l.requests+1, time.Now()
	})
	return value, nil
}

func (a *Account) locked(f func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	f()
}

// ledger is called with a.mu held.
func (a *Account) ledger(c *credential.Credential) *ledger {
	n := name{c.Owner, c.Name}
	if a.ledgers[n] == nil {
		a.ledgers[n] = &ledger{}
	}
	return a.ledgers[n]
}

// value returns a credential's present value, which the mask then knows.
func (a *Account) value(ctx context.Context, c *credential.Credential) (string, error) {
	value, err := a.vault.sources.value(ctx, c)
	if err != nil {
		return "", err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if l := a.ledger(c); !slices.Contains(l.values, value) {
		l.values = append(l.values[max(0, len(l.values)-maxValues+1):], value)
		var all []string
		for _, l := range a.ledgers {
			all = append(all, l.values...)
		}
		a.mask.Store(redact.Masking(all))
	}
	return value, nil
}

// Expect implements intercept.Broker. An earlier daemon, or another workspace, may have sent a value that this one has not.
func (a *Account) Expect(ctx context.Context, host string, port uint16) {
	for _, c := range a.offer().all {
		if c.IsFor(host, port) && (c.Source.Command == nil || a.vault.sources.hasOutput(ctx, c)) {
			_, _ = a.value(ctx, c) // what cannot be had is not sent either
		}
	}
}

// Mask implements intercept.Broker.
func (a *Account) Mask() *redact.Set { return a.mask.Load() }

func (a *Account) revoke() {
	var open []*request
	a.locked(func() { open = slices.Collect(maps.Keys(a.open)) })
	for _, r := range open {
		if !r.permits(a.Find(r.placeholder)) {
			r.cut()
		}
	}
}
