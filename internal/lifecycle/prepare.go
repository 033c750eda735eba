package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/state"
)

// setupTail is how much of a failed setup's output a login is shown.
const setupTail = 4 << 10

// preparation is what happens in a container before its first session: packages, `setup` and `on_start`.
type preparation struct {
	// starter starts `setup` for whoever gave `workspace create`. With nil, Hooks.StartTask does.
	starter Starter
	// held says that it leaves out `setup` and `on_start`, which wait for `workspace create`.
	held bool
	// setupKnown is closed once setup is set, which stays nil if there is none to run.
	setupKnown chan struct{}
	setup      *session.Session
	// problem is set before done is closed.
	done    chan struct{}
	problem string
}

// Starter starts a task in a run.
type Starter func(run *Run, name, command string, timeout time.Duration) (*session.Session, error)

// background runs work under a lease. If the run has ended, work finds that out by itself.
func (r *Run) background(work func()) {
	lease, err := r.Lease(Errand)
	go func() { // a stop waits for its lease
		if err == nil {
			defer lease.Release()
		}
		work()
	}()
}

// prepare begins the preparation, unless it has begun. An adopted container is prepared when it is first needed.
func (r *Run) prepare() *preparation { return r.prepareAfter(nil, nil) }

// prepareAfter begins a preparation in the place of last, unless another has.
func (r *Run) prepareAfter(last *preparation, starter Starter) *preparation {
	var p *preparation
	fresh := false
	r.m.locked(func() {
		fresh = r.prepared == last
		if fresh {
			held := starter == nil && r.m.Config().Workspace(r.Workspace.Name).Setup.Held
			r.prepared = &preparation{setupKnown: make(chan struct{}), done: make(chan struct{}), starter: starter, held: held}
		}
		p = r.prepared
	})
	if fresh {
		r.background(func() { r.carryOut(p) })
	}
	return p
}

func (r *Run) carryOut(p *preparation) {
	defer close(p.done)
	r.AwaitPackages(context.Background(), nil)
	if p.held {
		close(p.setupKnown)
		p.problem = fmt.Sprintf("`berth workspace create %s` has not finished, so the setup is still to come; if it failed, run it again", r.Workspace.Name)
		return
	}
	settings := r.m.Config().Workspace(r.Workspace.Name).Setup
	p.problem = r.runSetup(p, settings)
	if p.problem == "" || p.starter == nil { // or else the next attempt runs it, after a setup that has succeeded
		p.problem = cmp.Or(p.problem, r.runOnStart(settings))
	}
	if p.problem != "" && r.ctx.Err() == nil {
		r.m.Log.Warn("a workspace's setup or on_start failed", "workspace", r.Workspace.Name)
	}
}

// SetUp is for `workspace create`, which has held the setup back. It has starter run that now, unless it has
// succeeded or is running, and passes its output to show. The error is for the user.
func (r *Run) SetUp(ctx context.Context, starter Starter, show func(session.Reading) error) error {
	p := r.prepare()
	if p.held {
		if err := awaitSetup(ctx, p.done); err != nil {
			return err
		}
	}
	if isClosed(p.done) && p.problem != "" {
		p = r.prepareAfter(p, starter)
	}
	if err := awaitSetup(ctx, p.setupKnown); err != nil {
		return err
	}
	if p.setup != nil {
		_ = p.setup.Follow(ctx, session.Query{Plain: true}, show) // the wait below says why not
	}
	if err := awaitSetup(ctx, p.done); err != nil || p.problem == "" {
		return err
	}
	return problem.Failed("%s", strings.TrimSuffix(p.problem, "; "+retrySetup))
}

const retrySetup = "it is tried again at the next start, after `berth workspace stop`"

// inDir returns shell text that runs a command in dir, as long as that is there.
func inDir(dir, command string) string {
	if dir == "" {
		return command
	}
	return fmt.Sprintf("cd '%s' 2>/dev/null\n%s", strings.ReplaceAll(dir, "'", `'\''`), command)
}

// runSetup returns what went wrong, if anything.
func (r *Run) runSetup(p *preparation, settings config.Setup) (failure string) {
	name := r.Workspace.Name
	var err error
	p.setup, err = r.startSetup(settings, p.starter)
	close(p.setupKnown)
	if err != nil {
		return fmt.Sprintf("the setup of %s did not run (%v); %s", name, err, retrySetup)
	}
	if p.setup != nil {
		if outcome, err := p.setup.Wait(context.Background()); err != nil || outcome.Code() != 0 {
			return fmt.Sprintf("the setup of %s failed (%s; see `berth read %s`); %s", name, outcome.Summary(), p.setup.ID, retrySetup)
		}
	}
	r.noteProgress(func(progress *state.Progress) { progress.SetUp = true })
	return ""
}

