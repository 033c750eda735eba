package checkpoint_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// changer makes random changes to a tree.
type changer struct {
	*workspace
	random *rand.Rand
	source *rand.ChaCha8
	// files is the tree as it was before the present changes.
	files listing
	// mapping is a file that stays in memory over several looks, or nil.
	mapping     []byte
	mappedInode uint64
}

func newChanger(w *workspace, seed uint64) *changer {
	c := &changer{workspace: w, source: rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)})}
	c.random = rand.New(c.source)
	w.tree.Mapped = c.mapped
	w.t.Cleanup(c.unmap)
	return c
}

func pick[T any](c *changer, from ...T) T { return from[c.random.IntN(len(from))] }

func (c *changer) bytes(size int) []byte {
	data := make([]byte, size)
	_, _ = c.source.Read(data)
	return data
}

// existing returns a path of one of these kinds, or with none of any kind. It is never the top.
func (c *changer) existing(kinds ...uint32) string {
	paths := slices.DeleteFunc(c.files.paths(), func(path string) bool {
		crowded := strings.Contains(path, "many") && !strings.HasSuffix(path, "00")
		return path == "." || crowded || len(kinds) > 0 && !slices.ContainsFunc(kinds, c.files[path].is)
	})
	if len(paths) == 0 {
		return c.fresh()
	}
	return c.path(pick(c, paths...))
}

// fresh returns a path that may be free.
func (c *changer) fresh() string {
	dirs := slices.DeleteFunc(c.files.paths(), func(path string) bool { return !c.files[path].is(unix.S_IFDIR) })
	name := pick(c, "a", "b", "c", "d", "e", "f", ".git", "with space", "new\nline", "\xff\xfe", "é", strings.Repeat("x", 30))
	return c.path(filepath.Join(pick(c, dirs...), name))
}

// change makes count changes of any kind.
func (c *changer) change(count int) {
	c.files = c.list()
	c.apply(count, append(c.changesOfNamesAndContents(), c.writeThroughMemory, c.writeThroughMemory,
		func() error { return unix.Chmod(c.regular(), pick[uint32](c, 0o600, 0o755, 0o444, 0o4755, 0o200, 0)) },
		func() error {
			return unix.Chmod(c.existing(unix.S_IFDIR), pick[uint32](c, 0o700, 0o755, 0o1777, 0o2775, 0o555, 0o300, 0))
		},
	))
}

// apply makes count changes, of which some fail, as a program's do.
func (c *changer) apply(count int, changes []func() error) {
	c.asOwner(func() {
		for range count {
			_ = pick(c, changes...)()
		}
	})
}

func (c *changer) regular() string { return c.existing(unix.S_IFREG) }

func (c *changer) changesOfNamesAndContents() []func() error {
	return []func() error{
		func() error { return c.writeAt(c.fresh(), unix.O_CREAT|unix.O_TRUNC, 0, c.random.IntN(300)) },
		func() error { return c.writeAt(c.fresh(), unix.O_CREAT, 0, c.random.IntN(5000)) },
		func() error { return c.writeAt(c.fresh(), unix.O_CREAT, 0, pick(c, 1, 256<<10, 256<<10+1, 600<<10)) },
		func() error { return c.writeAt(c.fresh(), unix.O_CREAT, pick[int64](c, 70<<10, 1<<20, 8<<20+5), 100) },
		func() error { return c.writeAt(c.regular(), unix.O_APPEND, 0, 20) },
		func() error { return c.writeAt(c.regular(), 0, 0, 1) },
		func() error { return unix.Truncate(c.regular(), pick[int64](c, 0, 3, 300<<10)) },
		func() error { return c.touch(c.existing()) },
		func() error { return os.Symlink(pick(c, "a", "no/where", "\xfd"), c.fresh()) },
		func() error { return os.Link(c.existing(unix.S_IFREG, unix.S_IFLNK, unix.S_IFIFO), c.fresh()) },
		func() error { return os.Mkdir(c.fresh(), 0o755) },
		func() error { return os.Mkdir(c.fresh(), 0o750) },
		func() error { return unix.Mkfifo(c.fresh(), 0o640) },
		func() error { return unix.Rename(c.existing(), c.fresh()) },
		func() error { return unix.Rename(c.existing(unix.S_IFDIR), c.fresh()) },
		func() error {
			return unix.Renameat2(unix.AT_FDCWD, c.existing(), unix.AT_FDCWD, c.existing(), unix.RENAME_EXCHANGE)
		},
		func() error { return removeAll(c.existing()) },
		c.replace, c.fillDirectory, c.writeThroughPassingLink,
	}
}

