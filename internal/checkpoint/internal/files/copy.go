package files

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/checkpoint/internal/snapshot"
)

const (
	// maxCopiers bounds the directories that are copied side by side.
	maxCopiers = 8
	// copyStep is how much is copied between two looks at the context.
	copyStep = 8 << 20
)

// copier copies one tree into another.
type copier struct {
	from, to *Tree
	// helpers has a token for each goroutine that may be started.
	helpers chan struct{}

	mu sync.Mutex
	// copies has the first copy of each file that has several names.
	copies map[Inode]*firstCopy
}

type firstCopy struct {
	path string
	// entry has the file's own mode, which its other names may not show while it is being read.
	entry snapshot.Entry
	made  chan struct{}
}

// CopyTo fills an empty tree with this one's files. It leaves out mounts, and what the user cannot read.
// Where the file system can share blocks between files, it does.
func (t *Tree) CopyTo(ctx context.Context, to *Tree) error {
	c := &copier{from: t, to: to, helpers: make(chan struct{}, min(2*runtime.NumCPU(), maxCopiers)-1), copies: map[Inode]*firstCopy{}}
	top, err := find(int(t.Top.Fd()), "")
	if err != nil {
		return err
	}
	defer top.close()
	return c.directory(ctx, top, int(to.Top.Fd()), "", "", 0)
}

func (c *copier) copy(ctx context.Context, source *handle, dir int, name, path string, depth int) error {
	defer source.close()
	switch {
	case depth > maxDepth || len(path) > maxPath:
		return errors.New("the directories are nested too deeply")
	case source.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0, !source.isKept():
		return nil
	case source.kind() != unix.S_IFDIR:
		return c.file(ctx, source, dir, name, path)
	case c.from.allowReading(source) != nil:
		return nil
	}
	if err := c.to.asUser(func() error { return unix.Mkdirat(dir, name, 0o700) }); err != nil {
		return err
	}
	return c.directory(ctx, source, dir, name, path, depth)
}

func (c *copier) directory(ctx context.Context, source *handle, dir int, name, path string, depth int) error {
	target, err := find(dir, name)
	if err != nil {
		return err
	}
	defer target.close()
	names, err := source.names()
	if errors.Is(err, unix.EACCES) {
		err = nil
	}
	var others errgroup.Group
	for i := 0; i < len(names) && err == nil && ctx.Err() == nil; i++ {
		child, findErr := find(source.fd, names[i])
		if findErr != nil {
			if !errors.Is(findErr, unix.ENOENT) {
				err = findErr
			}
			continue
		}
		work := func() error { return c.copy(ctx, child, target.fd, names[i], snapshot.Join(path, names[i]), depth+1) }
		if child.kind() == unix.S_IFDIR && c.takeHelper() {
			others.Go(func() error {
				defer func() { <-c.helpers }()
				return work()
			})
		} else {
			err = work()
		}
	}
	if err := errors.Join(err, others.Wait(), context.Cause(ctx)); err != nil {
		return err
	}
	return c.to.setMetadata(target, source.entry())
}

func (c *copier) takeHelper() bool {
	select {
	case c.helpers <- struct{}{}:
		return true
	default:
		return false
	}
}

func (c *copier) file(ctx context.Context, source *handle, dir int, name, path string) (err error) {
	e := source.entry()
	if source.Nlink > 1 {
		first, isFirst := c.firstCopy(source, path)
		if isFirst {
			defer close(first.made)
		} else if c.linkTo(first, dir, name) {
			return nil
		}
	}
	if source.kind() == unix.S_IFREG && c.from.allowReading(source) != nil {
		return nil
	}
	var target []byte
	if source.kind() == unix.S_IFLNK {
		target, err = source.target()
		if err != nil {
			return err
		}
	}
	return c.to.create(dir, name, e, target, func(to int) error {
		from, err := source.open()
		if err != nil {
			return err
		}
		defer unix.Close(from)
		return copyBytes(ctx, from, to, source)
	})
}

func (c *copier) linkTo(first *firstCopy, dir int, name string) bool {
	<-first.made
	return c.to.link(first.path, dir, name, first.entry) == nil
}

func (c *copier) firstCopy(source *handle, path string) (first *firstCopy, isFirst bool) {
	inode := source.inode()
	c.mu.Lock()
	defer c.mu.Unlock()
	if first := c.copies[inode]; first != nil {
		return first, false
	}
	c.copies[inode] = &firstCopy{path, source.entry(), make(chan struct{})}
	return c.copies[inode], true
}

// copyBytes leaves holes where the original has them.
func copyBytes(ctx context.Context, from, to int, source *handle) (err error) {
	const sectorSize = 512
	size := int64(source.Size)
	if int64(source.Blocks)*sectorSize >= size {
		return copyRange(ctx, from, to, 0, size)
	}
	for start, end := int64(0), int64(0); err == nil; {
		start, err = unix.Seek(from, end, unix.SEEK_DATA)
		if err == nil {
			end, err = unix.Seek(from, start, unix.SEEK_HOLE)
		}
		if err == nil {
			err = copyRange(ctx, from, to, start, end)
		}
	}
	if !errors.Is(err, unix.ENXIO) {
		return err
	}
	return unix.Ftruncate(to, size)
}

func copyRange(ctx context.Context, from, to int, start, end int64) error {
	for start < end && ctx.Err() == nil {
		length := int(min(end-start, copyStep))
		n, err := unix.CopyFileRange(from, new(start), to, new(start), length, 0)
		if errors.Is(err, unix.EXDEV) { // as out of a disk cap
			_, err = unix.Seek(to, start, unix.SEEK_SET)
			if err == nil {
				n, err = unix.Sendfile(to, from, new(start), length)
			}
		}
		if err != nil || n == 0 {
			return err
		}
		start += int64(n)
	}
	return context.Cause(ctx)
}
