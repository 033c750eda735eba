package workspace

import (
	"sync"
	"time"

	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/intercept"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/registry"
	"github.com/berth-ssh/berth/internal/session"
)

// These are the parts' hooks: what each needs another to do.

func (c *Core) revoke(connections map[string]*session.Cause) {
	c.vault.Revoke()
	var parts sync.WaitGroup
	parts.Go(c.judge.Revoke)
	parts.Go(c.lifecycle.Refresh)
	c.registry.Revoke(connections)
	parts.Wait()
}

func (c *Core) writeClientFiles() {
	if err := c.guide.WriteFiles(); err != nil {
		c.log.Error("cannot write the files for ssh", "error", err)
	}
}

func (c *Core) takeOver(workspace string, run *lifecycle.Run) error {
	if err := c.registry.TakeOver(workspace, run); err != nil {
		return err
	}
	c.judge.ResumePrompts(workspace, func(id string) *session.Session {
		if e, _ := c.registry.Find(id); e != nil {
			return e.Session
		}
		return nil
	})
	return nil
}

func (c *Core) broker(workspace string) intercept.Broker { return c.vault.Of(workspace) }

func (c *Core) sessionEnded(e *registry.Entry) {
	if e.Kind == session.Terminal {
		c.judge.DropPrompts(e.ID)
	}
}

func (c *Core) mayMake(user identity.User, creators map[string]string) error {
	return c.access.Settings().MayMake(user, creators)
}

func (c *Core) making(name string, user identity.User) error {
	return c.access.Making(name, user, config.Choices{})
}

func (c *Core) hostAllowed(workspace string) { _ = c.lifecycle.ApplyNetwork(workspace) } // logged there

func (c *Core) forgetDeed(name string) {
	c.access.ForgetWorkspaces(func(other string) bool { return other == name })
}

func (c *Core) workspaceDeleted(name string) {
	c.forgetDeed(name)
	c.registry.Forget(name)
	c.judge.Forget(name)
	c.vault.Forget(name)
	c.timeline.Forget(name)
}

// startTask starts `setup` or `on_start` as any operator on the host would, except that it does not wait for either.
func (c *Core) startTask(run *lifecycle.Run, name, command string, timeout time.Duration) (*session.Session, error) {
	caller := &Caller{Principal: c.access.Host().In(run.Workspace.Name), core: c, run: run}
	e, err := caller.start(run.Context(), Request{Mode: Background, Name: name, Command: command, Timeout: timeout, Patience: new(time.Duration(0))}, nil)
	if err != nil {
		return nil, err
	}
	return e.Session, nil
}

func (c *Core) findTask(id string) (*session.Session, error) {
	h, err := c.Host().Session(id)
	if err != nil {
		return nil, err
	}
	return h.entry.Session, nil
}
