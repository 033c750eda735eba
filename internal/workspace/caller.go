package workspace

import (
	"context"
	"errors"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/directions"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/judge"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/registry"
	"github.com/berth-ssh/berth/internal/state"
	"github.com/berth-ssh/berth/policy"
)

// Caller is someone who asks the core for things. It holds no rights: they are looked up at each action.
type Caller struct {
	*access.Principal
	core *Core
	// run is set for a caller who belongs to one container: a process inside it, or its preparation.
	run *lifecycle.Run
}

// Host returns the caller for commands that come through admin.sock.
func (c *Core) Host() *Caller { return c.caller(c.access.Host()) }

func (c *Core) caller(p *access.Principal) *Caller { return &Caller{Principal: p, core: c} }

// At returns the caller in another workspace, whose name has been parsed. Their right to it is checked at each action.
func (c *Caller) At(workspace string) *Caller {
	if c.run != nil {
		return c
	}
	return c.core.caller(c.In(workspace))
}

var errNoWorkspace = errors.New("say which workspace, with --workspace NAME")

// acquire returns a lease on the caller's workspace, which it starts if need be. con hears of any wait, and may be nil.
func (c *Caller) acquire(ctx context.Context, kind string, con *console.Console) (*lifecycle.Lease, error) {
	user, err := c.User()
	if err != nil {
		return nil, err
	}
	if c.run == nil {
		return c.core.lifecycle.Acquire(ctx, c.Workspace(), user, kind, con)
	}
	lease, err := c.run.Lease(kind)
	if err != nil && !errors.As(err, new(*problem.Error)) {
		err = registry.StartError(c.core.log, "use the workspace", c.run, err)
	}
	return lease, err
}

// Limits are those of the current configuration.
func (c *Caller) Limits() config.Limits { return c.core.Config().Limits }

// Policy returns a policy of the current configuration.
func (c *Caller) Policy(name string) (*policy.Policy, error) {
	if _, err := c.User(); err != nil {
		return nil, err
	}
	return c.core.Config().Policies.Named(name)
}

// Inbox is the requests and remembered rules within the caller's reach.
func (c *Caller) Inbox() judge.Inbox { return c.core.judge.InboxOf(c.Principal) }

// Answer types a line into the terminal of a request for input. If that fails, the request stays open.
func (c *Caller) Answer(ctx context.Context, id, line string) error {
	request, err := c.Inbox().Prompt(id)
	if err != nil {
		return err
	}
	terminal, err := c.Session(request.Session)
	if err != nil {
		return err
	}
	return c.Inbox().Answer(ctx, request, terminal.entry, line)
}

// AuditDir returns the trail's directory to a caller who may read it.
func (c *Caller) AuditDir() (string, error) {
	if _, err := c.Require(identity.Operator, "read the audit trail"); err != nil {
		return "", err
	}
	return state.AuditDir(c.core.dir.Path), nil
}

// Directions say how a user connects; with "", the caller, or on the host the first operator.
func (c *Caller) Directions(user string) (directions.Directions, error) {
	return c.core.guide.For(c.Principal, user, "", c.core.workspaceNames())
}
