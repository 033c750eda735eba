package files

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/checkpoint/internal/object"
	"github.com/berth-ssh/berth/internal/checkpoint/internal/snapshot"
)

const (
	// tick is more than a step of the clock that stamps files. A file that is younger can change again and keep its times.
	tick = 20 * time.Millisecond
	// worthATick is the size of a file that is better waited for than read once more.
	worthATick = 16 << 20
)

// errLinked ends a scan of some paths. A change to a file with several names is one to all of them, which may be anywhere.
var errLinked = errors.New("a file has several names")

// Scan stores a tree as it is now. It reads only the files that have changed since an earlier snapshot.
type Scan struct {
	Tree    *Tree
	Store   snapshot.Store
	Watcher *Watcher
	// Excluded reports whether a path is to be left out.
	Excluded func(path string) bool
	// Whole looks at every name. Reread reads every file too, and stores again whatever of it is damaged.
	Whole, Reread bool
	// Progress is called with the counts so far.
	Progress func(files int, bytes int64)

	// Latest is, after Run, the time of the last change that it found.
	Latest time.Time

	ctx   context.Context //nolint:containedctx // for the length of Run
	files int
	bytes int64
	// first has the first name of each file that has several.
	first map[Inode]firstName
	// mapped has those of them that can be written through memory by a later name.
	mapped map[Inode]bool
	chunk  []byte
}

type firstName struct {
	path  string
	entry snapshot.Entry
}

// spot is where a scan is.
type spot struct {
	folder  *folder
	path    string
	depth   int
	changes Changes
}

// Run returns the top's entry. old is the root of the snapshot since which changes were gathered.
func (s *Scan) Run(ctx context.Context, old object.ID, changes *Changes) (top snapshot.Entry, err error) {
	s.ctx, s.mapped = ctx, map[Inode]bool{}
	at := spot{folder: new(folder), changes: *cmp.Or(changes, new(Changes))}
	if !s.Reread {
		top, err = s.since(old, at)
		if !errors.Is(err, object.ErrDamaged) {
			return top, err
		}
	}
	s.Reread, s.Store.Mending, s.Store.Distrust = true, true, true
	defer func() { s.Store.Distrust = false }()
	return s.since(old, at)
}

func (s *Scan) since(root object.ID, at spot) (snapshot.Entry, error) {
	old, err := s.Store.Root(root)
	if err != nil {
		return old, err
	}
	s.Whole = s.Whole || s.Reread || at.changes.whole || !old.Exists()
	if !s.Whole {
		top, err := s.pass(at, old)
		if !errors.Is(err, errLinked) {
			return top, err
		}
	}
	s.Whole, at.changes.whole = true, true
	top, err := s.pass(at, old)
	if err == nil && len(s.mapped) > 0 { // their earlier names were taken for unchanged
		return s.pass(at, top)
	}
	return top, err
}

func (s *Scan) pass(at spot, old snapshot.Entry) (snapshot.Entry, error) {
	s.files, s.first = 0, map[Inode]firstName{}
	return s.visit(int(s.Tree.Top.Fd()), at, old)
}

func (s *Scan) visit(dir int, at spot, old snapshot.Entry) (snapshot.Entry, error) {
	if s.ctx.Err() != nil {
		return old, context.Cause(s.ctx)
	}
	s.files++
	s.Progress(s.files, s.bytes)
	now, err := statusOf(dir, at.folder.name)
	if err == nil && !s.Reread && !at.changes.written && now.Nlink == 1 && !old.Linked && old.Stamp == now.stamp() && now.matches(old) && !s.Excluded(at.path) {
		return old, nil
	}

	e, err := s.look(dir, at, old)
	switch errno, _ := err.(unix.Errno); { //nolint:errorlint // only a bare errno is about this file, and not about the store's
	case errno == unix.ENOENT:
		e = snapshot.Entry{}
	case errno == unix.EACCES, errno == unix.EWOULDBLOCK:
		e = gap(snapshot.Unreadable)
	case err != nil:
		return old, err
	}
	// Of a directory that has stayed, only the changed names count, and those have been visited.
	stayed := old.IsDir() && e.IsDir() && old.Stamp == e.Stamp
	if !s.Whole && old.Linked && !stayed {
		return old, errLinked
	}
	return e, nil
}

func gap(why snapshot.Gap) snapshot.Entry {
	return snapshot.Entry{Mode: unix.S_IFDIR, Gap: why, Gaps: true}
}

func (s *Scan) look(dir int, at spot, old snapshot.Entry) (e snapshot.Entry, err error) {
	h, err := find(dir, at.folder.name)
	if err != nil {
		return e, err
	}
	defer h.close()
	mount, uncovered := s.Tree.mountOf(h, at.path)
	switch {
	case !h.isKept():
		return e, nil
	case uncovered:
		return gap(snapshot.Mounted), nil
	case s.Excluded(at.path):
		return gap(snapshot.Excluded), nil
	case at.depth > maxDepth || len(at.path) > maxPath:
		return gap(snapshot.Unreadable), nil
	case h.kind() == unix.S_IFDIR:
		e, err = s.directory(h, at, old)
		e.Mount = mount
	default:
		e, err = s.file(h, at, old)
	}
	if changed := h.changed(); (!e.SameFile(old) || e.Modified != old.Modified) && changed.After(s.Latest) {
		s.Latest = changed
	}
	return e, err
}

