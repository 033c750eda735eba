package workspace

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/session"
)

const (
	// MaxWrite is the most that goes to a terminal in one write, and writePatience how long that may take.
	MaxWrite      = 1 << 20
	writePatience = 30 * time.Second
	// MaxRead is the most output that one read returns.
	MaxRead    = 1 << 20
	maxPattern = 4 << 10
)

// NoSessionError is for an ID that names no session within the caller's reach.
type NoSessionError struct{ id string }

func (e *NoSessionError) Error() string {
	return fmt.Sprintf("there is no session %.40q in your workspaces; it may have ended long ago, so see `berth list --all`", e.id)
}

// Handle is a session in the hands of a caller who may reach it. Get a new one for each action.
type Handle struct {
	session.Info
	entry  *entry
	caller *Caller
}

// Session finds a session by its ID. One out of reach gets the same answer as one that does not exist.
func (c *Caller) Session(id string) (*Handle, error) {
	user, err := c.user()
	if err != nil {
		return nil, err
	}
	c.core.mu.Lock()
	e := c.core.known[strings.ToLower(id)]
	c.core.mu.Unlock()
	if e == nil || !user.MayUse(e.Workspace) {
		return nil, &NoSessionError{id}
	}
	return &Handle{e.Info, e, c}, nil
}

func (h *Handle) mayLook() error {
	_, err := h.caller.reach(h.Workspace)
	return err
}

// Status is the session's row of `berth list`.
func (h *Handle) Status() SessionStatus { return h.caller.core.status(h.entry) }

// Close ends the session and every process that it started, also those that have outlived it.
func (h *Handle) Close() error {
	c, e := h.caller, h.entry
	c.core.mu.Lock()
	if tracked := c.core.sessions[h.ID]; tracked != nil { // a stored task's entry has no processes
		e = tracked
	}
	c.core.mu.Unlock()
	cause := &session.Cause{Reason: session.Closed, By: c.name, Message: fmt.Sprintf(
		"%s closed this session; connect again to start another", title(c.name))}
	if err := e.Kill(cause); err != nil {
		return c.core.fault("end every process of the session", h.Workspace, err)
	}
	return nil
}

// Signal signals what runs in a terminal's foreground, or else the first process's group.
func (h *Handle) Signal(name string) error {
	signal, err := session.SignalNumber(name)
	if err != nil {
		return err
	}
	return h.entry.SignalForeground(signal)
}

// Resize sets a terminal's size.
func (h *Handle) Resize(size container.Size) error { return h.entry.Resize(size) }

// Write types keys into a terminal, with no other's in between.
func (h *Handle) Write(ctx context.Context, keys []byte) error {
	if len(keys) > MaxWrite {
		return fmt.Errorf("a write has at most %d bytes; nothing was sent, so copy a file in with sftp instead", MaxWrite)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, writePatience, fmt.Errorf("gave up after %s", writePatience))
	defer cancel()
	return h.entry.Write(ctx, h.caller.typist(h.entry), keys)
}

func (h *Handle) readError(err error) error {
	_, told := errors.AsType[*Error](err)
	_, ended := errors.AsType[*session.Cause](err)
	switch {
	case err == nil || told || ended || errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, session.ErrNotKept) && h.entry.Running() == nil:
		return fmt.Errorf("the output of the %s %s goes only to its client; start one with `berth open` or `berth run --background` to read it", h.Kind, h.ID)
	}
	return fmt.Errorf("the %s %s: %w", h.Kind, h.ID, err)
}

// Read returns kept output without waiting for any. A limit of 0 is MaxRead.
func (h *Handle) Read(q session.Query) (session.Reading, error) {
	if q.Limit <= 0 || q.Limit > MaxRead {
		q.Limit = MaxRead
	}
	reading, err := h.entry.Read(q)
	return reading, h.readError(err)
}

// Screen returns what a terminal shows, as text.
func (h *Handle) Screen() (session.Reading, error) {
	reading, err := h.entry.Screen()
	return reading, h.readError(err)
}

// Follow passes on the output as it comes, until the session is over.
func (h *Handle) Follow(ctx context.Context, q session.Query, take func(session.Reading) error) error {
	err := h.entry.Follow(ctx, q, func(r session.Reading) error {
		if err := h.mayLook(); err != nil {
			return err
		}
		return take(r)
	})
	if err == nil {
		_, err = h.Wait(ctx) // which tells the session's end from the daemon's
	}
	return h.readError(err)
}

// Match waits until the output from since on matches a regular expression, in which ^ and $ are those of a line.
func (h *Handle) Match(ctx context.Context, pattern string, since int64) (session.Reading, error) {
	if len(pattern) > maxPattern {
		return session.Reading{}, fmt.Errorf("a pattern has at most %d bytes", maxPattern)
	}
	if _, err := regexp.Compile(pattern); err != nil {
		return session.Reading{}, fmt.Errorf("%w; the syntax is Go's (RE2), so put \\ before a ( [ or * that is meant as text", err)
	}
	reading, err := h.entry.Match(ctx, regexp.MustCompile("(?m)"+pattern), since)
	if err == nil {
		if err = h.mayLook(); err != nil {
			return session.Reading{}, err
		}
	}
	return reading, h.readError(err)
}

// Wait returns how the session ended.
func (h *Handle) Wait(ctx context.Context) (session.Outcome, error) { return h.entry.Wait(ctx) }

// Attach shows a terminal to the caller's client, until it ends, or with session.ErrDetached until they leave.
func (h *Handle) Attach(ctx context.Context, con *console.Console, readOnly bool) (session.Outcome, error) {
	return h.AttachFramed(ctx, con, readOnly, nil)
}

// AttachFramed is Attach for a client that has a frame around its terminal, or with nil for one that has none.
func (h *Handle) AttachFramed(ctx context.Context, con *console.Console, readOnly bool, frame session.Frame) (session.Outcome, error) {
	c, e := h.caller, h.entry
	user, err := c.user()
	if err == nil {
		err = e.Answerable(false)
	}
	if err != nil {
		return session.Outcome{}, err
	}
	if c.restrictions.NoPTY {
		return session.Outcome{}, refused("this key may not have a terminal; use `berth read` and `berth write`")
	}
	record := c.record("session.attach", user)
	record.Workspace, record.Session, record.Kind = h.Workspace, h.ID, h.Kind
	if err := c.core.trail.Append(record, priority(user)); err != nil {
		return session.Outcome{}, c.core.fault("record the attach in the audit trail", h.Workspace, err)
	}
	defer func() {
		record.Event = "session.detach"
		_ = c.core.trail.Append(record, audit.Owed) // kept until the disk takes it
	}()

	visit := session.Visit{Typist: c.typist(e), ReadOnly: readOnly, MayLook: h.mayLook, Frame: frame}
	if frame == nil {
		visit.Greeting = []string{fmt.Sprintf("attached to %s; %s detaches", h.ID, session.DetachKeyName)}
	}
	if e.diary != nil {
		visit.Greeting = append(visit.Greeting, journalNotice)
	}
	return e.Attach(ctx, con, visit)
}
