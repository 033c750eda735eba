package workspace

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/journal"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/redact"
	"github.com/berth-ssh/berth/internal/registry"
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
	// A client may send a command and close its channel at once. Its command runs, as with OpenSSH.
	if con != nil && con.Terminal() == nil && p.Mode == Attended {
		ctx = con.Connected
	}
	lease, err := c.acquire(ctx, p.info.Kind, con)
	if err != nil {
		return nil, err
	}
	if err := c.recordOpen(&p); err != nil {
		lease.Release()
		return nil, err
	}
	return c.launch(lease, &p)
}

// recordOpen checks the caller's rights once more, since a start of the workspace may have taken long.
func (c *Caller) recordOpen(p *plan) error {
	if _, err := c.User(); err != nil {
		return err
	}
	p.info.ID, p.info.Started = session.NewID(), time.Now()
	p.open.Session = p.info.ID
	return c.core.auditor.Audit(p.open, p.user.Role, "the session")
}

// launch takes over the lease.
func (c *Caller) launch(lease *lifecycle.Lease, p *plan) (*registry.Entry, error) {
	settings := c.core.Config().Workspace(c.Workspace())
	spec := registry.Spec{
		Info: p.info, Owner: c.Principal, Open: p.open, Awaited: p.Mode == Attended, Approved: p.approved,
		RedactPipes: p.user.Role == identity.Agent && !redact.IsTransfer(p.Command),
	}
	if !p.SFTP {
		spec.Secrets = settings.Secrets
	}
	env := map[string]string{}
	for _, layer := range []map[string]string{settings.Env, spec.Secrets, p.user.Env, p.Env} {
		maps.Copy(env, layer)
	}
	if settings.Journal && !p.SFTP {
		spec.Journaled = p.journaled(redact.New(spec.Secrets))
		if p.Terminal != nil {
			env[journal.TokenVariable] = spec.Journaled.Token
		}
	}
	spec.Command = backend.Command{
		Shell: p.user.Shell, Login: p.Shell, SFTP: p.SFTP, ReadOnly: p.readOnly, Text: p.Command, Env: env,
		Terminal: p.Terminal, Root: p.user.Workdir, Subroot: p.Subroot, Dir: p.Dir,
	}
	e, err := c.core.registry.Start(lease, spec)
	if dir, ok := errors.AsType[*backend.DirError](err); ok {
		return nil, p.dirError(dir)
	}
	return e, err
}
