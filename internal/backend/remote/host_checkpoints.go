package remote

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/link"
)

const (
	// The changes of a diff go out when they are this many, or have this many bytes.
	batchChanges = 256
	batchBytes   = 1 << 20
	// progressPause is the least time between two reports of how far a look has come.
	progressPause = 250 * time.Millisecond
)

func (v *visit) checkpointHandlers() []link.Handler {
	store := v.Backend.Checkpoints(v.Name)
	return []link.Handler{
		listCheckpoints.Handle(func(context.Context, none) ([]checkpoint.Checkpoint, error) { return store.List() }),
		sealed.Handle(func(context.Context, none) (bool, error) { return store.Sealed(), nil }),
		touched.Handle(store.Touched),
		diff.Handle(func(ctx context.Context, d checkpoint.Diff) (none, error) { return none{}, v.diff(ctx, store, d) }),
		remove.Handle(func(ctx context.Context, r removal) ([]checkpoint.Checkpoint, error) {
			return store.Remove(ctx, r.Settings, r.Names)
		}),
		expire.Handle(func(ctx context.Context, settings checkpoint.Settings) (e expiry, err error) {
			e.Removed, e.Next, err = store.Expire(ctx, settings, func() bool {
				used, err := inUse.Call(ctx, v.server, none{})
				return used || err != nil
			})
			return e, err
		}),
		inContainer(v.Host, openFiles, v.openFiles),
		closeFiles.Handle(func(_ context.Context, id uint64) (none, error) {
			v.closeFiles(id)
			return none{}, nil
		}),
		looks(v, take, func(ctx context.Context, files backend.Files, l looking) (none, error) {
			return none{}, files.Take(ctx, l.Look)
		}),
		looks(v, add, func(ctx context.Context, files backend.Files, l looking) (checkpoint.Checkpoint, error) {
			return files.Add(ctx, l.Look, l.Add)
		}),
		looks(v, rewind, func(ctx context.Context, files backend.Files, l looking) (checkpoint.Rewound, error) {
			l.Rewind.Look = l.Look
			// Once it has begun, it is finished whatever becomes of the server.
			l.Rewind.Begin = func(way checkpoint.Checkpoint) (context.Context, error) {
				return v.life, failed(begin.Call(ctx, v.server, way))
			}
			return files.Rewind(ctx, l.Rewind)
		}),
		looks(v, seal, func(_ context.Context, files backend.Files, l looking) (none, error) {
			files.Seal(l.Look.Settings)
			return none{}, nil
		}),
		looks(v, untouched, func(_ context.Context, files backend.Files, l looking) (bool, error) {
			return files.Untouched(l.Look.Settings), nil
		}),
		looks(v, uncovered, func(ctx context.Context, files backend.Files, l looking) (string, error) {
			place, _, err := files.Uncovered(ctx, l.Paths) // a pod has no mounts
			return place, err
		}),
	}
}

func (v *visit) diff(ctx context.Context, store backend.Checkpoints, d checkpoint.Diff) error {
	d.Overlap = func(others []checkpoint.Author) { _, _ = overlap.Call(ctx, v.server, others) } // the next call fails too
	var batch []checkpoint.Change
	size := 0
	send := func() error {
		_, err := changed.Call(ctx, v.server, batch)
		batch, size = nil, 0
		return err
	}
	err := store.Diff(ctx, d, func(c checkpoint.Change) error {
		batch, size = append(batch, c), size+len(c.From.Content)+len(c.To.Content)
		if len(batch) < batchChanges && size < batchBytes {
			return nil
		}
		return send()
	})
	if batch != nil {
		err = errors.Join(err, send())
	}
	return err
}

func (v *visit) openFiles(_ context.Context, box backend.Container, _ none) (id uint64, err error) {
	files, err := box.Files(nil)
	if err != nil {
		return 0, err
	}
	v.locked(func() {
		v.lastFiles++
		id, v.files[v.lastFiles] = v.lastFiles, files
	})
	if v.server.Context().Err() != nil { // closeAllFiles has not seen them
		v.closeFiles(id)
	}
	return id, nil
}

func (v *visit) withFiles(id uint64, f func(backend.Files) error) error {
	var files backend.Files
	v.locked(func() { files = v.files[id] })
	if files == nil {
		return backend.ErrStopped
	}
	return f(files)
}

func (v *visit) closeFiles(id uint64) {
	var files backend.Files
	v.locked(func() {
		files = v.files[id]
		delete(v.files, id)
	})
	if files != nil {
		files.Close()
	}
}

func (v *visit) closeAllFiles() {
	var ids []uint64
	v.locked(func() { ids = slices.Collect(maps.Keys(v.files)) })
	for _, id := range ids {
		v.closeFiles(id)
	}
}

// looks makes the handler of a method of Files. The functions of its Look call the server's.
func looks[A any](v *visit, m link.Method[looking, A], f func(context.Context, backend.Files, looking) (A, error)) link.Handler {
	return m.Handle(func(ctx context.Context, l looking) (a A, err error) {
		sometimes := rate.Sometimes{Interval: progressPause}
		l.Look.Progress = func(files int, bytes int64) {
			sometimes.Do(func() { progress.Notify(ctx, v.server, counts{files, bytes}) })
		}
		l.Look.Record = func(added []checkpoint.Checkpoint, removed int) {
			_, _ = record.Call(context.WithoutCancel(ctx), v.server, recording{added, removed}) // fails only once the server has gone
		}
		if l.HasAuthors {
			l.Look.Authors = func(traceless bool) ([]checkpoint.Author, bool) {
				who, err := authors.Call(context.WithoutCancel(ctx), v.server, traceless)
				return who.Authors, who.AgentAtWork || err != nil // in doubt, the changes get their checkpoints
			}
		}
		err = v.withFiles(l.Files, func(files backend.Files) (err error) {
			a, err = f(ctx, files, l)
			return err
		})
		return a, err
	})
}
