package access

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/auditor"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
)

// Kinds of forward, as the audit trail has them.
const (
	LocalForward  = "local"
	RemoteForward = "remote"
	AgentForward  = "agent"
)

// Login is a Principal with an open connection.
type Login struct {
	*Principal
	ctx    context.Context
	cancel context.CancelCauseFunc
	opened audit.Record
	// heldBy is the ID of the token or browser's session behind a login of the web door.
	heldBy string

	// recorded has the opens that are in the trail, and recording counts those that are on their way there.
	recorded  auditor.Once
	recording sync.WaitGroup
	ending    sync.Once

	mu    sync.Mutex
	ended bool
	// forwards counts those of each kind.
	forwards map[string]int64
}

// connectionKey stands for the connection's own record among those of its forwards.
const connectionKey = "connection"

func newLogin(c claims) *Login {
	c.connection = session.NewID()
	l := &Login{Principal: &Principal{claims: c}, forwards: map[string]int64{}}
	l.ctx, l.cancel = context.WithCancelCause(context.Background())
	l.opened = l.Record("connection.open", c.role)
	return l
}

// admit lists and records the login. refusal makes the record of one that is refused.
func (l *Login) admit(refusal func(reason string) audit.Record) error {
	a := l.access
	l.recording.Add(1)
	reason, err := a.logins.add(l)
	if err == nil {
		err = l.recorded.Do(connectionKey, func() error { return a.auditor.Audit(l.opened, l.role, "the login") })
	}
	l.recording.Done()
	if reason != "" {
		a.auditor.AuditRefusedLogin(refusal(reason))
	}
	if err != nil {
		l.Close(session.StartFailed)
	}
	return err
}

// Context ends with the login. Its cause is a *session.Cause.
func (l *Login) Context() context.Context { return l.ctx }

// Forward authorizes a forward. It records the connection's first of each kind. An
// editor opens hundreds, so the others are only counted, for the one close.
func (l *Login) Forward(kind string) error {
	if err := l.beginForward(kind); err != nil {
		return err
	}
	defer l.recording.Done()
	return l.recorded.Do(kind, func() error { return l.access.auditor.Audit(l.forwardRecord(kind), l.role, "the forward") })
}

func (l *Login) beginForward(kind string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	// Checked under the lock, so that a revocation either refuses this forward or finds it.
	if _, err := l.MayForward(kind); err != nil {
		return err
	}
	if l.ended {
		return problem.Failed("the connection has ended")
	}
	l.forwards[kind]++
	l.recording.Add(1)
	return nil
}

func (l *Login) forwardRecord(kind string) audit.Record {
	r := l.opened
	r.Event, r.Kind = "forward.open", kind
	return r
}

// lostRight says why the login may not go on as it is.
func (l *Login) lostRight() error {
	if l.heldBy != "" && !l.access.Settings().hasToken(l.heldBy) {
		return errSignedOut()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for kind := range l.forwards {
		if _, err := l.MayForward(kind); err != nil {
			return err
		}
	}
	_, err := l.User()
	return err
}

// Close is for the door to call when the connection has ended.
func (l *Login) Close(reason string) {
	if _, err := l.User(); err != nil { // the client left as soon as its session was killed
		reason = session.Revoked
	}
	l.end(&session.Cause{Reason: reason, Message: "the connection has ended"})
}

// end takes effect at once, and returns when that is on record.
func (l *Login) end(cause *session.Cause) {
	l.ending.Do(func() {
		forwards := l.markEnded()
		l.access.logins.remove(l)
		l.cancel(cause)

		l.recording.Wait()
		recorded := l.recorded.Keys()
		for kind, count := range forwards {
			if slices.Contains(recorded, kind) {
				closing := l.forwardRecord(kind).Closing(cause.Reason)
				closing.Count = count
				l.access.auditor.AuditDeferred(closing)
			}
		}
		if slices.Contains(recorded, connectionKey) {
			l.access.auditor.AuditDeferred(l.opened.Closing(cause.Reason))
		}
	})
}

func (l *Login) markEnded() (forwards map[string]int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = true
	return maps.Clone(l.forwards)
}
