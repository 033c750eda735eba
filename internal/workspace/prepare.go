package workspace

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/state"
	"github.com/berth-ssh/berth/policy"
)

const (
	// setupTail is how much of a failed setup's output a login is shown.
	setupTail = 4 << 10
	// preparing is counted like a kind of session, so that the container is not idle meanwhile.
	preparing = "preparation"
)

// preparation is what happens in a container before its first session: packages, `setup` and `on_start`.
type preparation struct {
	// setupKnown is closed once setup is set, which stays nil if there is none to run.
	setupKnown chan struct{}
	setup      *Handle
	done       chan struct{}
	// problem is set before done is closed.
	problem string
}

// prepare returns a workspace that is ready for a session, with its transition lock held. con hears of any wait, and may be nil.
func (c *Core) prepare(ctx context.Context, name string, user identity.User, con *console.Console) (*workspace, error) {
	if err := c.fetchImage(ctx, name, con); err != nil {
		return nil, err
	}
	for waited, followed := false, false; ; waited = true {
		w, err := c.enter(name, user)
		if err != nil {
			return nil, err
		}
		if err := c.startFor(w, user); err != nil {
			w.transition.Unlock()
			return nil, err
		}
		r := w.run
		select {
		case <-r.preparation.done:
			if r.preparation.problem != "" && con != nil && (waited || con.Terminal() != nil) {
				w.transition.Unlock() // a client can be slow
				r.preparation.report(con, followed)
				con = nil
				continue
			}
			return w, nil
		default:
		}
		w.transition.Unlock()
		c.installPackages(ctx, w, r, con)
		if followed, err = r.preparation.await(ctx, con); err != nil {
			return nil, err
		}
	}
}

// startFor starts the container and its preparation, if need be. w's transition lock is held.
func (c *Core) startFor(w *workspace, user identity.User) error {
	defer c.reviewDeletion(w)
	life := c.lifeOf(w)
	if w.run == nil {
		// Before the start, which may put things in a new workspace, and after which no crash may leave time counted.
		next := life.Progress
		next.SetUp, next.Stopped = next.SetUp || c.Config().Workspace(w.name).Setup.Once == "", 0
		if err := c.storeProgress(w, next); err != nil && life.Stopped > 0 {
			return err
		}
	}
	if err := c.ensureRunning(w, user); err != nil {
		return err
	}
	if r := w.run; r.preparation == nil {
		r.preparation = &preparation{setupKnown: make(chan struct{}), done: make(chan struct{})}
		c.count(w, preparing)
		go c.runPreparation(w, r) // ends with the container at the latest
	}
	return nil
}

func (c *Core) runPreparation(w *workspace, r *run) {
	p := r.preparation
	defer close(p.done)
	defer c.release(w, r, preparing)
	c.installPackages(context.Background(), w, r, nil)
	settings, started := c.Config().Workspace(w.name).Setup, r.box.Started()
	// step changes the workspace's progress, unless this container is no longer its own.
	step := func(change func(*state.Progress) error) (err error) {
		w.transition.Lock()
		defer w.transition.Unlock()
		if w.run == r {
			next := c.lifeOf(w).Progress
			err = change(&next)
			_ = c.storeProgress(w, next) // logged there; at worst a command runs once more
		}
		return err
	}

	err := step(func(progress *state.Progress) (err error) {
		switch {
		case progress.SetUp || settings.Once == "":
		case progress.SetupIn.Equal(started): // under an earlier daemon
			p.setup, err = c.Host().Session(progress.SetupTask)
		default:
			request := Request{Name: "setup", Command: settings.Once, Timeout: cmp.Or(settings.Timeout, config.DefaultSetupTimeout)}
			if p.setup, err = c.startOwnTask(w, request); err == nil {
				progress.SetupTask, progress.SetupIn = p.setup.ID, started
			}
		}
		return err
	})
	close(p.setupKnown)
	const retry = "it is tried again at the next start, after `berth workspace stop`"
	if err != nil {
		p.problem = fmt.Sprintf("the setup of %s did not run (%v); %s", w.name, err, retry)
	} else if p.setup != nil {
		if outcome, err := p.setup.Wait(context.Background()); err != nil || outcome.Code() != 0 {
			p.problem = fmt.Sprintf("the setup of %s failed (%s; see `berth read %s`); %s", w.name, outcome.Summary(), p.setup.ID, retry)
		}
	}

	if err := step(func(progress *state.Progress) (err error) {
		if progress.SetUp = progress.SetUp || p.problem == ""; settings.OnStart != "" && !progress.OnStartIn.Equal(started) {
			progress.OnStartIn = started
			_, err = c.startOwnTask(w, Request{Name: "on_start", Command: settings.OnStart})
		}
		return err
	}); err != nil {
		p.problem = cmp.Or(p.problem, fmt.Sprintf("the on_start of %s did not run: %v", w.name, err))
	}
	if p.problem != "" && !c.isClosing() {
		c.log.Warn("a workspace's setup or on_start failed", "workspace", w.name)
	}
}

// startOwnTask runs one of the operator's commands, under the policy for people. w's transition lock is held.
func (c *Core) startOwnTask(w *workspace, request Request) (*Handle, error) {
	caller := c.Host().At(w.name)
	request.Mode = Background
	p, err := caller.plan(request)
	if err != nil {
		return nil, err
	}
	e := caller.newEntry(&p)
	if q := caller.question(&p, e, c.Config().Policies["people"]); q.Verdict != policy.Allow {
		return nil, c.block(q)
	}
	if err := c.launch(w, &p, e, false); err != nil {
		return nil, err
	}
	return &Handle{e.Info, e, caller}, nil
}

// await returns when the preparation is done. A client on a terminal sees the setup as it runs.
func (p *preparation) await(ctx context.Context, con *console.Console) (followed bool, err error) {
	wait := func(signal <-chan struct{}) error {
		select {
		case <-signal:
			return nil
		case <-ctx.Done():
			return failed("stopped waiting for the workspace's setup, which goes on; connect again")
		}
	}
	if err := wait(p.setupKnown); err != nil {
		return false, err
	}
	if followed = p.setup != nil && con != nil && con.Terminal() != nil; followed {
		var stop func()
		ctx, stop = con.Interruptible(ctx)
		defer stop()
		con.Say("running the setup of " + p.setup.Workspace)
		_ = p.setup.Follow(ctx, session.Query{Plain: true}, func(r session.Reading) error { // the wait below says why not
			_, err := io.WriteString(con.Lines(con.Err), r.Text)
			return err
		})
	}
	return followed, wait(p.done)
}

func (p *preparation) report(con *console.Console, followed bool) {
	if p.setup != nil && !followed {
		if r, err := p.setup.Read(session.Query{Since: -setupTail, Plain: true}); err == nil && r.Text != "" {
			_, _ = fmt.Fprintln(con.Lines(con.Err), strings.TrimRight(r.Text, "\n"))
		}
	}
	con.Say(p.problem)
}
