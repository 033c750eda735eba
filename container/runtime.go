package container

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/berth-ssh/berth/container/internal/cgroup"
)

// runRoot holds what lasts only as long as the containers do. It is apart from
// the state directory because every ancestor of a container's root must be open
// to all, and because a workspace must be able to start when that disk is full.
const runRoot = "/run/berth"

// rootless reports whether containers have only the daemon's own uid to run as.
func rootless() bool { return os.Geteuid() != 0 }

// Runtime is the containers of one daemon and of its predecessors.
type Runtime struct {
	id string

	mu sync.Mutex
	// live are the containers that have directories. The shared parent directories go with the last one.
	live map[string]bool
}

// NewRuntime returns the runtime that owner names, such as a state directory's
// path. Only one process at a time may use an owner.
func NewRuntime(owner string) (*Runtime, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("starting containers needs root; run berth with sudo")
	}
	if err := cgroup.Check(); err != nil {
		return nil, err
	}
	if self, err := os.Stat("/proc/self/exe"); err == nil && self.Mode()&0o001 == 0 {
		return nil, errors.New("this binary also runs inside containers, under other uids; make it executable for all with chmod a+x")
	}
	sum := sha256.Sum256([]byte(owner))
	r := &Runtime{id: fmt.Sprintf("%x", sum[:6]), live: map[string]bool{}}
	entries, err := os.ReadDir(r.dir(""))
	if err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	for _, entry := range entries {
		r.live[entry.Name()] = true
	}
	return r, nil
}

// Names lists the containers, including those that an earlier daemon left. Pass each of those to Adopt.
func (r *Runtime) Names() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var names []string
	for name := range r.live {
		names = append(names, name)
	}
	return names
}

func (r *Runtime) dir(name string) string { return filepath.Join(runRoot, r.id, name) }

func (r *Runtime) parentTree() cgroup.Tree { return cgroup.Tree("/berth-" + r.id) }

// tree has a prefix because cgroup v1 keeps files such as "tasks" in the same directory.
func (r *Runtime) tree(name string) cgroup.Tree { return r.parentTree() + cgroup.Tree("/ws-"+name) }

// reserve makes a container's directory, first clearing what a failed stop left.
func (r *Runtime) reserve(name string) error {
	if !filepath.IsLocal(name) || filepath.Base(name) != name || name == "." {
		return fmt.Errorf("%q is not a container name", name)
	}
	if _, err := os.Lstat(r.dir(name)); err == nil {
		if err := r.destroy(name); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, dir := range []string{runRoot, r.dir(""), r.dir(name)} {
		if err := os.Mkdir(dir, 0o711); err != nil && !os.IsExist(err) {
			return err
		}
		if err := os.Chmod(dir, 0o711); err != nil {
			return err
		}
	}
	r.live[name] = true
	return nil
}

// destroy kills and removes whatever exists of a container. It relies on the
// name alone, so it also clears up after a daemon that died half-way through a
// start. The container's mounts go with its mount namespace.
func (r *Runtime) destroy(name string) error {
	tree := r.tree(name)
	if err := tree.Kill(); err != nil {
		return err
	}
	if err := tree.Remove(); err != nil {
		return err
	}
	if err := os.RemoveAll(r.dir(name)); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if delete(r.live, name); len(r.live) > 0 {
		return nil
	}
	return errors.Join(r.parentTree().Remove(), os.RemoveAll(r.dir("")))
}
