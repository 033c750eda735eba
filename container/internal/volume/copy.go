package volume

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/disk"
)

// Copy copies a tree that nothing is changing into or out of the volume, and returns once that is on the disk.
// It keeps what `cp -a` keeps and follows no link. Unlike cp, it takes any depth. If it fails, a part of the copy stays.
func (v *Volume) Copy(ctx context.Context, from, to string) error {
	err := copyTree(ctx, from, to)
	if errors.Is(err, unix.ENOSPC) {
		return ErrTooSmall
	}
	if err != nil {
		return fmt.Errorf("copy the files: %w", err)
	}
	dir, err := os.Open(to)
	if err != nil {
		return err
	}
	defer dir.Close()
	return unix.Syncfs(int(dir.Fd()))
}

// copier walks two trees in step. It holds one directory of each, and returns by "..",
// so depth costs it neither descriptors nor a long path.
type copier struct {
	from, to *os.File
	// levels are the directories that it has entered, the deepest last.
	levels []level
	// links is a directory with one more name for each copied file that has several. The first name may be too deep to say.
	links string
}

type level struct {
	name string
	stat unix.Stat_t
	// left are the entries that are still to be copied.
	left []string
}

func copyTree(ctx context.Context, from, to string) (err error) {
	c := copier{links: to + ".links"}
	if err := errors.Join(disk.RemoveTree(c.links), os.Mkdir(c.links, 0o700)); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, disk.RemoveTree(c.links)) }()
	defer c.close()
	if err := c.enter(entry{unix.AT_FDCWD, from}, entry{unix.AT_FDCWD, to}); err != nil {
		return err
	}
	for ctx.Err() == nil {
		here := &c.levels[len(c.levels)-1]
		switch {
		case len(here.left) > 0:
			name := here.left[0]
			here.left = here.left[1:]
			err = c.copy(ctx, name)
		case len(c.levels) > 1:
			err = c.leave()
		default:
			return copyMetadata(entry{int(c.from.Fd()), "."}, entry{int(c.to.Fd()), "."}, &here.stat)
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (c *copier) close() {
	c.from.Close()
	c.to.Close()
}

// entries returns what has this name in each of the two present directories.
func (c *copier) entries(name string) (from, to entry) {
	return entry{int(c.from.Fd()), name}, entry{int(c.to.Fd()), name}
}

// move makes these the present directories, and describes the first.
func (c *copier) move(from, to entry) (stat unix.Stat_t, err error) {
	source, sourceErr := from.open(unix.O_RDONLY | unix.O_DIRECTORY)
	target, targetErr := to.open(unix.O_RDONLY | unix.O_DIRECTORY)
	c.close()
	c.from, c.to = source, target
	if err := errors.Join(sourceErr, targetErr); err != nil {
		return stat, err
	}
	err = unix.Fstat(int(source.Fd()), &stat)
	return stat, err
}

// enter begins the copy of a directory.
func (c *copier) enter(from, to entry) error {
	if err := unix.Mkdirat(to.dir, to.name, 0o700); err != nil {
		return err
	}
	stat, err := c.move(from, to)
	if err != nil {
		return err
	}
	names, err := c.from.Readdirnames(0)
	c.levels = append(c.levels, level{from.name, stat, names})
	return err
}

// leave ends the copy of a directory. Its metadata come last, since filling it changes its time.
func (c *copier) leave() error {
	done, parent := c.levels[len(c.levels)-1], c.levels[len(c.levels)-2]
	c.levels = c.levels[:len(c.levels)-1]
	reached, err := c.move(c.entries(".."))
	if err != nil {
		return err
	}
	if reached.Dev != parent.stat.Dev || reached.Ino != parent.stat.Ino {
		return errors.New("a directory was moved meanwhile") // going on could lead out of the tree
	}
	from, to := c.entries(done.name)
	return copyMetadata(from, to, &done.stat)
}

// copy copies an entry of the present directory, or enters it.
func (c *copier) copy(ctx context.Context, name string) error {
	from, to := c.entries(name)
	var stat unix.Stat_t
	if err := unix.Fstatat(from.dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	switch {
	case stat.Mode&unix.S_IFMT == unix.S_IFDIR:
		return c.enter(from, to)
	case stat.Nlink > 1:
		return c.link(ctx, from, to, &stat)
	}
	return copyFile(ctx, from, to, &stat)
}

// link copies a file that has several names when it meets the first, and makes each name a link to that copy.
func (c *copier) link(ctx context.Context, from, to entry, stat *unix.Stat_t) error {
	shared := entry{unix.AT_FDCWD, filepath.Join(c.links, fmt.Sprint(stat.Dev, "-", stat.Ino))}
	if err := copyFile(ctx, from, shared, stat); err != nil && !errors.Is(err, unix.EEXIST) {
		return err
	}
	err := unix.Linkat(shared.dir, shared.name, to.dir, to.name, 0)
	if errors.Is(err, unix.EMLINK) { // the file system allows no name to spare
		return unix.Renameat(shared.dir, shared.name, to.dir, to.name)
	}
	return err
}
