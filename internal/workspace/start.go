package workspace

import (
	"context"
	"errors"
	"maps"
	"os"
	"syscall"
	"time"

	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/journal"
	"github.com/berth-ssh/berth/internal/redact"
	"github.com/berth-ssh/berth/internal/session"
)

// Run starts a session for a client, and serves them until it ends or ctx does, which means that they have gone.
func (c *Caller) Run(ctx context.Context, request Request, con *console.Console) (session.Outcome, error) {
	request.Mode = Attended
	e, err := c.start(ctx, request, con)
	if err != nil {
		return session.Outcome{}, err
	}
	if e.Parks {
		con.Say(c.core.deletionNotice(c.workspace))
		con.Say(c.parkedNotice())
	}
	if e.Kind == session.Terminal && e.diary != nil {
		con.Say(journalNotice)
	}
	outcome := e.Attend(ctx, con, c.typist(e))
	if outcome.Message != "" && e.Kind == session.Terminal {
		_, _ = con.Err.Write([]byte("\r\n")) // the cursor may be anywhere
	}
	return outcome, nil
}

// Start starts a session that needs no client. con hears of a wait for approval, and may be nil.
// ctx bounds only that wait, and the request outlives it.
func (c *Caller) Start(ctx context.Context, request Request, con *console.Console) (*Handle, error) {
	if request.Mode == Attended {
		return nil, errors.New("an attended session needs Run")
	}
	e, err := c.start(ctx, request, con)
	if err != nil {
		return nil, err
	}
	if e.Kind == session.Terminal && e.diary != nil && con != nil {
		con.Say(journalNotice)
	}
	return &Handle{e.Info, e, c}, nil
}

// start is the one way to a process in a workspace.
func (c *Caller) start(ctx context.Context, request Request, con *console.Console) (*entry, error) {
	p, err := c.plan(request)
	if err != nil {
		return nil, err
	}
	e := c.newEntry(&p)
	readOnly, err := c.judge(ctx, &p, e, con)
	if err != nil {
		return nil, err
	}
	// A client may send a command and close its channel at once. Its command runs, as with OpenSSH.
	if con != nil && con.Terminal() == nil && p.Mode == Attended {
		ctx = con.Connected
	}
	w, err := c.core.prepare(ctx, c.workspace, p.user, con)
	if err != nil {
		return nil, err
	}
	err = c.core.launch(w, &p, e, readOnly)
	w.transition.Unlock()
	if err != nil {
		return nil, err
	}
	c.core.enforce(e) // a revocation during the start has not seen this session
	return e, nil
}

func (c *Caller) newEntry(p *plan) *entry {
	e := &entry{opener: c, open: c.record("session.open", p.user)}
	if e.open.Kind = p.info.Kind; !p.Shell && !p.SFTP {
		e.open.CommandHash = c.core.commandHash(p.Command)
	}
	return e
}

// launch records the open and starts the process. w's transition lock is held.
func (c *Core) launch(w *workspace, p *plan, e *entry, readOnly bool) (err error) {
	if e.run, err = c.hold(w, p.user, p.info.Kind); err != nil {
		return err
	}
	p.info.ID, p.info.Started = session.NewID(), time.Now()
	e.workspace, e.open.Session = w, p.info.ID
	if err := c.trail.Append(e.open, priority(p.user)); err != nil {
		c.release(w, e.run, p.info.Kind)
		return c.fault("record the session in the audit trail", w.name, err)
	}

	settings := c.Config().Workspace(w.name)
	env := settings.Env
	if !p.SFTP {
		maps.Copy(env, settings.Secrets)
		e.secrets = settings.Secrets
	}
	maps.Copy(env, p.user.Env)
	maps.Copy(env, p.Env)
	if settings.Journal && !p.SFTP {
		e.journaled = p.journaled(redact.New(e.secrets))
		if p.Terminal != nil {
			env[journal.TokenVariable] = e.journaled.Token
		}
	}
	spec := session.Spec{Info: p.info, Awaited: p.Mode == Attended}
	if spec.Output, err = c.newOutput(e, p); err == nil {
		spec.Process, err = e.run.box.Start(container.Command{
			ID: p.info.ID, Shell: p.user.Shell, Login: p.Shell, SFTP: p.SFTP, ReadOnly: readOnly, Text: p.Command, Env: env,
			Terminal: p.Terminal, Merged: spec.Output != nil, Gated: !p.SFTP, Root: p.user.Workdir, Subroot: p.Subroot, Dir: p.Dir,
		})
	}
	if err != nil {
		if spec.Output != nil {
			spec.Output.Close()
		}
		c.removeTask(p.info)
		c.recordClose(e, p.info.Kind, session.Outcome{Cause: session.Cause{Reason: session.StartFailed}})
		if dir, ok := errors.AsType[*container.DirError](err); ok {
			return p.dirError(dir)
		}
		return c.startError("start the session", w.name, err)
	}

	var files []*os.File
	switch {
	case p.Terminal != nil:
		spec.Size = p.Terminal.Size
	case spec.Output != nil:
		spec.Process.Stdin.Close()
	case p.user.Role == identity.Agent && len(e.secrets) > 0 && !redact.IsTransfer(p.Command):
		spec.Secrets = redact.New(e.secrets)
	}
	if p.info.Lasting {
		files = spec.Output.Files()
	}
	c.assemble(e, spec)
	// A failure means that the guest has gone, which ends the session too.
	_ = spec.Process.Keep(e.note(), files...)
	c.track(e)
	return nil
}

// newOutput returns nil for a session whose output only passes through.
func (c *Core) newOutput(e *entry, p *plan) (*session.Output, error) {
	if p.Terminal == nil && p.Mode == Attended {
		return nil, nil
	}
	path, size := "", (*container.Size)(nil)
	if e.capacity = c.Config().Terminals.Scrollback; p.Terminal != nil {
		size = &p.Terminal.Size
	}
	if p.Mode == Background {
		path, e.capacity = c.dir.TaskOutput(p.info.Workspace, p.info.ID), c.Config().Limits.TaskOutput
		if err := c.addTask(e.workspace, p.info); err != nil {
			return nil, err
		}
	}
	return session.NewOutput(path, e.capacity, size, redact.New(e.secrets))
}

func (c *Core) startError(action, workspace string, err error) error {
	var limit *container.LimitError
	switch {
	case errors.As(err, &limit):
		return failed("%s is at %v; %s", workspace, limit, session.Remedy(limit))
	case errors.Is(err, syscall.E2BIG):
		return failed("the command and its variables are too long for the kernel; send less")
	case errors.Is(err, container.ErrStopped):
		return failed("%v", session.ContainerLost(workspace))
	}
	return c.fault(action, workspace, err)
}