func (c *changer) writeAt(path string, flags int, offset int64, size int) error {
	data := c.bytes(size)
	fd, err := unix.Open(path, flags|unix.O_WRONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0o644)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	_, err = unix.Pwrite(fd, data, offset)
	return err
}

func (c *changer) touch(path string) error {
	at := unix.Timespec{Sec: pick[int64](c, -86400, 0, 1e9, 1e10), Nsec: c.random.Int64N(1e9)}
	return unix.UtimesNanoAt(unix.AT_FDCWD, path, []unix.Timespec{at, at}, unix.AT_SYMLINK_NOFOLLOW)
}

// replace puts a file, a link or a directory in the place of anything.
func (c *changer) replace() error {
	path, kind := c.existing(), c.random.IntN(3)
	if err := removeAll(path); err != nil {
		return err
	}
	switch kind {
	case 0:
		return os.Symlink("b", path)
	case 1:
		return c.writeAt(path, unix.O_CREAT, 0, 10)
	}
	return errors.Join(os.Mkdir(path, 0o755), c.writeAt(filepath.Join(path, "a"), unix.O_CREAT, 0, 10))
}

func (c *changer) fillDirectory() (err error) {
	dir, count := filepath.Dir(c.fresh()), pick(c, 20, 25, 30, 30, 30, 30, 300)
	for i := 0; i < count && err == nil && len(c.files) < 100; i++ {
		err = c.writeAt(filepath.Join(dir, fmt.Sprintf("many%03d", i)), unix.O_CREAT, 0, i%3)
	}
	return err
}

func (c *changer) writeThroughPassingLink() error {
	link := c.path("passing")
	return errors.Join(os.Link(c.existing(unix.S_IFREG), link), c.writeAt(link, 0, 0, 5), os.Remove(link))
}

// writeThroughMemory mostly writes to a page that is dirty already, which changes none of the file's times.
func (c *changer) writeThroughMemory() error {
	if c.random.IntN(5) == 0 {
		c.scribble()
		c.unmap()
		return nil
	}
	if c.mapping == nil {
		fd, err := unix.Open(c.existing(unix.S_IFREG), unix.O_RDWR|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		var stat unix.Stat_t
		must(c.t, unix.Fstat(fd, &stat))
		c.mapping, _ = unix.Mmap(fd, 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		c.mappedInode = stat.Ino
	}
	c.scribble()
	return nil
}

// scribble has the kernel write to the mapping, which fails without a signal if the file has been cut short.
func (c *changer) scribble() {
	var pipe [2]int
	must(c.t, unix.Pipe2(pipe[:], unix.O_CLOEXEC))
	defer unix.Close(pipe[0])
	defer unix.Close(pipe[1])
	_, _ = unix.Write(pipe[1], c.bytes(1))
	_, _ = unix.Read(pipe[0], c.mapping)
}

func (c *changer) unmap() {
	if c.mapping != nil {
		must(c.t, unix.Munmap(c.mapping))
		c.mapping = nil
	}
}

// mapped gives one name of the file, as /proc does.
func (c *changer) mapped() []string {
	if c.mapping != nil {
		for _, path := range c.files.paths() {
			if c.files[path].inode == c.mappedInode {
				return []string{path}
			}
		}
	}
	return nil
}

// removeAll looks first, since os.RemoveAll would wait for ever if the directory above has become a FIFO.
func removeAll(path string) error {
	if _, err := os.Lstat(path); err != nil {
		return err
	}
	return os.RemoveAll(path)
}
