package local

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"os"
	"path"
	"slices"
	"sync"
	"syscall"

	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/names"
)

// stores has one checkpoint.Store for each workspace that has been asked for.
type stores struct {
	mu  sync.Mutex
	all map[string]*checkpoint.Store
}

func (b *Backend) store(name string) *checkpoint.Store {
	b.stores.mu.Lock()
	defer b.stores.mu.Unlock()
	if b.stores.all[name] == nil {
		b.stores.all[name] = checkpoint.Open(b.dir.Checkpoints(name))
	}
	return b.stores.all[name]
}

func (b *Backend) forgetStore(name string) {
	b.stores.mu.Lock()
	defer b.stores.mu.Unlock()
	delete(b.stores.all, name)
}

// Checkpoints implements backend.Backend.
func (b *Backend) Checkpoints(name string) backend.Checkpoints { return b.store(name) }

// Fork implements backend.Backend.
func (b *Backend) Fork(ctx context.Context, w backend.Workspace, source, at string) error {
	return b.create(w, func(home *checkpoint.Tree) error { return b.store(source).Export(ctx, at, home) })
}

// files is a backend.Files.
type files struct {
	*checkpoint.Live
	sandbox *sandbox
	home    *container.Home
	tree    *checkpoint.Tree
}

func (s *sandbox) Files(mounts []config.Mount) (backend.Files, error) {
	home, err := s.OpenHome()
	if err != nil {
		return nil, translate(err)
	}
	tree := &checkpoint.Tree{Top: home.Dir, Owner: home.Owner, Mounts: map[checkpoint.Inode]uint64{}, Mapped: home.Mapped}
	for _, m := range mounts {
		if dir, err := os.Stat(m.Host); err == nil && m.Checkpoint && slices.Contains(s.MountPoints(), m.At) {
			sum := sha256.Sum256([]byte(m.Host))
			tree.Mounts[inodeOf(dir)] = binary.BigEndian.Uint64(sum[:]) | 1
		}
	}
	if top, err := home.Dir.Stat(); slices.Contains(s.MountPoints(), identity.Home) && (err != nil || tree.Mounts[inodeOf(top)] == 0) {
		home.Close()
		return nil, &backend.UnmetError{Reason: "all of /workspace is a directory of the host, whose mount lacks `checkpoint = true`"}
	}
	return &files{s.backend.store(s.name).Attach(tree), s, home, tree}, nil
}

func inodeOf(file os.FileInfo) checkpoint.Inode {
	stat := file.Sys().(*syscall.Stat_t)
	return checkpoint.Inode{Device: stat.Dev, Number: stat.Ino}
}

func (f *files) Untouched(settings checkpoint.Settings) bool {
	return f.Matches(f.sandbox.seal, settings)
}

func (f *files) Uncovered(ctx context.Context, paths []string) (place string, mount bool, err error) {
	mounts, err := f.home.WritableMounts()
	if err != nil {
		return "", false, err
	}
	for at, dir := range mounts {
		if (dir == nil || f.tree.Mounts[inodeOf(dir)] == 0 || !names.Within(at, identity.Home)) && f.reaches(paths, at) {
			return at, true, nil
		}
	}
	gaps, err := f.Gaps(ctx)
	for _, gap := range gaps {
		if at := path.Join(identity.Home, gap); f.reaches(paths, at) {
			return at, false, nil
		}
	}
	return "", false, err
}

// reaches reports whether one of the paths leads into a place, or to a directory above it.
func (f *files) reaches(paths []string, place string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		resolved, err := f.home.Resolve(path)
		return err != nil || names.Within(resolved, place) || names.Within(place, resolved)
	})
}

func (f *files) Fork(ctx context.Context, w backend.Workspace) error {
	return f.sandbox.backend.create(w, func(home *checkpoint.Tree) error {
		if slices.Contains(f.sandbox.MountPoints(), identity.Home) {
			return nil
		}
		return f.tree.CopyTo(ctx, home)
	})
}

func (f *files) Close() {
	f.Live.Close()
	f.home.Close()
}
