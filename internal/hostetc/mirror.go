package hostetc

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// followInterval keeps the look at every file, which takes about a millisecond, from showing on an idle host.
const followInterval = 10 * time.Second

// staging is the name under which an entry is made, before it takes its place in one step.
const staging = "/.berth-new"

// Mirror is a directory that containers have as their /etc. It is changed in place, so that a
// program which is installed on the host finds its settings in a workspace that runs already.
type Mirror struct {
	Dir string

	host  *Host
	named []string
	// complete adds berth's own files. It calls has to ask whether the host has a file.
	complete func(tree Tree, has func(path string) bool)
	// turn is held during an update.
	turn chan struct{}
	pace *rate.Limiter
	// current is nil until Dir is whole.
	current atomic.Pointer[view]
}

// view is what the directory was made from.
type view struct{ seen, signs stamps }

// Mirror returns one that has not been filled yet. Whatever dir holds is put right, or used again.
func (h *Host) Mirror(dir string, named []string, complete func(tree Tree, has func(path string) bool)) *Mirror {
	return &Mirror{Dir: dir, host: h, named: named, complete: complete, turn: make(chan struct{}, 1), pace: rate.NewLimiter(rate.Every(followInterval), 1)}
}

// Update makes the directory agree with the host. It looks at every file that it has taken.
func (m *Mirror) Update() error {
	return m.updateUnless(func(v *view) bool { return v.signs.hold() && v.seen.hold() && !m.host.records.Load().isDue() })
}

// Follow is for any number of callers to call often. It is Update at most once in followInterval, and otherwise Refresh.
func (m *Mirror) Follow() error {
	if m.pace.Allow() {
		return m.Update()
	}
	return m.Refresh()
}

// Refresh is Update at a hundredth of the cost. It notices installations and changes of the named paths, but not every edit.
func (m *Mirror) Refresh() error {
	return m.updateUnless(func(v *view) bool { return v.signs.hold() })
}

func (m *Mirror) updateUnless(holds func(*view) bool) error {
	if v := m.current.Load(); v != nil && holds(v) {
		return nil
	}
	m.turn <- struct{}{}
	defer func() { <-m.turn }()
	if v := m.current.Load(); v != nil && holds(v) {
		return nil
	}
	m.current.Store(nil)
	s, _ := m.host.Survey(m.named) // a workspace starts with what could be told, and doctor names the rest
	m.complete(s.Tree, func(path string) bool { return s.signs.add(m.host.path(path)) != 0 })
	err := m.write(s.Tree)
	if err == nil {
		s.seen.add(m.Dir) // someone may remove it
		m.current.Store(&view{s.seen, s.signs})
	}
	return err
}

// write removes first, so that nothing stays that must go, even if the disk is full.
func (m *Mirror) write(tree Tree) error {
	if err := errors.Join(os.MkdirAll(m.Dir, 0o700), os.Chmod(m.Dir, 0o755)); err != nil {
		return err
	}
	missing := maps.Clone(tree)
	err := filepath.WalkDir(m.Dir, func(path string, e fs.DirEntry, err error) error {
		name := "/etc" + strings.TrimPrefix(path, m.Dir)
		switch want, wanted := tree[name]; {
		case err != nil || path == m.Dir:
			return err
		case wanted && want.Mode.Type() == e.Type():
			if isAt(path, want) {
				delete(missing, name)
			}
			return nil
		case e.IsDir():
			return skipAfter(os.RemoveAll(path))
		}
		return os.Remove(path)
	})
	for _, name := range slices.Sorted(maps.Keys(missing)) { // each directory before its content
		if err == nil {
			err = m.put(m.Dir+strings.TrimPrefix(name, "/etc"), missing[name])
		}
	}
	return err
}

func skipAfter(err error) error {
	if err != nil {
		return err
	}
	return fs.SkipDir
}

// isAt takes a path that has the entry's type.
func isAt(path string, entry Entry) bool {
	if entry.Mode.Type() == fs.ModeSymlink {
		target, _ := os.Readlink(path)
		return target == entry.Data
	}
	if info, err := os.Lstat(path); err != nil || info.Mode() != entry.Mode {
		return false
	}
	data, _ := readText(path) // "" for a directory
	return data == entry.Data
}

// put sets each mode itself, whatever the daemon's umask.
func (m *Mirror) put(path string, entry Entry) (err error) {
	staged := m.Dir + staging
	switch entry.Mode.Type() {
	case fs.ModeDir:
		return errors.Join(os.MkdirAll(path, 0o700), os.Chmod(path, entry.Mode.Perm()))
	case fs.ModeSymlink:
		if os.Symlink(entry.Data, path) == nil {
			return nil
		}
		err = os.Symlink(entry.Data, staged)
	default:
		err = errors.Join(os.WriteFile(staged, []byte(entry.Data), 0o600), os.Chmod(staged, entry.Mode))
	}
	if err != nil {
		return err
	}
	return os.Rename(staged, path)
}
