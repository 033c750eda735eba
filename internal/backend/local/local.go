// Package local is the backend for this machine: runc containers on directories of the state directory.
package local

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/bounded"
	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/disk"
	"github.com/berth-ssh/berth/internal/image"
	"github.com/berth-ssh/berth/internal/scrollback"
	"github.com/berth-ssh/berth/internal/state"
)

// Backend is a backend.Backend.
type Backend struct {
	dir     *state.Dir
	runtime *container.Runtime
	images  *images
	sizes   disk.Gauge
	ranges  ranges
	stores  stores
	names   []string

	stopSweep  context.CancelFunc
	background sync.WaitGroup
	tidy       func()
}

// Open finds the workspaces of a state directory, and their containers.
func Open(dir *state.Dir, log *slog.Logger) (*Backend, error) {
	names, scraps, err := dir.Workspaces()
	if err != nil {
		return nil, err
	}
	b := &Backend{dir: dir, names: names, ranges: ranges{seed: dir.Path, taken: map[int]bool{}}}
	b.stores.all = map[string]*checkpoint.Store{}
	var known []container.Spec
	for _, name := range names {
		id := b.firstID(name)
		b.ranges.take(id)
		known = append(known, container.Spec{Name: name, Home: dir.Home(name), FirstID: id})
	}
	b.runtime, err = container.FindRuntime(dir.Path, known)
	if err != nil {
		return nil, err
	}
	if err := container.CheckPrograms(dir.Path); err != nil {
		log.Warn(err.Error())
	}
	if b.runtime.Displaced() {
		log.Warn("workspaces still run from a state directory that was moved away from here; start a daemon on its new path to take them over")
	}
	b.images, err = openImages(dir, b.runtime)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	b.stopSweep = stop
	prepare, tidy := b.runtime.ShareEtc()
	b.tidy = tidy
	b.background.Go(prepare)
	b.background.Go(func() {
		for _, scrap := range scraps {
			if err := disk.RemoveTreeContext(ctx, scrap); err != nil && ctx.Err() == nil {
				log.Error("cannot remove the files of a deleted workspace", "error", err)
			}
		}
	})
	return b, nil
}

// Close implements backend.Backend.
func (b *Backend) Close() {
	b.stopSweep()
	b.images.Close()
	b.background.Wait()
}

// Tidy removes what only starts need. Call it when the daemon ends.
func (b *Backend) Tidy() {
	b.stopSweep()
	bounded.Wait(time.Second, b.background.Wait)
	b.tidy()
}

// Images implements backend.Backend.
func (b *Backend) Images() backend.Images { return b.images }

// TaskOutput implements backend.Backend.
func (b *Backend) TaskOutput(workspace, id string) *scrollback.Buffer {
	return scrollback.Stored(b.dir.TaskOutput(workspace, id))
}

// Start implements backend.Backend.
func (b *Backend) Start(ctx context.Context, name string, cfg *config.Config) (backend.Container, error) {
	return b.start(ctx, name, cfg, false, func(start func(container.Image) error) error {
		return b.images.startWith(name, cfg.Workspace(name).Image, start)
	})
}

// StartEnclosed is Start for a daemon that has only this workspace, and whose own memory limit is the workspace's. root is unpacked already.
func (b *Backend) StartEnclosed(ctx context.Context, name string, cfg *config.Config, root image.Image) (backend.Container, error) {
	return b.start(ctx, name, cfg, true, func(start func(container.Image) error) error {
		return start(container.Image{Name: root.Name, ID: root.ID, Root: root.Root, Env: root.Env})
	})
}

func (b *Backend) start(ctx context.Context, name string, cfg *config.Config, enclosed bool, withImage func(func(container.Image) error) error) (backend.Container, error) {
	record, err := b.dir.ReadWorkspace(name)
	if err != nil {
		return nil, err
	}
	b.ranges.take(record.FirstID) // its file may have been restored
	if _, err := os.Lstat(b.dir.Disk(name)); err == nil {
		_ = os.Mkdir(b.dir.Home(name), 0o700) // in case it has gone: beside a disk it is empty
	}
	settings := cfg.Workspace(name)
	spec := container.Spec{
		Name: name, Home: b.dir.Home(name), System: b.dir.System(name), FirstID: record.FirstID,
		Hide:    append([]string{b.dir.Path, cfg.File, "/home", "/root"}, cfg.KeyFiles...),
		Disk:    container.Disk{File: b.dir.Disk(name), Size: settings.Filesystem.Disk},
		HostEtc: settings.Filesystem.HostEtc, MachineID: record.MachineID(),
		Memory: settings.Memory, CPUs: settings.CPUs, Pids: settings.Pids, Enclosed: enclosed,
	}
	for _, m := range settings.Filesystem.Mounts {
		spec.Mounts = append(spec.Mounts, container.Mount{Host: m.Host, At: m.At, ReadOnly: m.ReadOnly})
	}

	seal, err := b.store(name).Unseal()
	if err != nil {
		return nil, err
	}
	var box *container.Container
	err = withImage(func(root container.Image) (err error) {
		spec.Image = root
		spec.KeepPackages, err = b.reusePackages(name, packageKey(root.ID, spec.Disk.Size > 0, settings.Filesystem.Packages))
		if err == nil {
			box, err = b.runtime.StartContext(ctx, spec)
		}
		return err
	})
	b.sizes.Changes(b.dir.Files(name))
	if errors.Is(err, image.ErrAbsent) {
		return nil, &backend.UnmetError{Reason: "its image was changed or removed just now; connect again to pull it"}
	}
	return b.wrap(name, seal, box, err)
}

// Waiting implements backend.Backend.
func (*Backend) Waiting(string) (reason string, changed <-chan struct{}) { return "", nil }

// Orphans implements backend.Backend.
func (b *Backend) Orphans() []string { return b.runtime.Names() }

// Adopt implements backend.Backend.
func (b *Backend) Adopt(ctx context.Context, name string) (backend.Container, error) {
	box, err := b.runtime.AdoptContext(ctx, name, b.dir.Home(name))
	return b.wrap(name, "", box, err)
}

// KillSession implements backend.Backend.
func (b *Backend) KillSession(orphan, id string) error { return b.runtime.Kill(orphan, id) }

// Discard implements backend.Backend.
func (b *Backend) Discard(name string) error { return b.runtime.Remove(name) }
