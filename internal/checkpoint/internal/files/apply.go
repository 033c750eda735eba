package files

import (
	"context"
	"errors"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/checkpoint/internal/snapshot"
)

// unfinished is the name of a file until it is whole. If a crash leaves it, the next Apply in that directory removes it, and none brings it back.
const unfinished = ".berth-restoring"

// Apply turns a tree from one snapshot into another. Each file changes in one step.
type Apply struct {
	Tree  *Tree
	Store snapshot.Store
	// Skipped is told of a path that stays as it is, because it has just been changed or its user may not write there.
	Skipped func(path string)

	ctx context.Context //nolint:containedctx // for the length of Run
	top snapshot.Entry
}

// Verify reads all that Run would write, and all that it would destroy. It changes nothing.
func (a *Apply) Verify(ctx context.Context, now, to snapshot.Entry) error {
	if now.Content != to.Content {
		for _, e := range []snapshot.Entry{now, to} {
			if e.IsDir() {
				continue
			}
			if err := a.Store.Chunks(ctx, e, func(int64, []byte) error { return nil }); err != nil {
				return err
			}
		}
	} else if !to.IsDir() && !now.Identical(to) { // it may be written anew all the same
		return a.Store.Chunks(ctx, to, func(int64, []byte) error { return nil })
	}
	return a.Store.Pairs(now.Children(), to.Children(), func(_ string, now, to snapshot.Entry) error { return a.Verify(ctx, now, to) })
}

// Run removes first and writes afterwards, so that it needs little more room than the larger of the two trees.
func (a *Apply) Run(ctx context.Context, now, to snapshot.Entry) error {
	a.ctx, a.top = ctx, to
	top := int(a.Tree.Top.Fd())
	if err := a.check("", a.remove(top, "", "", now, to)); err != nil {
		return err
	}
	return a.check("", a.write(top, "", "", now, to, to.Mount != 0))
}

// check reports a path that must be skipped, and returns any other error.
func (a *Apply) check(path string, err error) error {
	switch errno, _ := err.(unix.Errno); { //nolint:errorlint // only a bare errno is about this file, and not about the store's
	case errors.Is(err, errChanged):
	case errno == unix.EACCES, errno == unix.EPERM, errno == unix.EROFS, errno == unix.EBUSY:
	case errno == unix.ENOENT, errno == unix.EEXIST, errno == unix.ENOTEMPTY, errno == unix.EISDIR, errno == unix.ENOTDIR:
	case err != nil:
		return err
	default:
		return context.Cause(a.ctx)
	}
	a.Skipped(path)
	return nil
}

// enter finds a directory that is to be changed.
func (a *Apply) enter(dir int, name, path string, e snapshot.Entry) (*handle, error) {
	h, err := find(dir, name)
	if err != nil {
		return nil, err
	}
	if mount, uncovered := a.Tree.mountOf(h, path); h.kind() != unix.S_IFDIR || uncovered || mount != e.Mount {
		h.close()
		return nil, errChanged
	}
	a.Tree.unlock(h, unix.S_IRWXU)
	return h, nil
}

// stays reports whether a path keeps its place: as a directory, or as anything else.
func stays(now, to snapshot.Entry) bool {
	return now.Exists() && to.Exists() && now.IsDir() == to.IsDir()
}

func (a *Apply) remove(dir int, name, path string, now, to snapshot.Entry) error {
	switch {
	case !now.Exists() || now.Gap != 0:
		return nil
	case !now.IsDir() && stays(now, to):
		return nil
	case !now.IsDir():
		return a.unlink(dir, name, now)
	}
	h, err := a.enter(dir, name, path, now)
	if err != nil {
		return err
	}
	defer h.close()
	err = a.Store.Pairs(now.Content, to.Children(), func(name string, now, to snapshot.Entry) error {
		path := snapshot.Join(path, name)
		return a.check(path, a.remove(h.fd, name, path, now, to))
	})
	if err != nil || to.IsDir() {
		return err
	}
	a.removeLeftovers(h)
	return a.Tree.asUser(func() error { return unix.Unlinkat(dir, name, unix.AT_REMOVEDIR) })
}

// removeLeftovers removes the sockets in a directory that is to go.
func (a *Apply) removeLeftovers(dir *handle) {
	names, _ := dir.names()
	for _, name := range names {
		if left, err := statusOf(dir.fd, name); err == nil && !left.isKept() {
			_ = a.Tree.asUser(func() error { return unix.Unlinkat(dir.fd, name, 0) }) // or else the directory stays, and is reported
		}
	}
}

