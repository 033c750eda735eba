package image

import (
	"errors"
	"time"

	"github.com/berth-ssh/berth/internal/disk"
)

// keepPartial is how long the downloads of a broken pull wait for the next.
const keepPartial = 24 * time.Hour

// partial is a scratch directory with the blobs that a broken pull had received.
type partial struct {
	dir    string
	expiry *time.Timer
}

// takePartial returns the directory that the last pull of a reference left, or "". It is then the caller's.
func (s *Store) takePartial(name string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, ok := s.partials[name]
	if ok {
		p.expiry.Stop()
		delete(s.partials, name)
	}
	return p.dir
}

// leavePartial takes over dir.
func (s *Store) leavePartial(name, dir string) error {
	expire := func() {
		if dir := s.takePartial(name); dir != "" {
			_ = disk.RemoveTree(dir) // or else the next daemon does
		}
	}
	s.mu.Lock()
	earlier, replaced := s.partials[name]
	s.partials[name] = partial{dir, time.AfterFunc(keepPartial, expire)}
	s.mu.Unlock()
	if !replaced {
		return nil
	}
	earlier.expiry.Stop()
	return disk.RemoveTree(earlier.dir)
}

func (s *Store) dropPartials() (err error) {
	s.mu.Lock()
	dropped := s.partials
	s.partials = map[string]partial{}
	s.mu.Unlock()
	for _, p := range dropped {
		p.expiry.Stop()
		err = errors.Join(err, disk.RemoveTree(p.dir))
	}
	return err
}
