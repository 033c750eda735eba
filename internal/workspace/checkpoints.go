package workspace

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/lifecycle"
)

// settlePatience is how long a listing waits for the checkpoint of a command that has just ended.
const settlePatience = 5 * time.Second

var checkpointName = sync.OnceValue(func() *regexp.Regexp { // compiling it takes 5 ms, which every command would wait for
	return regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_.+@:/ -]{0,63}$`)
})

// withFiles returns the user, and their workspace or nil. A login makes its workspace only when something runs there.
func (c *Caller) withFiles() (identity.User, *lifecycle.Workspace, error) {
	user, err := c.User()
	w := c.core.lifecycle.Find(c.Workspace())
	switch {
	case err != nil:
	case c.Workspace() == "":
		err = errNoWorkspace
	case w == nil && c.OnHost():
		err = lifecycle.NoWorkspace(c.Workspace())
	}
	return user, w, err
}

func authorOf(user identity.User) checkpoint.Author {
	return checkpoint.Author{User: user.Name, Agent: user.Role == identity.Agent}
}

func (c *Caller) checkpointsOn() error {
	if c.core.Config().Workspace(c.Workspace()).Checkpoints.Mode == config.CheckpointsOff {
		return fmt.Errorf("the checkpoints of %s are off; an operator turns them on with `checkpoints = \"auto\"` under [workspaces.%[1]s]", c.Workspace())
	}
	return nil
}

type fileOperation = func(context.Context, *lifecycle.Run, backend.Files, checkpoint.Look) error

// look runs an operation on the files of the caller's workspace, which it starts if need be. action completes "cannot ...".
func (c *Caller) look(ctx context.Context, action string, con *console.Console, operation fileOperation) error {
	lease, err := c.acquire(ctx, lifecycle.Errand, con)
	if err != nil {
		return err
	}
	defer lease.Release()
	err = c.core.timeline.Of(lease.Run).Do(ctx, sayTo(con), func(ctx context.Context, files backend.Files, look checkpoint.Look) error {
		return operation(ctx, lease.Run, files, look)
	})
	if errors.Is(err, checkpoint.ErrOthers) {
		return err
	}
	return c.core.timeline.Explain(action, c.Workspace(), err)
}

// settle waits for the checkpoints that are due in a workspace, and reports whether they were taken. It starts nothing.
func (c *Core) settle(ctx context.Context, w *lifecycle.Workspace) bool {
	run := c.lifecycle.Running(w)
	ctx, cancel := context.WithTimeout(ctx, settlePatience)
	defer cancel()
	return run == nil || c.timeline.Of(run).Settle(ctx)
}

// AddCheckpoint takes one of the caller's workspace. name may be "", and con nil.
func (c *Caller) AddCheckpoint(ctx context.Context, name string, con *console.Console) (added checkpoint.Checkpoint, err error) {
	user, _, err := c.withFiles()
	if err != nil {
		return added, err
	}
	if name != "" && !checkpointName().MatchString(name) {
		return added, fmt.Errorf("%.70q is no name for a checkpoint; use up to 64 letters, digits, spaces and _ . + @ : / -, and begin with a letter or a digit", name)
	}
	if err := c.checkpointsOn(); err != nil {
		return added, err
	}
	err = c.look(ctx, "take a checkpoint", con, func(ctx context.Context, _ *lifecycle.Run, files backend.Files, look checkpoint.Look) (err error) {
		added, err = files.Add(ctx, look, checkpoint.Add{By: authorOf(user), Name: name})
		return err
	})
	return added, err
}

// Checkpoints lists those of the caller's workspace, oldest first.
func (c *Caller) Checkpoints(ctx context.Context) ([]checkpoint.Checkpoint, error) {
	_, w, err := c.withFiles()
	if err != nil || w == nil {
		return nil, err
	}
	c.core.settle(ctx, w)
	rows, err := c.core.backend.Checkpoints(w.Name).List()
	return rows, c.core.timeline.Explain("list the checkpoints", w.Name, err)
}

// RemoveCheckpoints removes all of these, by ID or name, or none.
func (c *Caller) RemoveCheckpoints(ctx context.Context, names []string) error {
	if c.Workspace() == "" {
		return errNoWorkspace
	}
	w, err := c.manage(identity.Member, "remove a checkpoint", c.Workspace())
	if err != nil {
		return err
	}
	user, err := c.User()
	if err != nil {
		return err
	}
	removed, err := c.core.backend.Checkpoints(w.Name).Remove(ctx, c.core.timeline.Settings(w.Name), names)
	for _, row := range removed {
		record := c.Record("checkpoint.remove", user.Role)
		record.Checkpoint = row.ID
		c.core.auditor.AuditDeferred(record)
	}
	return c.core.timeline.Explain("remove the checkpoints", w.Name, err)
}
