package workspace

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/journal"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/redact"
	"github.com/berth-ssh/berth/internal/registry"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/timeline"
)

// Run starts a session for a client, and serves them until it ends or ctx does, which means that they have gone.
func (c *Caller) Run(ctx context.Context, request Request, con *console.Console) (session.Outcome, error) {
	request.Mode = Attended
	e, err := c.start(ctx, request, con)
	if err != nil {
		return session.Outcome{}, err
	}
	if e.Kind != session.SFTP {
		con.Say(e.Run.StopNotice(e.User, request.Shell))
	}
	if e.Parks {
		con.Say(c.deletionNotice())
		con.Say(c.parkedNotice())
	}
	con.Say(journalNotice(e))
	outcome := e.ServeClient(ctx, con, e.Typist(c.Principal))
	if outcome.Message != "" && e.Kind == session.Terminal {
		_, _ = con.Err.Write([]byte("\r\n")) // the cursor may be anywhere
	}
	return outcome, nil
}

// start is the one way to a process in a workspace. con hears of any wait, and may be nil. ctx bounds only those waits.
func (c *Caller) start(ctx context.Context, request Request, con *console.Console) (*registry.Entry, error) {
	p, err := c.plan(request)
	if err != nil {
		return nil, err
	}
	if err := c.judge(ctx, &p, con); err != nil {
		return nil, err
	}
	ctx = p.waitContext(ctx, con)
	lease, err := c.acquire(ctx, p.info.Kind, con)
	if err != nil {
		return nil, err
	}
	actor, err := c.enter(ctx, lease.Run, &p, con)
	if err == nil {
		c.equip(lease.Run, &p, con)
		err = c.recordOpen(&p)
	}
	if err != nil {
		actor.Gone()
		lease.Release()
		return nil, err
	}
	return c.launch(lease, actor, &p)
}

// waitContext bounds the waits for the workspace. A client may send a command and close its channel at once. Its command runs, as with OpenSSH.
func (p *plan) waitContext(ctx context.Context, con *console.Console) context.Context {
	if con != nil && con.Terminal() == nil && p.Mode == Attended {
		return con.Connected
	}
	return ctx
}

func (p *plan) author() checkpoint.Author {
	return checkpoint.Author{User: p.user.Name, Session: p.info.ID, Agent: p.user.Role == identity.Agent}
}

func (p *plan) gitAuthor() string {
	if p.user.Name == access.HostUser {
		return "berth"
	}
	return p.user.Name
}

// enter takes the checkpoint before an agent's session. It returns an actor also with an error.
func (c *Caller) enter(ctx context.Context, run *lifecycle.Run, p *plan, con *console.Console) (*timeline.Actor, error) {
	if p.asked { // it must run even if its client has gone, or the approval is lost
		ctx = context.WithoutCancel(ctx)
	}
	actor, unsaved := c.core.timeline.Of(run).Enter(ctx, p.author(), p.info.Kind, sayTo(con))
	switch {
	case unsaved == nil:
	case ctx.Err() != nil:
		return actor, context.Cause(ctx)
	case p.lifted:
		return actor, problem.Failed("nothing ran, since this command needs a checkpoint; %v", unsaved)
	default:
		p.warn(con, timeline.Warning(unsaved))
	}
	return actor, nil
}

// warn tells the session's client, or else leaves a note beside its output.
func (p *plan) warn(con *console.Console, warning string) {
	if con != nil && p.Mode == Attended {
		con.Say(warning)
	} else {
		p.warnings = append(p.warnings, warning)
	}
}

// recordOpen checks the caller's rights once more, since a start of the workspace may have taken long.
func (c *Caller) recordOpen(p *plan) error {
	if _, err := c.User(); err != nil {
		return err
	}
	p.info.Started = time.Now()
	p.open.Session = p.info.ID
	return c.core.auditor.Audit(p.open, p.user.Role, "the session")
}

// launch takes over the lease and the actor.
func (c *Caller) launch(lease *lifecycle.Lease, actor *timeline.Actor, p *plan) (*registry.Entry, error) {
	settings := c.core.Config().Workspace(c.Workspace())
	spec := registry.Spec{
		Info: p.info, Owner: c.Principal, Open: p.open, Awaited: p.Mode == Attended, Approved: p.approved, Actor: actor, Lifted: p.lifted,
		Script: p.script != nil && !p.asked, RedactPipes: p.user.Role == identity.Agent && !redact.IsTransfer(p.Command),
	}
	if !p.SFTP {
		spec.Secrets = settings.Secrets
	}
	env := map[string]string{}
	for _, layer := range []map[string]string{settings.Env, p.unattended(), spec.Secrets, p.user.Env, p.Env} {
		maps.Copy(env, layer)
	}
	p.kit.AddTo(env)
	if settings.Journal && !p.SFTP {
		spec.Journaled = p.journaled(redact.New(spec.Secrets))
		if p.Terminal != nil {
			env[journal.TokenVariable] = spec.Journaled.Token
		}
	}
	spec.Command = backend.Command{
		Shell: p.user.Shell, Login: p.Shell, SFTP: p.SFTP, FileTool: p.fileTool, ReadOnly: p.readOnly, Text: p.Command, Env: env,
		Authority: p.kit.Authority, Author: p.gitAuthor(), Terminal: p.Terminal, Root: p.user.Workdir, Subroot: p.Subroot, Dir: p.Dir,
	}
	e, err := c.core.registry.Start(lease, spec)
	if dir, ok := errors.AsType[*backend.DirError](err); ok {
		return nil, p.dirError(dir)
	}
	for i := 0; err == nil && i < len(p.warnings); i++ {
		e.Note(p.warnings[i])
	}
	return e, err
}