func (s *status) changed() time.Time { return time.Unix(s.Ctime.Sec, int64(s.Ctime.Nsec)) }

// stamp leaves out the device, whose number can differ after a restart.
func (s *status) stamp() uint64 {
	const spread = 0x9e3779b97f4a7c15
	return (s.Ino*spread ^ uint64(s.changed().UnixNano())) | 1
}

func (s *Scan) directory(h *handle, at spot, old snapshot.Entry) (e snapshot.Entry, err error) {
	if err := s.Tree.allowReading(h); err != nil {
		return e, err
	}
	e = h.entry()
	e.Stamp = h.Ino
	edit := snapshot.Edit{All: at.changes.whole || !old.IsDir() || old.Stamp != e.Stamp}
	if edit.All {
		s.Watcher.watch(h, at.folder) // first, so that nothing falls between the listing and the events
		edit.Names, err = h.names()
		if err != nil {
			return e, err
		}
	} else {
		edit.Names, e.Linked, e.Gaps = slices.Collect(maps.Keys(at.changes.below)), old.Linked, old.Gaps
	}
	edit.Change = func(name string, old snapshot.Entry) (snapshot.Entry, error) {
		below := spot{&folder{at.folder, name}, snapshot.Join(at.path, name), at.depth + 1, Changes{}}
		if changes := at.changes.below[name]; changes != nil {
			below.changes = *changes
		}
		below.changes.whole = below.changes.whole || edit.All
		child, err := s.visit(h.fd, below, old)
		e.Linked, e.Gaps = e.Linked || child.Linked, e.Gaps || child.Gaps
		return child, err
	}
	e.Content, err = s.Store.Update(old.Children(), edit)
	return e, err
}

// file is for anything but a directory.
func (s *Scan) file(h *handle, at spot, old snapshot.Entry) (e snapshot.Entry, err error) {
	e = h.entry()
	e.Stamp, e.Linked = h.stamp(), h.Nlink > 1
	if e.Linked && !s.Whole {
		return e, errLinked
	}
	if first, known := s.first[h.inode()]; known {
		if at.changes.mapped {
			s.mapped[h.inode()] = true
		}
		first.entry.SameAs = first.path
		return first.entry, nil
	}
	mapped := at.changes.mapped || s.mapped[h.inode()]
	if !s.Reread && !at.changes.written && !mapped && old.Stamp == e.Stamp && h.matches(old) {
		e.Content = old.Content
	} else {
		err = s.read(h, &e)
	}
	if mapped {
		e.Stamp = 0
	}
	if e.Linked && err == nil {
		s.first[h.inode()] = firstName{at.path, e}
	}
	return e, err
}

// read gives an entry its content.
func (s *Scan) read(h *handle, e *snapshot.Entry) error {
	if time.Since(h.changed()) < tick && e.Size >= worthATick {
		time.Sleep(tick)
	}
	if time.Since(h.changed()) < tick {
		e.Stamp = 0
	}
	var err error
	switch h.kind() {
	case unix.S_IFLNK:
		target, readErr := h.target()
		if readErr != nil {
			return readErr
		}
		e.Size = int64(len(target))
		e.Content, err = s.Store.PutBytes(target)
	case unix.S_IFREG:
		fd, openErr := s.Tree.openFile(h)
		if openErr != nil {
			return openErr
		}
		defer unix.Close(fd)
		e.Content, err = s.Store.PutFile(source{s, fd}, e.Size)
	}
	return err
}

func (t *Tree) openFile(h *handle) (int, error) {
	if err := t.allowReading(h); err != nil {
		return -1, err
	}
	return h.open()
}

// source is a snapshot.Source.
type source struct {
	scan *Scan
	fd   int
}

func (f source) Chunk(offset int64) ([]byte, error) {
	s := f.scan
	if s.chunk == nil {
		s.chunk = make([]byte, snapshot.ChunkSize)
	}
	n := 0
	for n < len(s.chunk) {
		more, err := unix.Pread(f.fd, s.chunk[n:], offset+int64(n))
		if err != nil {
			return nil, err
		}
		if more == 0 {
			break
		}
		n += more
	}
	s.bytes += int64(n)
	s.Progress(s.files, s.bytes)
	return s.chunk[:n], context.Cause(s.ctx)
}

func (f source) HasData(offset, length int64) bool {
	next, err := unix.Seek(f.fd, offset, unix.SEEK_DATA)
	return !errors.Is(err, unix.ENXIO) && (err != nil || next-offset < length)
}
