package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/image"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
)

// fetchImage returns once the image of a workspace that has no container is in the store. con may be nil.
func (m *Manager) fetchImage(ctx context.Context, name string, con *console.Console) error {
	configured := m.Config().Workspace(name).Image
	if configured == "" || m.hasContainer(name) {
		return nil
	}
	ref, err := image.ParseReference(configured, "/")
	if err != nil || m.Backend.Images().Has(ref) {
		return err
	}
	shown := "the image " + configured
	if ref.Local() { // whose path is the host's business
		shown = "the image of " + name
	}
	if con != nil {
		var stop func()
		ctx, stop = con.Interruptible(ctx)
		defer stop()
	}
	report, done := PullProgress(con, shown)
	err = m.Backend.Images().Ensure(ctx, ref, report)
	done()
	switch {
	case err == nil:
		return nil
	case errors.Is(err, backend.ErrInterrupted):
		return problem.New(session.ExitInterrupted, "the pull goes on; connect again to wait for it")
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case m.Closing():
		return problem.Closing()
	case ref.Local() || errors.As(err, new(*fs.PathError)):
		return m.fault("pull "+shown, name, fmt.Errorf("%s: %w", ref, err))
	}
	m.Log.Error("cannot pull an image", "workspace", name, "image", configured, "error", err)
	return problem.Failed("cannot pull %s: %.600s", shown, console.Printable(err.Error()))
}

func (m *Manager) hasContainer(name string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := m.workspaces[name]
	return w != nil && (w.run != nil || w.orphan != nil)
}

// PullProgress draws a pull's progress if the client has a terminal. con may be nil.
func PullProgress(con *console.Console, what string) (report func(image.Progress), done func()) {
	if con == nil || con.Terminal() == nil {
		return func(image.Progress) {}, func() {}
	}
	bar := &image.Bar{Terminal: con.Err, Label: "berth: pulling " + console.Printable(what)}
	return func(p image.Progress) {
		bar.Columns = int(con.Terminal().Size.Cols)
		bar.Draw(p)
	}, bar.Clear
}
