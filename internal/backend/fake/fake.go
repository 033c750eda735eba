// Package fake is a backend for tests. It needs no root and starts no process, so it works inside a testing/synctest bubble.
// Its containers outlast the core that started them, as real ones do.
package fake

import (
	"context"
	"maps"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/scrollback"
	"github.com/berth-ssh/berth/internal/state"
)

// Backend is a backend.Backend.
type Backend struct {
	dir    *state.Dir
	images images

	// mu guards the rest, and the changing fields of each Container and Program.
	mu         sync.Mutex
	workspaces map[string]backend.Workspace
	containers map[string]*Container
	stores     map[string]*checkpoint.Store
	obstacles  map[target]obstacle
	calls      map[target]int
}

// New returns a backend with no workspace.
func New(dir *state.Dir) *Backend {
	b := &Backend{
		dir: dir, workspaces: map[string]backend.Workspace{}, containers: map[string]*Container{},
		stores: map[string]*checkpoint.Store{}, obstacles: map[target]obstacle{}, calls: map[target]int{},
	}
	b.images = images{b, map[string]bool{}}
	return b
}

// locked runs f with b.mu held.
func (b *Backend) locked(f func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f()
}

// Container returns a workspace's container, or nil if it has none.
func (b *Backend) Container(name string) *Container {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.containers[name]
}

// Damage sets what Describe says is wrong with a workspace.
func (b *Backend) Damage(name, damage string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	w := b.workspaces[name]
	w.Damage = damage
	b.workspaces[name] = w
}

// Check implements backend.Backend.
func (b *Backend) Check(*config.Config) error { return b.pass(context.Background(), Check, "") }

// Unenforced implements backend.Backend.
func (*Backend) Unenforced() (what string, why error) { return "", nil }

// Names implements backend.Backend.
func (b *Backend) Names() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Sorted(maps.Keys(b.workspaces))
}

// Describe implements backend.Backend.
func (b *Backend) Describe(name string) backend.Workspace {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.workspaces[name]
}

// Create implements backend.Backend.
func (b *Backend) Create(w backend.Workspace) error {
	if err := b.pass(context.Background(), Create, w.Name); err != nil {
		return err
	}
	if err := os.MkdirAll(b.dir.Home(w.Name), 0o700); err != nil {
		return err
	}
	b.locked(func() { b.workspaces[w.Name] = w })
	return nil
}

// Delete implements backend.Backend.
func (b *Backend) Delete(name string) (purge func(context.Context) error, err error) {
	if err := b.pass(context.Background(), Delete, name); err != nil {
		return nil, err
	}
	b.store(name).Close()
	b.locked(func() {
		delete(b.workspaces, name)
		delete(b.stores, name)
	})
	return func(ctx context.Context) error { return b.pass(ctx, Purge, name) }, os.RemoveAll(b.dir.Files(name))
}

// DiskUsage implements backend.Backend.
func (*Backend) DiskUsage(string) int64 { return 0 }

// TaskOutput implements backend.Backend.
func (b *Backend) TaskOutput(workspace, id string) *scrollback.Buffer {
	return scrollback.Stored(b.dir.TaskOutput(workspace, id))
}

// Start implements backend.Backend.
func (b *Backend) Start(ctx context.Context, name string, cfg *config.Config) (backend.Container, error) {
	if err := b.pass(ctx, Start, name); err != nil {
		return nil, err
	}
	seal, err := b.store(name).Unseal()
	if err != nil {
		return nil, err
	}
	c := &Container{b: b, name: name, seal: seal, image: cfg.Workspace(name).Image, started: time.Now()}
	c.life, c.die = context.WithCancel(context.Background())
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.containers[name] != nil {
		panic("a second container for " + name)
	}
	b.containers[name] = c
	return c.connect(), nil
}

// Waiting implements backend.Backend.
func (*Backend) Waiting(string) (reason string, changed <-chan struct{}) { return "", nil }

// Orphans implements backend.Backend.
func (b *Backend) Orphans() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Sorted(maps.Keys(b.containers))
}

// Adopt implements backend.Backend.
func (b *Backend) Adopt(ctx context.Context, name string) (backend.Container, error) {
	if err := b.pass(ctx, Adopt, name); err != nil {
		return nil, err
	}
	c := b.Container(name)
	if c.life.Err() != nil {
		c.remove()
		return nil, backend.ErrDead
	}
	return c.connect(), nil
}

// KillSession implements backend.Backend.
func (b *Backend) KillSession(orphan, id string) error {
	if c := b.Container(orphan); c != nil {
		for _, program := range c.Programs() {
			if program.ID == id {
				program.finish(backend.Exit{Signal: syscall.SIGKILL})
				program.endTree()
			}
		}
	}
	return nil
}

// Discard implements backend.Backend.
func (b *Backend) Discard(name string) error {
	b.Container(name).remove()
	return nil
}

// Images implements backend.Backend.
func (b *Backend) Images() backend.Images { return b.images }

// Close implements backend.Backend.
func (*Backend) Close() {}