// startSetup returns nil if there is none to run.
func (r *Run) startSetup(settings config.Setup, starter Starter) (*session.Session, error) {
	progress, started := r.m.look(r.Workspace).progress, r.Container.Started()
	switch {
	case progress.SetUp || settings.Once == "":
		return nil, nil
	case progress.SetupIn.Equal(started): // under an earlier daemon, or by an earlier `workspace create`
		task, err := r.m.FindTask(progress.SetupTask)
		if starter == nil || err == nil && !hasFailed(task) {
			return task, err
		}
	}
	if starter == nil {
		starter = r.m.StartTask
	}
	task, err := starter(r, "setup", inDir(settings.Dir, settings.Once), cmp.Or(settings.Timeout, config.DefaultSetupTimeout))
	if err == nil {
		r.noteProgress(func(progress *state.Progress) { progress.SetupTask, progress.SetupIn = task.ID, started })
	}
	return task, err
}

func hasFailed(task *session.Session) bool {
	if task.Running() == nil {
		return false
	}
	outcome, err := task.Wait(context.Background())
	return err != nil || outcome.Code() != 0
}

// runOnStart returns what went wrong, if anything. It does not wait for the task.
func (r *Run) runOnStart(settings config.Setup) (failure string) {
	started := r.Container.Started()
	if settings.OnStart == "" || r.ctx.Err() != nil || r.m.look(r.Workspace).progress.OnStartIn.Equal(started) {
		return ""
	}
	_, err := r.m.StartTask(r, "on_start", inDir(settings.Dir, settings.OnStart), 0)
	r.noteProgress(func(progress *state.Progress) { progress.OnStartIn = started })
	if err != nil {
		return fmt.Sprintf("the on_start of %s did not run: %v", r.Workspace.Name, err)
	}
	return ""
}

func (r *Run) noteProgress(edit func(*state.Progress)) {
	_ = r.m.changeProgress(r.Workspace, edit) // logged there; at worst a command runs once more
}

// joinPrepared is awaitPrepared for a request that found the container running. Of a
// failure that came before it, only a terminal is told, since a program would be told at each command.
func (r *Run) joinPrepared(ctx context.Context, con *console.Console) error {
	p := r.prepare()
	if !isClosed(p.done) {
		return r.awaitPrepared(ctx, con)
	}
	if con != nil && con.Terminal() != nil {
		p.report(con, false)
	}
	return nil
}

// awaitPrepared returns when the preparation is done, and tells of its failure. A client on a terminal sees the setup as it runs. con may be nil.
func (r *Run) awaitPrepared(ctx context.Context, con *console.Console) error {
	p := r.prepare()
	r.AwaitPackages(ctx, con)
	if err := awaitSetup(ctx, p.setupKnown); err != nil {
		return err
	}
	follows := con != nil && con.Terminal() != nil && p.setup != nil
	if follows {
		var stop func()
		ctx, stop = con.Interruptible(ctx)
		defer stop()
		con.Say("running the setup of " + p.setup.Workspace)
		_ = p.setup.Follow(ctx, session.Query{Plain: true}, func(r session.Reading) error { // the wait below says why not
			_, err := io.WriteString(con.Lines(con.Err), r.Text)
			return err
		})
	}
	if err := awaitSetup(ctx, p.done); err != nil {
		return err
	}
	if con != nil && r.ctx.Err() == nil {
		p.report(con, follows)
	}
	return nil
}

func awaitSetup(ctx context.Context, signal <-chan struct{}) error {
	select {
	case <-signal:
		return nil
	case <-ctx.Done():
		return problem.Failed("stopped waiting for the workspace's setup, which goes on; connect again")
	}
}

// report tells of a preparation that failed, with the end of the setup's output unless the client has seen that.
func (p *preparation) report(con *console.Console, seen bool) {
	if p.problem != "" && p.setup != nil && !seen {
		if r, err := p.setup.Read(session.Query{Since: -setupTail, Limit: setupTail, Plain: true}); err == nil && r.Text != "" {
			_, _ = fmt.Fprintln(con.Lines(con.Err), strings.TrimRight(r.Text, "\n"))
		}
	}
	con.Say(p.problem)
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
