// Package workspace is berth's core. It puts the steps of every request in order: authorize, judge, ask, record, start.
// The state is in its parts, such as access, lifecycle and registry. Doors reach those only through a Caller, so none can skip a check.
package workspace

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/auditor"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/bounded"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/directions"
	"github.com/berth-ssh/berth/internal/gate"
	"github.com/berth-ssh/berth/internal/judge"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/registry"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/state"
	"github.com/berth-ssh/berth/internal/timeline"
	"github.com/berth-ssh/berth/internal/vault"
)

// leavePatience is how long a daemon that leaves its containers running waits for work that it has aborted. The next daemon finishes that.
const leavePatience = 500 * time.Millisecond

// Options are what a Core works with.
type Options struct {
	Dir     *state.Dir
	Backend backend.Backend
	Config  *config.Config
	// Listener is the first address that the daemon listens on.
	Listener string
	// Inside answers `berth ARGS` for a process in a workspace, and returns the exit code.
	Inside func(ctx context.Context, caller *Caller, args []string, stdout, stderr io.Writer) int
	// Reload reads the configuration again for a user, and returns its warnings once it has been applied or ctx has ended.
	Reload func(ctx context.Context, by string) (warnings []string, err error)
	Log    *slog.Logger
}

// Core joins one daemon's parts. It has no state of its own.
type Core struct {
	dir       *state.Dir
	backend   backend.Backend
	log       *slog.Logger
	auditor   *auditor.Auditor
	access    *access.Access
	judge     *judge.Judge
	gate      *gate.Gate
	registry  *registry.Registry
	timeline  *timeline.Timeline
	lifecycle *lifecycle.Manager
	vault     *vault.Vault
	guide     *directions.Guide
	reload    func(ctx context.Context, by string) (warnings []string, err error)
}

// Open takes over the state directory, and the containers that an earlier daemon left running.
func Open(o Options) (_ *Core, err error) {
	if err := o.Backend.Check(o.Config); err != nil {
		return nil, err
	}
	c := &Core{dir: o.Dir, backend: o.Backend, log: o.Log, reload: o.Reload}
	c.auditor, err = auditor.Open(state.AuditDir(o.Dir.Path), o.Config.Audit, o.Log)
	if err != nil {
		return nil, err
	}
	if err := c.openParts(o); err != nil {
		return nil, errors.Join(err, c.auditor.Close())
	}
	o.Config.Policies["guarded"].Check("") // loads the rules, so that the first login does not wait for that
	made := c.workspaceNames()
	c.access.ForgetWorkspaces(func(name string) bool { return !slices.Contains(made, name) })
	c.vault.Reconfigure()
	c.lifecycle.TakeOver()
	c.access.CloseInherited()
	if err := c.access.EnsureOwner(); err != nil {
		c.Close(false)
		return nil, errors.Join(err, c.Finish())
	}
	c.access.Enforce()
	c.timeline.Expire(c.workspaceNames())
	return c, nil
}

func (c *Core) openParts(o Options) (err error) {
	c.access, err = access.Open(c.dir, o.Config, c.auditor, access.Hooks{Revoke: c.revoke, Changed: c.writeClientFiles}, c.log)
	if err != nil {
		return err
	}
	c.judge, err = judge.Open(c.dir, c.access, c.auditor, c.hostAllowed, c.log)
	if err != nil {
		return err
	}
	c.guide = directions.NewGuide(c.dir, c.access, o.Listener)
	c.timeline = timeline.New(timeline.Options{Backend: c.backend, Dir: c.dir, Auditor: c.auditor, Log: c.log, Config: c.access.Config})
	c.gate = &gate.Gate{
		Access: c.access, Judge: c.judge, Timeline: c.timeline, Log: c.log,
		Inside: func(ctx context.Context, run *lifecycle.Run, args []string, stdout, stderr io.Writer) int {
			return o.Inside(ctx, &Caller{Principal: c.access.Inside(run.Workspace.Name), core: c, run: run}, args, stdout, stderr)
		},
	}
	c.registry = registry.New(registry.Options{
		Backend: c.backend, Dir: c.dir, Access: c.access, Auditor: c.auditor, Timeline: c.timeline, Log: c.log,
		Hooks: registry.Hooks{Guard: c.gate.Guard, Ended: c.sessionEnded},
	})
	c.vault = vault.New(vault.Options{Dir: c.dir, Access: c.access, Auditor: c.auditor, Judge: c.judge, Registry: c.registry, Log: c.log})
	c.lifecycle = lifecycle.New(lifecycle.Options{
		Backend: c.backend, Dir: c.dir, Auditor: c.auditor, Log: c.log, Config: c.access.Config,
		Hooks: lifecycle.Hooks{
			TakeOver: c.takeOver, Ended: c.timeline.Ended, Broker: c.broker, Deleted: c.workspaceDeleted, StartTask: c.startTask, FindTask: c.findTask,
			MayMake: c.mayMake, Making: c.making, Abandoned: c.forgetDeed,
		},
	})
	return nil
}

// Config is the current configuration.
func (c *Core) Config() *config.Config { return c.access.Config() }

func (c *Core) workspaceNames() (names []string) {
	for _, w := range c.lifecycle.List() {
		names = append(names, w.Name)
	}
	return names
}

// HostKeys are the server's keys, and then its certificates.
func (c *Core) HostKeys() []ssh.Signer { return c.access.Settings().HostKeys }

// Greeting is the line that connects as the fallback operator, or "" if the configuration has users.
func (c *Core) Greeting() string { return c.guide.Greeting() }

// Close ends every connection. It stops the workspaces, or leaves them, with their terminals and tasks, for the next daemon.
func (c *Core) Close(stopWorkspaces bool) {
	const message = "the server is stopping; connect again when it is back"
	disconnected := &session.Cause{Reason: session.Disconnected, Message: message}
	ending := lifecycle.Ending{Cause: disconnected, GoesOn: true}
	if stopWorkspaces {
		ending = lifecycle.Ending{Cause: &session.Cause{Reason: session.Closed, Message: message}}
	}
	c.access.RefuseLogins()
	c.timeline.Close()
	c.lifecycle.Close(ending) // first, so that clients are told why their sessions end
	c.access.EndLogins(disconnected)

	ctx, cancel := context.WithTimeout(context.Background(), leavePatience)
	defer cancel()
	var rest sync.WaitGroup
	rest.Go(func() { c.lifecycle.StoreCountdowns(ctx) })
	rest.Go(c.backend.Close)
	rest.Go(func() {
		c.lifecycle.Wait()
		c.registry.Wait()
	})
	if stopWorkspaces {
		rest.Wait()
	} else {
		bounded.Wait(leavePatience, rest.Wait)
	}
}

// Finish records the daemon's end. Call it after Close, once no door can act any more.
func (c *Core) Finish() error {
	c.vault.Close()
	c.judge.Close()
	return c.auditor.Close()
}
