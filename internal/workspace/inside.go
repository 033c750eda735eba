package workspace

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/identity"
)

const (
	// insideUser stands for a process in a workspace. No user can have this name.
	insideUser = "@workspace"
	// maxInside bounds the commands that one container has under way, and insideTimeout each of them.
	maxInside     = 16
	insideTimeout = installTimeout + time.Minute
)

// Inside answers `berth ARGS` for a process in a workspace, and returns the exit code.
type Inside func(ctx context.Context, caller *Caller, args []string, stdout, stderr io.Writer) int

// IsInside reports whether the caller is a process in a workspace, which has no identity of its own.
func (c *Caller) IsInside() bool { return c.name == insideUser }

func (c *Caller) insideUser() identity.User {
	return identity.User{Name: insideUser, Role: identity.Agent, Workspaces: []string{c.workspace}}
}

// serveInside answers the `berth` command of a workspace.
func (c *Core) serveInside(e *entry, x *container.Exec) {
	if e.run.inside.Add(1) > maxInside {
		e.run.inside.Add(-1)
		(&passage{Exec: x, readings: [][]string{{x.Path}}}).refuse(failed("%d berth commands are under way here; wait for them", maxInside))
		return
	}
	defer e.run.inside.Add(-1)
	pipes, err := x.Serve()
	if err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), insideTimeout)
	defer cancel()
	deadline, _ := ctx.Deadline()
	for _, pipe := range pipes {
		defer pipe.Close()
		_ = pipe.SetWriteDeadline(deadline)
	}
	caller := &Caller{core: c, name: insideUser, role: identity.Agent, workspace: e.Workspace}
	code := c.inside(ctx, caller, x.Args[min(1, len(x.Args)):], pipes[0], pipes[1])
	pipes[0].Close()
	fmt.Fprintln(pipes[1], "exit", code)
}
