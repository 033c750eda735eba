package local

import (
	"context"
	"fmt"
	"sync"

	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/image"
	"github.com/berth-ssh/berth/internal/state"
)

// images is the store, and tells it which workspaces have stopped using an image. It does
// that only when someone asks about images, so that a stop and a start need no disk space.
type images struct {
	*image.Store
	runtime *container.Runtime

	mu sync.Mutex
	// busy has the workspaces that are starting, or whose image is being released. Each channel is closed when that is over.
	busy map[string]chan struct{}
}

func openImages(dir *state.Dir, runtime *container.Runtime) (*images, error) {
	store, err := image.Open(dir.Images())
	if err != nil {
		return nil, fmt.Errorf("%w; restore %s from a backup, or stop the workspaces and remove it to pull the images again", err, dir.Images())
	}
	return &images{Store: store, runtime: runtime, busy: map[string]chan struct{}{}}, nil
}

// whileAlone calls work, unless other work is under way for the workspace. Then it returns a channel that is closed at the end of that.
func (s *images) whileAlone(workspace string, work func()) (other <-chan struct{}) {
	done := make(chan struct{})
	if other := s.setBusy(workspace, done); other != nil {
		return other
	}
	defer close(done)
	defer s.clearBusy(workspace)
	work()
	return nil
}

func (s *images) setBusy(workspace string, done chan struct{}) (other <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if other := s.busy[workspace]; other != nil {
		return other
	}
	s.busy[workspace] = done
	return nil
}

func (s *images) clearBusy(workspace string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.busy, workspace)
}

// startWith calls start with the configured image, which counts as in use from now until the container has stopped.
func (s *images) startWith(workspace, configured string, start func(container.Image) error) (err error) {
	for {
		other := s.whileAlone(workspace, func() {
			var root container.Image
			root, err = s.use(workspace, configured)
			if err == nil {
				err = start(root)
			}
		})
		if other == nil {
			return err
		}
		<-other
	}
}

func (s *images) use(workspace, configured string) (container.Image, error) {
	if configured == "" {
		s.Release(workspace)
		return container.Image{}, nil
	}
	ref, err := image.ParseReference(configured, "/")
	if err != nil {
		return container.Image{}, err
	}
	used, err := s.Use(workspace, ref)
	return container.Image{Name: configured, ID: used.ID, Root: used.Root, Env: used.Env}, err
}

// releaseStopped passes over a workspace that is starting.
func (s *images) releaseStopped() {
	for _, workspace := range s.Users() {
		s.whileAlone(workspace, func() {
			if !s.runtime.Has(workspace) {
				s.Release(workspace)
			}
		})
	}
}

func (s *images) Pull(ctx context.Context, ref image.Reference, report func(image.Progress)) (image.Image, error) {
	s.releaseStopped()
	return s.Store.Pull(ctx, ref, report)
}

func (s *images) List() []image.Image {
	s.releaseStopped()
	return s.Store.List()
}

func (s *images) Remove(nameOrID string) ([]image.Image, error) {
	s.releaseStopped()
	return s.Store.Remove(nameOrID)
}

func (s *images) Prune(keep []string) ([]image.Image, error) {
	s.releaseStopped()
	return s.Store.Prune(keep)
}