// unchanged fails if a name leads to something that the snapshot of now does not have, and so must not be destroyed.
func unchanged(dir int, name string, now snapshot.Entry) error {
	found, err := statusOf(dir, name)
	switch {
	case errors.Is(err, unix.ENOENT):
		return nil
	case err == nil && found.isKept() && !found.matches(now):
		return errChanged
	}
	return err
}

func (a *Apply) unlink(dir int, name string, now snapshot.Entry) error {
	if err := unchanged(dir, name, now); err != nil {
		return err
	}
	if err := a.Tree.asUser(func() error { return unix.Unlinkat(dir, name, 0) }); !errors.Is(err, unix.ENOENT) {
		return err
	}
	return nil
}

// write is told whether it is in a directory of the host.
func (a *Apply) write(dir int, name, path string, now, to snapshot.Entry, onHost bool) error {
	if !stays(now, to) {
		now = snapshot.Entry{}
	}
	switch {
	case !to.Exists() || to.Gap != 0 || name == unfinished:
		return nil
	case !to.IsDir():
		if onHost { // where these bits would give rights on the host
			to.Mode &^= unix.S_ISUID | unix.S_ISGID
		}
		return a.writeFile(dir, name, now, to)
	case !now.Exists() && name != "":
		if err := a.Tree.asUser(func() error { return unix.Mkdirat(dir, name, 0o700) }); err != nil && !errors.Is(err, unix.EEXIST) {
			return err
		}
	}
	h, err := a.enter(dir, name, path, to)
	if err != nil {
		return err
	}
	defer h.close()
	err = a.Store.Pairs(now.Children(), to.Content, func(name string, now, to snapshot.Entry) error {
		path := snapshot.Join(path, name)
		return a.check(path, a.write(h.fd, name, path, now, to, onHost || to.Mount != 0))
	})
	if err != nil {
		return err
	}
	if err := a.Tree.setMetadata(h, to); !errors.Is(err, unix.EPERM) || now.Mode != to.Mode { // another's directory keeps its time
		return err
	}
	return nil
}

func (a *Apply) writeFile(dir int, name string, now, to snapshot.Entry) error {
	if err := unchanged(dir, name, now); err != nil {
		return err
	}
	if now.Type() == to.Type() && now.Content == to.Content && now.Size == to.Size && to.SameAs == "" && hasOneName(dir, name) {
		return a.Tree.setMetadataAt(dir, name, to)
	}
	err := a.prepare(dir, to)
	if errors.Is(err, unix.ENOSPC) && now.Exists() { // a checkpoint has the file that is in the way
		err = a.unlink(dir, name, now)
		if err == nil {
			err = a.prepare(dir, to)
		}
	}
	if err == nil {
		err = unchanged(dir, name, now)
	}
	if err == nil {
		err = a.Tree.asUser(func() error { return unix.Renameat(dir, unfinished, dir, name) })
	}
	if err != nil || to.SameAs != "" { // renaming one name of a file over another does nothing
		a.discard(dir)
	}
	return err
}

func hasOneName(dir int, name string) bool {
	found, err := statusOf(dir, name)
	return err == nil && found.Nlink == 1
}

func (a *Apply) discard(dir int) {
	_ = a.Tree.asUser(func() error { return unix.Unlinkat(dir, unfinished, 0) })
}

// prepare makes a file under the unfinished name.
func (a *Apply) prepare(dir int, to snapshot.Entry) (err error) {
	a.discard(dir)
	if to.SameAs != "" {
		first, err := a.Store.Lookup(a.top, to.SameAs)
		if err == nil && first.SameFile(to) && a.Tree.link(to.SameAs, dir, unfinished, to) == nil {
			return nil
		}
	}
	var target []byte
	if to.Type() == unix.S_IFLNK {
		target, err = a.Store.Bytes(a.ctx, to)
		if err != nil {
			return err
		}
	}
	return a.Tree.create(dir, unfinished, to, target, func(fd int) error {
		if err := unix.Ftruncate(fd, to.Size); err != nil {
			return err
		}
		return a.Store.Chunks(a.ctx, to, func(offset int64, data []byte) error { return writeSparse(fd, offset, data) })
	})
}
