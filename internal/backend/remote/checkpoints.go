package remote

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/link"
)

// whileUp returns a context that also ends when the link breaks. It is for work that goes through one workspace after another.
func (p *Pod) whileUp(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	broken := p.peer.Broken()
	go func() {
		select {
		case <-broken:
			cancel(errBroken)
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

// List is backend.Checkpoints.List.
func (p *Pod) List() ([]checkpoint.Checkpoint, error) {
	rows, err := listCheckpoints.Try(p.peer, stopPatience, none{})
	return rows, inWords(err)
}

// Sealed is backend.Checkpoints.Sealed.
func (p *Pod) Sealed() bool {
	is, _ := sealed.Try(p.peer, patience, none{}) // or else the files are looked at
	return is
}

// Touched is backend.Checkpoints.Touched.
func (p *Pod) Touched(ctx context.Context, since time.Time) ([]checkpoint.Touch, error) {
	ctx, cancel := p.whileUp(ctx)
	defer cancel()
	touches, err := touched.Call(ctx, p.peer, since)
	return touches, inWords(err)
}

// Expire is backend.Checkpoints.Expire.
func (p *Pod) Expire(ctx context.Context, settings checkpoint.Settings, used func() bool) (removed int, next time.Time, err error) {
	ctx, cancel := p.whileUp(ctx)
	defer cancel()
	e, err := expire.Call(ctx, p.peer, settings, inUse.Handle(func(context.Context, none) (bool, error) { return used(), nil }))
	return e.Removed, e.Next, inWords(err)
}

// Remove is backend.Checkpoints.Remove.
func (p *Pod) Remove(ctx context.Context, settings checkpoint.Settings, names []string) ([]checkpoint.Checkpoint, error) {
	rows, err := remove.Call(ctx, p.peer, removal{settings, names})
	return rows, inWords(err)
}

// Diff is backend.Checkpoints.Diff.
func (p *Pod) Diff(ctx context.Context, d checkpoint.Diff, visit func(checkpoint.Change) error) error {
	var visiting sync.Mutex // a pod that keeps to the protocol needs none
	var unvisited error
	_, err := diff.Call(ctx, p.peer, d,
		overlap.Handle(func(_ context.Context, others []checkpoint.Author) (none, error) {
			visiting.Lock()
			defer visiting.Unlock()
			if d.Overlap != nil {
				d.Overlap(others)
			}
			return none{}, nil
		}),
		changed.Handle(func(_ context.Context, batch []checkpoint.Change) (none, error) {
			visiting.Lock()
			defer visiting.Unlock()
			for i := 0; i < len(batch) && unvisited == nil; i++ {
				unvisited = visit(batch[i])
			}
			return none{}, unvisited
		}))
	return cmp.Or(unvisited, inWords(err))
}

// files is a backend.Files.
type files struct {
	c       *container
	id      uint64
	release func()
}

func (c *container) Files([]config.Mount) (backend.Files, error) {
	release := c.place.Hold()
	id, err := openFiles.Call(c.life, c.peer, none{})
	if err != nil {
		release()
		return nil, c.stopped(err)
	}
	return &files{c, id, release}, nil
}

func (f *files) Close() {
	_, _ = closeFiles.Try(f.c.peer, patience, f.id) // or else they close with the link
	f.release()
}

// look makes a call with the functions of l.Look as its callbacks. They run one at a time, whatever the pod does.
func look[A any](ctx context.Context, f *files, m link.Method[looking, A], l looking, more ...link.Handler) (A, error) {
	l.Files, l.HasAuthors = f.id, l.Look.Authors != nil
	var turn sync.Mutex
	a, err := m.Call(ctx, f.c.peer, l, append(more,
		progress.InOrder(func(c counts) error {
			if l.Look.Progress != nil {
				l.Look.Progress(c.Files, c.Bytes)
			}
			return nil
		}),
		authors.Handle(func(_ context.Context, traceless bool) (who authorship, _ error) {
			turn.Lock()
			defer turn.Unlock()
			if l.HasAuthors {
				who.Authors, who.AgentAtWork = l.Look.Authors(traceless)
			}
			return who, nil
		}),
		record.Handle(func(_ context.Context, r recording) (none, error) {
			turn.Lock()
			defer turn.Unlock()
			if l.Look.Record != nil {
				l.Look.Record(r.Added, r.Removed)
			}
			return none{}, nil
		}))...)
	return a, inWords(err)
}

func (f *files) Take(ctx context.Context, l checkpoint.Look) error {
	return failed(look(ctx, f, take, looking{Look: l}))
}

func (f *files) Add(ctx context.Context, l checkpoint.Look, a checkpoint.Add) (checkpoint.Checkpoint, error) {
	return look(ctx, f, add, looking{Look: l, Add: a})
}

// Rewind ends with ctx only until Begin, and from then on with what that returns.
func (f *files) Rewind(ctx context.Context, r checkpoint.Rewind) (checkpoint.Rewound, error) {
	call, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	untie := context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })
	defer untie()
	return look(call, f, rewind, looking{Look: r.Look, Rewind: r}, begin.Handle(func(_ context.Context, way checkpoint.Checkpoint) (none, error) {
		if !untie() {
			return none{}, cmp.Or(context.Cause(ctx), errors.New("it has begun already"))
		}
		rest, err := r.Begin(way)
		if err == nil {
			stop := context.AfterFunc(rest, func() { cancel(context.Cause(rest)) })
			context.AfterFunc(call, func() { stop() })
		}
		return none{}, err
	}))
}

func (f *files) with(settings checkpoint.Settings) looking {
	return looking{Files: f.id, Look: checkpoint.Look{Settings: settings}}
}

func (f *files) Seal(settings checkpoint.Settings) {
	_, _ = seal.Try(f.c.peer, patience, f.with(settings)) // or else the next start looks
}

func (f *files) Untouched(settings checkpoint.Settings) bool {
	is, _ := untouched.Try(f.c.peer, patience, f.with(settings)) // or else they are looked at
	return is
}

func (f *files) Uncovered(ctx context.Context, paths []string) (place string, mount bool, err error) {
	place, err = look(ctx, f, uncovered, looking{Paths: paths})
	return place, false, err
}

func (f *files) Fork(ctx context.Context, w backend.Workspace) error {
	return f.c.place.Fork(ctx, w, func(target *Pod) error { return target.forkFrom(ctx, w, f.c.pod, departure{Files: f.id}) })
}
