package lifecycle

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
)

const (
	// InstallTimeout is time for a compiler and its libraries over a slow line.
	InstallTimeout = 30 * time.Minute
	// shownOutput is how much of the end of a failed installation a login is shown.
	shownOutput = 1 << 10
)

// packages is a run's installation of its configured packages.
type packages struct {
	once sync.Once
	// done is nil if the container started with all that it should have. problem is set before it is closed.
	done    chan struct{}
	problem string
	// added is set once someone has installed another.
	added atomic.Bool
}

// AwaitPackages returns once the container has its configured packages, or cannot get them. con may be nil.
func (r *Run) AwaitPackages(ctx context.Context, con *console.Console) {
	p := &r.packages
	p.once.Do(r.beginPackages)
	if p.done == nil {
		return
	}
	if con != nil && con.Terminal() != nil && !isClosed(p.done) {
		con.Say("installing the packages of " + r.Workspace.Name)
	}
	select {
	case <-ctx.Done():
	case <-p.done:
		if con != nil {
			con.Say(p.problem)
		}
	}
}

func (r *Run) beginPackages() {
	list := r.m.Config().Workspace(r.Workspace.Name).Filesystem.Packages
	if len(list) == 0 || r.Container.HasPackages(list) {
		return
	}
	p := &r.packages
	p.done = make(chan struct{})
	r.background(func() {
		defer close(p.done)
		p.problem = r.installConfigured(list)
	})
}

// installConfigured returns what went wrong, for those who waited. They get their sessions all the same.
func (r *Run) installConfigured(list []string) (failure string) {
	var output tail
	err := r.install(backend.Installation{Packages: list, Configured: true}, &output)
	if err == nil {
		return ""
	}
	r.m.Log.Warn("a workspace lacks its configured packages", "workspace", r.Workspace.Name, "error", err)
	failure = "`packages` is not installed: " + err.Error()
	for line := range strings.Lines(string(output)) {
		failure += "\n  " + console.Printable(strings.TrimSpace(line))
	}
	return failure
}

// CanInstall returns the error that Install would give for any package.
func (r *Run) CanInstall() error { return r.installError(r.Container.CanInstall()) }

// Install adds system packages, and releases the lease at the end. output gets what the package manager prints. That goes on to its end whatever
// becomes of ctx, since half an installation would leave the root broken. first says that nobody has added a package to this container before.
func (l *Lease) Install(ctx context.Context, list []string, output io.Writer) (first bool, err error) {
	r := l.Run
	reader, writer := io.Pipe()
	defer reader.Close()
	defer context.AfterFunc(ctx, func() { reader.Close() })()
	go func() { // a stop waits for its lease
		defer l.Release()
		writer.CloseWithError(r.install(backend.Installation{Packages: list}, writer))
	}()
	defer context.AfterFunc(r.ctx, func() { writer.CloseWithError(r.installError(backend.ErrStopped)) })()
	_, err = io.Copy(output, reader)
	if ctx.Err() != nil {
		return false, problem.New(session.ExitInterrupted, "the installation goes on")
	}
	return err == nil && !r.packages.added.Swap(true), err
}

// install returns an error for the user.
func (r *Run) install(request backend.Installation, output io.Writer) error {
	ctx, cancel := context.WithTimeout(context.Background(), InstallTimeout)
	defer cancel()
	if r.ctx.Err() != nil {
		return r.installError(backend.ErrStopped)
	}
	return r.installError(r.Container.Install(ctx, request, output))
}

func (r *Run) installError(err error) error {
	name := r.Workspace.Name
	switch reason, unmet := errors.AsType[*backend.UnmetError](err); {
	case err == nil:
		return nil
	case unmet:
		return problem.Failed("%s cannot take system packages: %v", name, reason)
	case errors.Is(err, backend.ErrStopped):
		return problem.Failed("%s or the server stopped before the installation was over; try again", name)
	case errors.Is(err, context.DeadlineExceeded):
		return problem.New(session.ExitTimeout, "the installation took more than %s and was ended; install fewer packages at a time", InstallTimeout)
	case errors.Is(err, backend.ErrInstallFailed):
		return problem.New(1, "the package manager failed; check the names, and that the workspace's `network` "+
			"lets it reach its repositories (`berth network denied`, over SSH)")
	}
	return r.m.fault("install packages in "+name, name, err)
}

// tail holds the last whole lines that were written to it.
type tail []byte

func (t *tail) Write(text []byte) (int, error) {
	*t = append(*t, text...)
	if len(*t) > shownOutput {
		_, *t, _ = bytes.Cut((*t)[len(*t)-shownOutput:], []byte("\n"))
	}
	return len(text), nil
}

// PackageProblem says what went wrong with the configured packages, once AwaitPackages has returned by itself.
func (r *Run) PackageProblem() string { return r.packages.problem }
