package workspace

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/judge"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/registry"
	"github.com/berth-ssh/berth/internal/scrollback"
	"github.com/berth-ssh/berth/internal/session"
)

const (
	// MaxWrite is the most that goes to a terminal in one write, and writePatience how long that may take.
	MaxWrite      = 1 << 20
	writePatience = 30 * time.Second
	// MaxRead is the most output that one read returns.
	MaxRead = 1 << 20
)

// Handle is a session in the hands of a caller who may reach it. Get a new one for each action.
type Handle struct {
	session.Info
	entry  *registry.Entry
	caller *Caller
}

func (h *Handle) join(kind string) error { return h.entry.Join(h.caller.Principal, kind) }

// Status is the session's row of `berth list`.
func (h *Handle) Status() registry.Status { return h.entry.Status() }

// Close ends the session and every process that it started, also those that have outlived it.
func (h *Handle) Close() error {
	c := h.caller
	e := c.core.registry.WithProcesses(h.ID)
	if e == nil {
		return nil
	}
	if e.Running() != nil { // its close is on record already, and will not name the caller
		if err := h.join(registry.Signal); err != nil {
			return err
		}
	}
	if err := e.Kill(c.closing("closed this session; connect again to start another")); err != nil {
		return problem.Fault(c.core.log, "end every process of the session", h.Workspace, err)
	}
	return nil
}

// Signal signals what runs in a terminal's foreground, or else the first process's group.
func (h *Handle) Signal(name string) error {
	signal, err := session.SignalNumber(name)
	if err != nil {
		return err
	}
	if err := h.join(registry.Signal); err != nil {
		return err
	}
	return h.entry.SignalForeground(signal)
}

// Resize sets a terminal's size.
func (h *Handle) Resize(size backend.Size) error {
	if err := h.join(registry.Resize); err != nil {
		return err
	}
	return h.entry.Resize(size)
}

// Write types keys into a terminal, with no other's in between.
func (h *Handle) Write(ctx context.Context, keys []byte) error {
	if len(keys) > MaxWrite {
		return fmt.Errorf("a write has at most %d bytes; nothing was sent, so copy a file in with sftp instead", MaxWrite)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, writePatience, fmt.Errorf("gave up after %s", writePatience))
	defer cancel()
	return h.entry.Write(ctx, h.entry.Typist(h.caller.Principal), keys)
}

// RequestInput asks a person to answer a prompt in the terminal, and waits until they have, or until a deadline that is not zero.
// say gets one line at once.
func (h *Handle) RequestInput(ctx context.Context, prompt string, hidden bool, deadline time.Time, say func(string)) (judge.Answered, error) {
	if !deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	return h.caller.core.judge.AskInput(ctx, h.caller.Name(), h.entry, prompt, hidden, say)
}

// reading does one of the things that show the caller the session's output.
func (h *Handle) reading(read func() (session.Reading, error)) (reading session.Reading, err error) {
	if h.entry.Output() != nil { // or else there is nothing to record
		err = h.join(registry.Read)
	}
	if err == nil {
		reading, err = read()
	}
	_, told := errors.AsType[*problem.Error](err)
	_, ended := errors.AsType[*session.Cause](err)
	switch {
	case err == nil || told || ended || errors.Is(err, context.Canceled):
		return reading, err
	case errors.Is(err, scrollback.ErrNotKept) && h.entry.Running() == nil:
		return reading, fmt.Errorf("the output of the %s %s goes only to its client; start one with `berth open` or `berth run --background` to read it", h.Kind, h.ID)
	}
	return reading, fmt.Errorf("the %s %s: %w", h.Kind, h.ID, err)
}

// Read returns kept output without waiting for any. A limit of 0 is MaxRead.
func (h *Handle) Read(q session.Query) (session.Reading, error) {
	if q.Limit <= 0 || q.Limit > MaxRead {
		q.Limit = MaxRead
	}
	return h.reading(func() (session.Reading, error) { return h.entry.Read(q) })
}

// Screen returns what a terminal shows, as text.
func (h *Handle) Screen() (session.Reading, error) { return h.reading(h.entry.Screen) }

// Follow passes on the output as it comes, until the session is over.
func (h *Handle) Follow(ctx context.Context, q session.Query, take func(session.Reading) error) error {
	_, err := h.reading(func() (session.Reading, error) {
		err := h.entry.Follow(ctx, q, func(r session.Reading) error {
			if err := h.mayLook(); err != nil {
				return err
			}
			return take(r)
		})
		if err == nil {
			_, err = h.entry.Wait(ctx) // which tells the session's end from the daemon's
		}
		return session.Reading{}, err
	})
	return err
}

func (h *Handle) mayLook() error {
	_, err := h.caller.Reach(h.Workspace)
	return err
}

// recordAttach checks that the caller may attach to the terminal, and records that they do.
func (h *Handle) recordAttach() (detach func(), err error) {
	c := h.caller
	user, err := c.User()
	if err == nil {
		err = h.entry.Answerable(false)
	}
	if err != nil {
		return nil, err
	}
	if c.Restrictions().NoPTY {
		return nil, problem.Refused("this key may not have a terminal; use `berth read` and `berth write`")
	}
	record := c.Record("session.attach", user.Role)
	record.Workspace, record.Session, record.Kind = h.Workspace, h.ID, h.Kind
	if err := c.core.auditor.Audit(record, user.Role, "the attach"); err != nil {
		return nil, err
	}
	record.Event = "session.detach"
	return func() { c.core.auditor.AuditDeferred(record) }, nil
}

// CountAttached counts the caller as attached until leave is called. It is for a client that uses Follow and Write in the place of Attach.
func (h *Handle) CountAttached() (leave func(), err error) {
	detach, err := h.recordAttach()
	if err != nil {
		return nil, err
	}
	gone := h.entry.CountAttached(h.caller.Name())
	return func() {
		gone()
		detach()
	}, nil
}

// Attach shows a terminal to the caller's client, until it ends, or with session.ErrDetached until they leave.
// frame is nil for a client that has only a terminal.
func (h *Handle) Attach(ctx context.Context, con *console.Console, readOnly bool, frame session.Frame) (session.Outcome, error) {
	c, e := h.caller, h.entry
	detach, err := h.recordAttach()
	if err != nil {
		return session.Outcome{}, err
	}
	defer detach()

	visit := session.Visit{Typist: e.Typist(c.Principal), ReadOnly: readOnly, MayLook: h.mayLook, Frame: frame}
	if frame == nil {
		visit.Greeting = []string{fmt.Sprintf("attached to %s; %s detaches", h.ID, session.DetachKeyName)}
	}
	if notice := journalNotice(e); notice != "" {
		visit.Greeting = append(visit.Greeting, notice)
	}
	if con.LendAgent != nil && !readOnly && h.openedOverSSHByCaller() {
		release, err := con.LendAgent(e.Open.Connection)
		if err != nil {
			visit.Greeting = append(visit.Greeting, "this terminal cannot reach your SSH agent: "+err.Error())
		} else {
			defer release()
		}
	}
	return e.Attach(ctx, con, visit)
}

func (h *Handle) openedOverSSHByCaller() bool {
	return h.entry.Open.Connection != "" && h.User == h.caller.Name() && h.Workspace == h.caller.Workspace()
}
