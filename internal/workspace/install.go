package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/names"
	"github.com/berth-ssh/berth/internal/session"
)

const (
	// installTimeout is time for a compiler and its libraries over a slow line.
	installTimeout = 30 * time.Minute
	maxPackages    = 256
	// maxInstalls bounds the requests that wait for one workspace's package manager.
	maxInstalls = 16
)

// Install adds system packages to the caller's workspace, which it starts if need be. It is the one privileged
// act open to every user and to a workspace itself. output gets what the package manager prints. That
// goes on to its end whatever becomes of ctx, since half an installation would leave the root broken.
func (c *Caller) Install(ctx context.Context, list []string, con *console.Console, output io.Writer) error {
	if c.workspace == "" {
		return errors.New("name the workspace with --workspace")
	}
	user, err := c.reach(c.workspace)
	if err != nil {
		return err
	}
	if len(list) == 0 || len(list) > maxPackages {
		return refused("name from 1 to %d packages", maxPackages)
	}
	for _, name := range list {
		if err := names.CheckPackage(name); err != nil {
			return refused("%v", err)
		}
	}
	core := c.core
	w, r, err := c.runningWorkspace(ctx, user, con)
	if err != nil {
		return err
	}
	if err := r.box.CanInstall(); err != nil {
		return core.installError(w, err)
	}
	if w.packages.waiting.Add(1) > maxInstalls {
		w.packages.waiting.Add(-1)
		return failed("%d installations are under way in %s; wait for them", maxInstalls, w.name)
	}
	record := c.record("workspace.install", user)
	record.CommandHash = core.commandHash(strings.Join(list, " "))
	if err = core.trail.Append(record, priority(user)); err != nil {
		err = core.fault("record the installation in the audit trail", w.name, err)
	} else {
		err = core.notePackages(w, r, func(string) string { return mixedPackages })
	}
	if err != nil {
		w.packages.waiting.Add(-1)
		return err
	}

	reader, writer := io.Pipe()
	go func() {
		defer w.packages.waiting.Add(-1)
		writer.CloseWithError(core.runInstaller(w, r, container.Installation{Packages: list}, writer))
	}()
	defer context.AfterFunc(ctx, func() { reader.Close() })()
	defer reader.Close()
	if _, err := io.Copy(output, reader); ctx.Err() != nil {
		return &Error{Code: exitInterrupted, Message: "the installation goes on"}
	} else if err != nil {
		return err
	}
	if w.packages.explain() && con != nil {
		con.Say(fmt.Sprintf("packages last until %s stops; an operator can list them in `packages` under [workspaces.%[1]s], "+
			"which brings them back at every start, from a cache", w.name))
	}
	return nil
}

// runningWorkspace never starts one for a process inside, which has gone if its container has.
func (c *Caller) runningWorkspace(ctx context.Context, user identity.User, con *console.Console) (*workspace, *run, error) {
	if !c.IsInside() {
		w, err := c.core.prepare(ctx, c.workspace, user, con)
		if err != nil {
			return nil, nil, err
		}
		defer w.transition.Unlock()
		return w, w.run, nil
	}
	var r *run
	c.core.mu.Lock()
	w := c.core.workspaces[c.workspace]
	if w != nil {
		r = w.run
	}
	c.core.mu.Unlock()
	if r == nil {
		return nil, nil, stoppedMeanwhile(c.workspace)
	}
	c.core.installPackages(ctx, w, r, nil)
	return w, r, nil
}

// explain reports whether this is the container's first installation.
func (p *packages) explain() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	first := !p.explained
	p.explained = true
	return first
}

// runInstaller returns an error for the user. If output fails, the rest is dropped.
func (c *Core) runInstaller(w *workspace, r *run, request container.Installation, output io.Writer) error {
	defer c.stayAwake(w, r)()
	ours, theirs, err := os.Pipe()
	if err != nil {
		return c.installError(w, err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), installTimeout)
	defer cancel()
	result := make(chan error, 1)
	go func() {
		defer theirs.Close()
		request.Output = theirs
		result <- r.box.Install(ctx, request)
	}()
	defer ours.Close()
	_, _ = io.Copy(output, ours)
	_, _ = io.Copy(io.Discard, ours)
	return c.installError(w, <-result)
}

// stayAwake keeps a workspace from being idle until the returned function is called.
func (c *Core) stayAwake(w *workspace, r *run) func() {
	change := func(by int) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.awake[w.name] += by; c.awake[w.name] == 0 {
			delete(c.awake, w.name)
		}
		r.idleSince = time.Now()
		c.schedule(w)
	}
	change(1)
	return func() { change(-1) }
}

func (c *Core) installError(w *workspace, err error) error {
	switch reason, ruledOut := errors.AsType[*container.SpecError](err); {
	case err == nil:
		return nil
	case ruledOut:
		return failed("%s cannot take system packages: %v", w.name, reason)
	case errors.Is(err, container.ErrStopped):
		return stoppedMeanwhile(w.name)
	case errors.Is(err, context.DeadlineExceeded):
		return &Error{Code: session.ExitTimeout, Message: fmt.Sprintf("the installation took more than %s and was ended; install fewer packages at a time", installTimeout)}
	case errors.Is(err, container.ErrInstallFailed):
		return &Error{Code: 1, Message: "the package manager failed; check the names, and that the workspace's `network` " +
			"lets it reach its repositories (`berth network denied`, over SSH)"}
	}
	return c.fault("install packages in "+w.name, w.name, err)
}

func stoppedMeanwhile(name string) error {
	return failed("%s or the server stopped before the installation was over; try again", name)
}
