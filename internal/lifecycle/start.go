package lifecycle

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
)

// orphanPatience is how long a request waits for its workspace to be taken over.
const orphanPatience = 10 * time.Second

// Acquire returns a lease on a workspace that is ready for use. It is the one way by which a workspace
// starts: it pulls the image, makes the workspace, starts its container and waits for its setup, as far as those
// are still to do. con hears of any wait, and may be nil. The end of ctx ends only the wait.
func (m *Manager) Acquire(ctx context.Context, name string, user identity.User, kind string, con *console.Console) (*Lease, error) {
	m.countAwake(name, 1)
	defer m.countAwake(name, -1)
	for {
		run, err := m.preparedRun(ctx, name, user, con)
		if errors.Is(err, errDeleted) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if lease, err := run.Lease(kind); !errors.Is(err, backend.ErrStopped) {
			return lease, err
		}
	}
}

// AcquireUnprepared is Acquire for `workspace create`, which waits for each step of the preparation itself.
func (m *Manager) AcquireUnprepared(ctx context.Context, name string, user identity.User, con *console.Console) (*Lease, error) {
	m.countAwake(name, 1)
	defer m.countAwake(name, -1)
	run, err := m.ensureRunning(ctx, name, user, con)
	if err != nil {
		return nil, err
	}
	return run.Lease(Creation)
}

func (m *Manager) preparedRun(ctx context.Context, name string, user identity.User, con *console.Console) (*Run, error) {
	if run := m.usableRun(name); run != nil {
		return run, run.joinPrepared(ctx, con)
	}
	run, err := m.ensureRunning(ctx, name, user, con)
	if err != nil {
		return nil, err
	}
	return run, run.awaitPrepared(ctx, con)
}

func (m *Manager) ensureRunning(ctx context.Context, name string, user identity.User, con *console.Console) (*Run, error) {
	if err := m.fetchImage(ctx, name, con); err != nil {
		return nil, err
	}
	w, err := m.Make(ctx, name, user)
	if err != nil {
		return nil, err
	}
	if err := m.awaitTakeOver(ctx, w); err != nil {
		return nil, err
	}
	ctx, stop := m.showWaits(ctx, name, con)
	defer stop()
	var run *Run
	err = m.change(ctx, w, func(ctx context.Context) (err error) {
		run, err = m.start(ctx, w, user)
		return err
	})
	if errors.Is(err, backend.ErrInterrupted) {
		return nil, problem.New(session.ExitInterrupted, "the start goes on; connect again to wait for it")
	}
	if err != nil { // the start may be under way still
		return nil, err
	}
	return run, nil
}

// showWaits tells a client what the start of a workspace waits for, until stop is called. Meanwhile they can interrupt. con may be nil.
func (m *Manager) showWaits(ctx context.Context, name string, con *console.Console) (_ context.Context, stop func()) {
	if _, changed := m.Backend.Waiting(name); con == nil || changed == nil {
		return ctx, func() {}
	}
	ctx, interrupted := con.Interruptible(ctx)
	done := make(chan struct{})
	var showing sync.WaitGroup
	showing.Go(func() {
		for shown := ""; ; {
			reason, changed := m.Backend.Waiting(name)
			if reason != shown && reason != "" {
				con.Say(name + " is starting, and waits for " + console.Printable(reason))
				shown = reason
			}
			select {
			case <-changed:
			case <-done:
				return
			}
		}
	})
	return ctx, func() {
		close(done)
		showing.Wait()
		interrupted()
	}
}

// usableRun returns a workspace's run if nothing need be done before it is used.
func (m *Manager) usableRun(name string) *Run {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := m.workspaces[name]
	if w == nil || w.run == nil || w.transition != nil || w.run.foreign || m.Closing() || m.due(w) != nil {
		return nil
	}
	return w.run
}

// start is a transition. It replaces a container that cannot be used any more.
func (m *Manager) start(ctx context.Context, w *Workspace, user identity.User) (*Run, error) {
	m.stopIfDue(w)
	now := m.look(w)
	switch {
	case now.orphan != nil:
		return nil, errOrphan(w.Name, now.orphan)
	case now.run == nil:
		return m.boot(ctx, w, user)
	case !now.run.foreign:
		return now.run, nil
	}
	if _, busy := now.run.Container.Foreign(); busy {
		return nil, problem.Failed("%s still runs what was started under another version of berth, which this one cannot take over; "+
			"when that may end, a person can run `berth workspace stop %[1]s`, which keeps the files", w.Name)
	}
	if err := m.stop(w, &session.Cause{Reason: session.Idle}); err != nil {
		return nil, err
	}
	return m.boot(ctx, w, user)
}

// boot starts the container of a workspace that has none.
func (m *Manager) boot(ctx context.Context, w *Workspace, user identity.User) (*Run, error) {
	if damage := m.checkDamage(w); damage != "" {
		return nil, problem.Failed("cannot start %s: %s", w.Name, damage)
	}
	if settings := m.Config().Workspace(w.Name); settings.LacksTemplate {
		return nil, problem.Failed("cannot start %s: its template is gone from the configuration; an operator can put [templates.%s] back, even an empty one",
			w.Name, settings.Template)
	}
	if err := m.noteStart(w); err != nil {
		return nil, err
	}
	record := audit.Record{Event: "workspace.start", Workspace: w.Name, By: user.Name}
	if err := m.Auditor.Audit(record, user.Role, "the start of "+w.Name); err != nil {
		return nil, err
	}
	box, err := m.Backend.Start(ctx, w.Name, m.Config())
	if err != nil {
		m.Auditor.AuditDeferred(record.Closing(session.StartFailed))
		return nil, m.bootError(ctx, w.Name, err)
	}
	run := m.newRun(w, box)
	run.previous = m.look(w).progress.LastStop
	m.publish(run) // first, so that a reload from now on finds it
	if err := run.network.Flush(); err != nil {
		_ = m.stop(w, &session.Cause{Reason: session.StartFailed}) // logged there
		return nil, err
	}
	run.prepare()
	return run, nil
}

func (m *Manager) bootError(ctx context.Context, name string, err error) error {
	if ctx.Err() != nil {
		return problem.Failed("%v", context.Cause(ctx))
	}
	if unmet, ok := errors.AsType[*backend.UnmetError](err); ok {
		m.Log.Error("cannot start a workspace", "workspace", name, "error", err)
		return problem.Failed("cannot start %s: %v", name, unmet)
	}
	return m.fault("start the workspace "+name, name, err)
}
