package fake

import (
	"context"
	"os"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/names"
)

// A workspace's files are real ones, in its home in the state directory, and so are its checkpoints.

func (b *Backend) store(name string) *checkpoint.Store {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stores[name] == nil {
		b.stores[name] = checkpoint.Open(b.dir.Checkpoints(name))
	}
	return b.stores[name]
}

// Checkpoints implements backend.Backend.
func (b *Backend) Checkpoints(name string) backend.Checkpoints { return b.store(name) }

func (b *Backend) openHome(name string) (*checkpoint.Tree, error) {
	top, err := os.Open(b.dir.Home(name))
	return &checkpoint.Tree{Top: top, Owner: -1}, err
}

func (b *Backend) fork(w backend.Workspace, fill func(*checkpoint.Tree) error) error {
	if err := b.Create(w); err != nil {
		return err
	}
	home, err := b.openHome(w.Name)
	if err != nil {
		return err
	}
	defer home.Top.Close()
	if err := fill(home); err != nil {
		_, _ = b.Delete(w.Name)
		return err
	}
	return nil
}

// Fork implements backend.Backend.
func (b *Backend) Fork(ctx context.Context, w backend.Workspace, source, at string) error {
	return b.fork(w, func(home *checkpoint.Tree) error { return b.store(source).Export(ctx, at, home) })
}

// files is a backend.Files.
type files struct {
	*checkpoint.Live
	c      *Container
	tree   *checkpoint.Tree
	mounts []config.Mount
}

func (l *link) Files(mounts []config.Mount) (backend.Files, error) {
	tree, err := l.b.openHome(l.name)
	if err != nil {
		return nil, err
	}
	live := l.b.store(l.name).Attach(tree)
	live.Unwatched = true
	return &files{live, l.Container, tree, mounts}, nil
}

func (f *files) Take(ctx context.Context, look checkpoint.Look) error {
	if err := f.c.b.pass(ctx, Look, f.c.name); err != nil {
		return err
	}
	return f.Live.Take(ctx, look)
}

func (f *files) Untouched(settings checkpoint.Settings) bool { return f.Matches(f.c.seal, settings) }

func (f *files) Uncovered(_ context.Context, paths []string) (place string, mount bool, err error) {
	for _, m := range f.mounts {
		for _, path := range paths {
			if !m.Checkpoint && (names.Within(path, m.At) || names.Within(m.At, path)) {
				return m.At, true, nil
			}
		}
	}
	return "", false, nil
}

func (f *files) Fork(ctx context.Context, w backend.Workspace) error {
	return f.c.b.fork(w, func(home *checkpoint.Tree) error { return f.tree.CopyTo(ctx, home) })
}

func (f *files) Close() {
	f.Live.Close()
	f.tree.Top.Close()
}
