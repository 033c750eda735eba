package image

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/disk"
)

// reportEvery is how often those who wait for a pull hear of it.
const reportEvery = 100 * time.Millisecond

// pull is the fetching of one reference, for everyone who asks for it meanwhile.
type pull struct {
	cancel context.CancelCauseFunc
	// The store's mutex guards these. A pull that a login has asked for is wanted to its end.
	waiting           int
	wanted, abandoned bool

	// fetched counts the source's bytes. stalled fires when they stop coming.
	fetched, total atomic.Int64
	stalled        *time.Timer

	// done is closed once image and err are set.
	done  chan struct{}
	image Image
	err   error
}

// Has reports whether the store has an image.
func (s *Store) Has(ref Reference) bool {
	_, ok := s.index.Load().Names[ref.String()]
	return ok
}

// Ensure pulls an image unless the store has it. The pull goes on if ctx ends. report is called on the caller's goroutine.
func (s *Store) Ensure(ctx context.Context, ref Reference, report func(Progress)) error {
	if s.Has(ref) {
		return nil
	}
	_, err := s.await(ctx, ref, true, report)
	return err
}

// Pull fetches what a reference names now. If ctx ends and nobody else has asked for the image, the pull is undone.
func (s *Store) Pull(ctx context.Context, ref Reference, report func(Progress)) (Image, error) {
	return s.await(ctx, ref, false, report)
}

func (s *Store) await(ctx context.Context, ref Reference, wanted bool, report func(Progress)) (Image, error) {
	p, err := s.join(ref, wanted)
	if err != nil {
		return Image{}, err
	}
	defer s.leave(p)
	ticker := time.NewTicker(reportEvery)
	defer ticker.Stop()
	for {
		report(Progress{p.fetched.Load(), p.total.Load()})
		select {
		case <-p.done:
			return p.image, p.err
		case <-ctx.Done():
			return Image{}, context.Cause(ctx)
		case <-ticker.C:
		}
	}
}

func (s *Store) join(ref Reference, wanted bool) (*pull, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.ctx.Err(); err != nil {
		return nil, err
	}
	p := s.pulls[ref.String()]
	if p == nil || p.abandoned {
		p = s.begin(ref)
	}
	p.waiting++
	p.wanted = p.wanted || wanted
	return p, nil
}

func (s *Store) leave(p *pull) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.waiting--
	if p.waiting == 0 && !p.wanted {
		p.abandoned = true
		p.cancel(context.Canceled)
	}
}

// begin is called with s.mu held.
func (s *Store) begin(ref Reference) *pull {
	ctx, cancel := context.WithCancelCause(s.ctx)
	p := &pull{cancel: cancel, done: make(chan struct{})}
	p.stalled = time.AfterFunc(s.limits.stall, func() { cancel(fmt.Errorf("%w: nothing arrived for %v", errBroken, s.limits.stall)) })
	s.pulls[ref.String()] = p
	s.pulling.Go(func() {
		defer close(p.done)
		p.image, p.err = s.fetch(ctx, ref, p)
		if p.err != nil && ctx.Err() != nil {
			p.err = context.Cause(ctx)
		}
		p.stalled.Stop()
		cancel(nil)
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.pulls[ref.String()] == p {
			delete(s.pulls, ref.String())
		}
	})
	return p
}

func (s *Store) fetch(ctx context.Context, ref Reference, p *pull) (_ Image, err error) {
	from, err := s.openSource(ctx, ref)
	if err != nil {
		return Image{}, err
	}
	if image, err := s.commit(ref, from.id, "", tree{}); !errors.Is(err, ErrAbsent) {
		return image, err
	}
	scratch, err := s.scratch()
	if err != nil {
		return Image{}, err
	}
	defer func() { err = errors.Join(err, disk.RemoveTree(scratch)) }()
	u, err := newUnpacker(filepath.Join(scratch, "root"), s.limits)
	if err != nil {
		return Image{}, err
	}
	if err := s.unpack(ctx, ref.String(), &from, u, p); err != nil {
		return Image{}, err
	}
	if err := settle(u.root); err != nil {
		return Image{}, err
	}
	return s.commit(ref, from.id, u.root, tree{Size: u.bytes, Pulled: time.Now().UTC().Truncate(time.Second), Env: from.env})
}

// unpack applies every layer. It goes on from the downloads of the last pull of that name, and leaves its own if it breaks too.
func (s *Store) unpack(ctx context.Context, name string, from *source, u *unpacker, p *pull) (err error) {
	downloads := s.takePartial(name)
	if downloads == "" {
		if downloads, err = s.scratch(); err != nil {
			return err
		}
	}
	defer func() {
		if err != nil && p.fetched.Load() > 0 && (errors.Is(err, errBroken) || errors.Is(context.Cause(ctx), errBroken)) {
			err = errors.Join(err, s.leavePartial(name, downloads))
		} else {
			err = errors.Join(err, disk.RemoveTree(downloads))
		}
	}()
	p.total.Store(from.size)
	for i, l := range from.layers {
		digest, err := l.unpack(ctx, u, downloads, func(n int) {
			p.fetched.Add(int64(n))
			p.stalled.Reset(s.limits.stall)
		})
		if err != nil {
			return fmt.Errorf("layer %d of %d: %w", i+1, len(from.layers), err)
		}
		if from.id == "" {
			from.id = digest
		}
	}
	return nil
}

// settle opens a tree's top to every user of a workspace, and returns once all of it is on the disk.
func settle(root string) error {
	dir, err := os.Open(root)
	if err != nil {
		return err
	}
	defer dir.Close()
	return errors.Join(dir.Chmod(0o755), os.NewSyscallError("syncfs", unix.Syncfs(int(dir.Fd()))))
}

// commit gives a name to the image with this ID. If the store lacks that, it takes the tree at root, or with none returns ErrAbsent.
func (s *Store) commit(ref Reference, id, root string, t tree) (Image, error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	stored, known := s.index.Load().Trees[id]
	switch {
	case known:
		t = stored
	case root == "":
		return Image{}, ErrAbsent
	default:
		if err := disk.Rename(root, s.root(id)); err != nil {
			return Image{}, err
		}
	}
	if err := s.change(func(x index) { x.Trees[id], x.Names[ref.String()] = t, id }); err != nil {
		if !known {
			err = errors.Join(err, os.Rename(s.root(id), root))
		}
		return Image{}, err
	}
	return s.describe(s.index.Load(), ref.String(), id), nil
}
