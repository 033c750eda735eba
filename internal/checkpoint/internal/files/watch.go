package files

import (
	"encoding/binary"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	watched = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVED_FROM | unix.IN_MOVED_TO | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE
	// maxNoted is how many changed names are remembered. Beyond it, looking at everything is about as quick.
	maxNoted = 64 << 10
	// readPause lets events gather, so that a build does not wake the daemon for each.
	readPause = 20 * time.Millisecond
	// hostShare leaves most of the host's inotify instances and watches to its other programs.
	hostShare = 2
)

// budget is what all Watchers together may take of one of the host's limits.
type budget struct {
	limit func() int64
	used  atomic.Int64
}

var instances, watches = newBudget("instances"), newBudget("watches")

func newBudget(name string) *budget {
	return &budget{limit: sync.OnceValue(func() int64 {
		text, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_" + name)
		limit, _ := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
		return limit / hostShare
	})}
}

func (b *budget) take() bool {
	if b.used.Add(1) > b.limit() {
		b.used.Add(-1)
		return false
	}
	return true
}

// Changes are the paths that may have changed, as a tree of names. A nil *Changes has none.
type Changes struct {
	below map[string]*Changes
	// whole asks for a look at everything below.
	whole bool
	// written says that the content must be read, whatever its times say. It may still be mapped.
	written, mapped bool
	// made is set for a name that is new.
	made bool
}

func (c *Changes) at(name string) (child *Changes, isNew bool) {
	if child := c.below[name]; child != nil {
		return child, false
	}
	if c.below == nil {
		c.below = map[string]*Changes{}
	}
	c.below[name] = new(Changes)
	return c.below[name], true
}

// folder is a directory that is watched. The top has no parent.
type folder struct {
	parent *folder
	name   string
}

// Watcher learns from inotify what changes in a tree. A nil *Watcher learns nothing, so every scan looks at everything.
type Watcher struct {
	file    *os.File
	reading sync.WaitGroup

	mu sync.Mutex
	// fd is file's, or -1 once it has given up.
	fd      int
	folders map[int32]*folder
	changes *Changes // nil if there are none
	noted   int
}

// NewWatcher returns nil if the host has no instance to spare. A scan gives it the directories to watch.
func NewWatcher() *Watcher {
	if !instances.take() {
		return nil
	}
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		instances.used.Add(-1)
		return nil
	}
	w := &Watcher{file: os.NewFile(uintptr(fd), "inotify"), fd: fd, folders: map[int32]*folder{}}
	raw, _ := w.file.SyscallConn() // the file is open
	w.reading.Go(func() {
		for raw.Read(func(uintptr) bool { return w.read() }) == nil {
			time.Sleep(readPause)
		}
	})
	return w
}

// Close is safe twice.
func (w *Watcher) Close() {
	if w != nil && w.giveUp() {
		w.file.Close()
		w.reading.Wait()
	}
}

func (w *Watcher) giveUp() (first bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fd < 0 {
		return false
	}
	instances.used.Add(-1)
	watches.used.Add(-int64(len(w.folders)))
	w.fd, w.folders, w.changes = -1, nil, nil
	return true
}

// watch begins to watch a directory, or notes its new place. A tree that cannot be watched in full is not watched at all.
func (w *Watcher) watch(dir *handle, f *folder) {
	if w != nil && !w.add(dir, f) {
		w.Close()
	}
}

func (w *Watcher) add(dir *handle, f *folder) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	id, err := unix.InotifyAddWatch(w.fd, dir.path(), watched)
	if err != nil || w.folders[int32(id)] == nil && !watches.take() {
		return false
	}
	w.folders[int32(id)] = f
	return true
}

// take returns what has changed since the last call.
func (w *Watcher) take() *Changes {
	if w == nil {
		return &Changes{whole: true}
	}
	w.read()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fd < 0 {
		return &Changes{whole: true}
	}
	changes := w.changes
	w.changes, w.noted = nil, 0
	return changes
}

// read takes in the events that wait, and reports whether there were any. It takes no more than the kernel's queue holds by default.
func (w *Watcher) read() (some bool) {
	const rounds = 1024
	w.mu.Lock()
	defer w.mu.Unlock()
	var buffer [4 << 10]byte
	for range rounds {
		n, err := unix.Read(w.fd, buffer[:])
		if err != nil {
			return some
		}
		some = true
		for events := buffer[:n]; len(events) > 0; {
			end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
			name := unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end])
			w.note(int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:]), name)
			events = events[end:]
		}
	}
	w.changesOf(nil).whole = true
	return true
}

// note and changesOf are called with w.mu held.
func (w *Watcher) note(id int32, mask uint32, name string) {
	f := w.folders[id]
	switch {
	case mask&unix.IN_IGNORED != 0 && f != nil:
		delete(w.folders, id)
		watches.used.Add(-1)
		return
	case f == nil || w.noted >= maxNoted: // as when the queue has overflowed
		w.changesOf(nil).whole = true
		return
	case name != "":
		f = &folder{f, name}
	}
	c := w.changesOf(f)
	switch {
	case mask&(unix.IN_DELETE|unix.IN_MOVED_TO) != 0 && c.made && (c.written || c.whole):
		// It came, was written and went. It may have been, or have held, a second name of any file, of which inotify says nothing.
		w.changes.whole = true
	case mask&unix.IN_ISDIR != 0:
		arrived := mask&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0
		c.whole, c.made = c.whole || arrived, c.made || arrived
	case mask&unix.IN_MOVED_FROM != 0:
		c.made = false
	case mask&unix.IN_DELETE == 0:
		isLock := strings.HasSuffix(name, ".lock") // which is no second name; even `git status` makes one
		c.made = c.made || mask&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0 && !isLock
		c.written = c.written || mask&unix.IN_CREATE == 0
	}
}

func (w *Watcher) changesOf(f *folder) *Changes {
	if f == nil || f.parent == nil {
		if w.changes == nil {
			w.changes = new(Changes)
		}
		return w.changes
	}
	c, isNew := w.changesOf(f.parent).at(f.name)
	if isNew {
		w.noted++
	}
	return c
}

// Changes returns what may have changed since the last call, or nil if nothing has.
func (t *Tree) Changes(w *Watcher) *Changes {
	changes := w.take()
	if t.Mapped == nil {
		return changes
	}
	// A write through memory raises no event, and a second one to the same page leaves the file's times alone too.
	for _, path := range t.Mapped() {
		if changes == nil {
			changes = new(Changes)
		}
		c := changes
		for name := range strings.SplitSeq(path, "/") {
			c, _ = c.at(name)
		}
		c.written, c.mapped = true, true
	}
	return changes
}
