package remote

import (
	"cmp"
	"context"
	"io"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/link"
)

func (c *container) gateHandlers() []link.Handler {
	return []link.Handler{
		judge.Handle(c.judge),
		passed.InOrder(func(execs of[backend.Passed]) error {
			if p := c.process(execs.ID); p != nil && isClosed(p.guarded) {
				p.gate.Passed(execs.Value)
			}
			return nil
		}),
		execEnded.InOrder(func(e ending) error {
			if f := c.takeAfterExit(e.Token); f != nil {
				go f(e.Exit) // it may ask the pod for a checkpoint
			}
			return nil
		}),
	}
}

func (c *container) judge(ctx context.Context, q of[backend.Program]) (verdict, error) {
	p := c.process(q.ID)
	if p == nil || !isClosed(p.guarded) {
		return verdict{}, errNoProcess
	}
	x := &farExec{c: c, ctx: ctx, program: q.Value, verdict: make(chan verdict, 1)}
	p.judging.Lock()
	p.gate.Judge(x)
	p.judging.Unlock()
	select {
	case v := <-x.verdict:
		return v, nil
	case <-ctx.Done():
		return verdict{}, context.Cause(ctx)
	}
}

func (c *container) takeAfterExit(token uint64) (f func(*backend.Exit)) {
	c.locked(func() {
		f = c.afterExit[token]
		delete(c.afterExit, token)
	})
	return f
}

// endExecs is for a container that has ended.
func (c *container) endExecs() {
	var tokens []uint64
	c.locked(func() { tokens = slices.Collect(maps.Keys(c.afterExit)) })
	for _, token := range tokens {
		if f := c.takeAfterExit(token); f != nil {
			go f(nil)
		}
	}
}

// farExec is a backend.Exec. Its methods are callbacks of the pod's call, whose context it has.
type farExec struct {
	c       *container
	ctx     context.Context
	program backend.Program
	verdict chan verdict
}

func (x *farExec) Program() backend.Program { return x.program }
func (x *farExec) Allow()                   { x.verdict <- verdict{Allowed: true} }
func (x *farExec) Refuse(code int)          { x.verdict <- verdict{Code: code} }
func (x *farExec) Caller() (string, error)  { return caller.Call(x.ctx, x.c.peer, none{}) }
func (x *farExec) Marks() ([]string, error) { return marks.Call(x.ctx, x.c.peer, none{}) }
func (x *farExec) Mark(label string) error {
	return x.c.stopped(failed(mark.Call(x.ctx, x.c.peer, label)))
}

// If one of the next four fails, the link has ended, and the verdict goes nowhere.

func (x *farExec) Starters() iter.Seq[backend.Starter] {
	all, _ := starters.Call(x.ctx, x.c.peer, none{})
	return slices.Values(all)
}

func (x *farExec) List(dir string) []string {
	names, _ := list.Call(x.ctx, x.c.peer, dir)
	return names
}

func (x *farExec) Resolve(path string) string {
	resolved, _ := resolve.Call(x.ctx, x.c.peer, path)
	return resolved
}

func (x *farExec) Say(line string) (delivered bool) {
	delivered, _ = say.Call(x.ctx, x.c.peer, line)
	return delivered
}

func (x *farExec) AfterExit(f func(*backend.Exit)) error {
	c := x.c
	var token uint64
	c.locked(func() {
		c.lastToken++
		token, c.afterExit[c.lastToken] = c.lastToken, f
	})
	_, err := afterExit.Call(x.ctx, c.peer, token)
	if (err != nil || c.life.Err() != nil) && c.takeAfterExit(token) != nil {
		return c.stopped(cmp.Or(err, backend.ErrStopped))
	}
	return nil
}

func (x *farExec) Hold() (context.Context, func(), error) {
	held, end := context.WithCancelCause(context.Background())
	call, release := context.WithCancel(x.ctx)
	begun := make(chan struct{}, 1)
	go func() { // it ends with release, or with the exec
		defer release()
		_, err := hold.Call(call, x.c.peer, none{}, holding.InOrder(func(none) error {
			select {
			case begun <- struct{}{}:
			default:
			}
			return nil
		}))
		end(x.c.stopped(err))
	}()
	select {
	case <-begun:
	case <-held.Done():
		if len(begun) == 0 {
			return nil, nil, context.Cause(held)
		}
	}
	return held, release, nil
}

func (x *farExec) Serve(ctx context.Context, run func(stdout, stderr io.Writer) int) {
	defer x.Refuse(exitFailed) // which counts only if the pod has not served it
	patience := time.Duration(math.MaxInt64)
	if deadline, ok := ctx.Deadline(); ok {
		patience = time.Until(deadline)
	}
	_, _ = serve.Call(x.ctx, x.c.peer, patience, runInside.Handle(func(ctx context.Context, _ none) (int, error) {
		return run(printer{ctx, x.c.peer, false}, printer{ctx, x.c.peer, true}), nil
	}))
}

// printer is a stream of the `berth` command in a pod.
type printer struct {
	ctx    context.Context
	peer   *link.Peer
	stderr bool
}

func (p printer) Write(text []byte) (n int, err error) {
	for part := range slices.Chunk(text, maxPiece) {
		if _, err := printed.Call(p.ctx, p.peer, printing{p.stderr, part}); err != nil {
			return n, err
		}
		n += len(part)
	}
	return n, nil
}
