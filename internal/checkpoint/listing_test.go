package checkpoint_test

import (
	"bytes"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

// listing describes a tree by path, with none of the package's code. The top is ".".
type listing map[string]file

type file struct {
	mode     uint32
	modified unix.Timespec
	size     int64
	sum      uint32
	// first is the first of its names, if it has several.
	first string
	// filled is how many of its bytes lie outside holes.
	filled  int64
	owner   uint32
	inode   uint64
	changed unix.Timespec
}

func (f file) is(kind uint32) bool { return f.mode&unix.S_IFMT == kind }

// work is what counts as a change to a file.
func (f file) work() file {
	if f.is(unix.S_IFDIR) || f.is(unix.S_IFIFO) {
		return file{mode: f.mode}
	}
	return file{mode: f.mode, modified: f.modified, size: f.size, sum: f.sum}
}

// kept is what a restore must bring back.
func (f file) kept() file {
	f.filled, f.inode, f.changed = 0, 0, unix.Timespec{}
	return f
}

// readRights are those that the owner needs to read it.
func (f file) readRights() uint32 {
	if f.is(unix.S_IFDIR) {
		return 0o500
	}
	return 0o400
}

func list(t *testing.T, dir string) listing {
	t.Helper()
	l := listing{}
	l.add(t, dir, ".")
	names := map[uint64][]string{}
	for _, path := range l.paths() {
		names[l[path].inode] = append(names[l[path].inode], path)
	}
	for path, f := range l {
		if len(names[f.inode]) > 1 {
			f.first = names[f.inode][0]
			l[path] = f
		}
	}
	return l
}

func (l listing) add(t *testing.T, top, name string) {
	path := filepath.Join(top, name)
	var stat unix.Stat_t
	must(t, unix.Lstat(path, &stat))
	f := file{mode: stat.Mode, modified: stat.Mtim, owner: stat.Uid, inode: stat.Ino, changed: stat.Ctim}
	if rights := f.readRights(); f.mode&rights != rights {
		f.changed = unix.Timespec{} // an ordinary user cannot look without changing it
		if os.Geteuid() != 0 {
			must(t, unix.Chmod(path, f.mode|rights))
			defer func() { must(t, unix.Chmod(path, f.mode)) }()
		}
	}
	switch {
	case f.is(unix.S_IFDIR):
		entries, err := os.ReadDir(path)
		must(t, err)
		for _, entry := range entries {
			l.add(t, top, filepath.Join(name, entry.Name()))
		}
	case f.is(unix.S_IFLNK):
		target, err := os.Readlink(path)
		must(t, err)
		f.sum = crc32.ChecksumIEEE([]byte(target))
	case f.is(unix.S_IFREG):
		f.size = stat.Size
		f.sum, f.filled = readFile(t, path)
	}
	l[name] = f
}

// readFile returns a sum to which zeros add nothing, be they holes or not.
func readFile(t *testing.T, path string) (sum uint32, filled int64) {
	const blockSize = 4 << 10
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	must(t, err)
	defer unix.Close(fd)
	for end := int64(0); ; {
		start, err := unix.Seek(fd, end, unix.SEEK_DATA)
		if err != nil {
			return sum, filled
		}
		end, err = unix.Seek(fd, start, unix.SEEK_HOLE)
		must(t, err)
		data := make([]byte, end-start)
		_, err = unix.Pread(fd, data, start)
		must(t, err)
		filled += end - start
		for block := range slices.Chunk(data, blockSize) {
			if bytes.Count(block, []byte{0}) < len(block) {
				sum = crc32.Update(sum+uint32(start), crc32.IEEETable, block)
			}
			start += blockSize
		}
	}
}

func (l listing) paths() []string { return slices.Sorted(maps.Keys(l)) }

// differing returns the paths whose files differ in a view.
func (l listing) differing(other listing, view func(file) file) []string {
	both := maps.Clone(l)
	maps.Copy(both, other)
	return slices.DeleteFunc(both.paths(), func(path string) bool { return view(l[path]) == view(other[path]) })
}

func (l listing) compare(t *testing.T, what string, want listing, view func(file) file) {
	t.Helper()
	if paths := l.differing(want, view); len(paths) > 0 {
		t.Fatalf("%s: %d paths differ; %q is\n%+v, want\n%+v", what, len(paths), paths[0], l[paths[0]], want[paths[0]])
	}
}

// wantCopyOf allows more holes than the original has, but no fewer.
func (l listing) wantCopyOf(t *testing.T, what string, want listing) {
	t.Helper()
	l.compare(t, what, want, file.kept)
	for path, f := range l {
		if f.filled > want[path].filled {
			t.Fatalf("%s: %q has %d bytes outside holes, want %d", what, path, f.filled, want[path].filled)
		}
	}
}

func (l listing) wantUntouched(t *testing.T, what string, want listing) {
	t.Helper()
	l.compare(t, what, want, func(f file) file { return f })
}
