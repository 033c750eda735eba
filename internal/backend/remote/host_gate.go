package remote

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/link"
)

// exitFailed is berth's exit code for what it could not run.
const exitFailed = 125

func (v *visit) guard(p *hosted, brief []byte) error {
	screen := v.Screen(brief)
	v.locked(func() {
		p.screen, p.guardian = screen, v.server
		close(p.guarded)
		p.guarded = make(chan struct{})
	})
	p.guarding.Do(func() { p.Guard(backend.Gate{Judge: p.judge}) })
	return nil
}

// judge lets most execs pass by itself, so that a build goes on while the server cannot be reached.
func (p *hosted) judge(x backend.Exec) {
	var screen backend.Screen
	p.host.locked(func() { screen = p.screen })
	passes, underProgram := screen(x)
	if !passes {
		go p.refer(x) // it ends with the process
		return
	}
	var server *link.Peer
	var execs backend.Passed
	p.host.locked(func() {
		if underProgram {
			p.untold.UnderProgram++
		} else {
			p.untold.Others++
		}
		if p.guardian.Up() {
			server, execs, p.untold = p.guardian, p.untold, backend.Passed{}
		}
	})
	if server != nil { // first, so that it comes before whatever the program changes is looked at
		passed.Notify(p.host.life, server, of[backend.Passed]{p.id, execs})
	}
	x.Allow()
}

// refer has the server judge an exec. If that goes away first, the next one is asked.
func (p *hosted) refer(x backend.Exec) {
	r := &referral{Exec: x}
	for !r.served {
		var guarded chan struct{}
		p.host.locked(func() { r.server, guarded = p.guardian, p.guarded })
		v, err := judge.Call(p.host.life, r.server, of[backend.Program]{p.id, x.Program()}, r.callbacks()...)
		switch {
		case r.served:
		case err == nil && v.Allowed:
			x.Allow()
			return
		case !errors.Is(err, link.ErrEnded):
			x.Refuse(cmp.Or(v.Code, exitFailed))
			return
		default:
			select {
			case <-guarded:
			case <-p.Gone():
				return
			}
		}
	}
}

// referral is an exec in the hands of one server.
type referral struct {
	backend.Exec
	server *link.Peer
	// served is set once it has been answered with Serve.
	served bool
}

func (r *referral) callbacks() []link.Handler {
	server := r.server
	return []link.Handler{
		caller.Handle(func(context.Context, none) (string, error) { return r.Caller() }),
		starters.Handle(func(context.Context, none) ([]backend.Starter, error) { return slices.Collect(r.Starters()), nil }),
		list.Handle(func(_ context.Context, dir string) ([]string, error) { return r.List(dir), nil }),
		resolve.Handle(func(_ context.Context, path string) (string, error) { return r.Resolve(path), nil }),
		marks.Handle(func(context.Context, none) ([]string, error) { return r.Marks() }),
		mark.Handle(func(_ context.Context, label string) (none, error) { return none{}, r.Mark(label) }),
		say.Handle(func(_ context.Context, line string) (bool, error) { return r.Say(line), nil }),
		afterExit.Handle(func(_ context.Context, token uint64) (none, error) {
			return none{}, r.AfterExit(func(exit *backend.Exit) { execEnded.Notify(server.Context(), server, ending{token, exit}) })
		}),
		hold.Handle(r.hold),
		serve.Handle(r.serve),
	}
}

// hold returns why the process no longer waits.
func (r *referral) hold(ctx context.Context, _ none) (none, error) {
	held, release, err := r.Hold()
	if err != nil {
		return none{}, err
	}
	defer release()
	holding.Notify(ctx, r.server, none{})
	select {
	case <-held.Done():
		return none{}, context.Cause(held)
	case <-ctx.Done():
		return none{}, nil
	}
}

func (r *referral) serve(ctx context.Context, patience time.Duration) (none, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	r.served = true
	r.Serve(ctx, func(stdout, stderr io.Writer) int {
		code, err := runInside.Call(ctx, r.server, none{}, printed.Handle(func(_ context.Context, p printing) (_ none, err error) {
			to := stdout
			if p.Stderr {
				to = stderr
			}
			_, err = to.Write(p.Bytes)
			return none{}, err
		}))
		if err != nil {
			return exitFailed
		}
		return code
	})
	return none{}, nil
}
