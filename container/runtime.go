package container

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/berth-ssh/berth/container/internal/cgroup"
	"github.com/berth-ssh/berth/container/internal/volume"
	"github.com/berth-ssh/berth/internal/hostetc"
)

// runRoot holds what lasts only as long as the containers do. It is apart from
// the state directory because every ancestor of a container's root must be open
// to all, and because a workspace must be able to start when that disk is full.
const runRoot = "/run/berth"

// Runtime is the containers of one daemon and of its predecessors.
type Runtime struct {
	owner string
	// id names the directory and the cgroup that hold the containers. It changes only while there are none.
	id atomic.Pointer[string]
	// root is runRoot, and base the group that holds the containers' own. Both differ without root, and base does in a container.
	root      string
	base      cgroup.Tree
	noCgroups bool
	etc       etcCopies
	seating   seating

	mu sync.Mutex
	// live are the containers that have directories. The shared parent directories go with the last one.
	live map[string]bool
}

// NewRuntime returns the runtime that owner names, such as a state directory's
// path. Only one process at a time may use an owner.
func NewRuntime(owner string) (*Runtime, error) { return FindRuntime(owner, nil) }

// FindRuntime is NewRuntime for an owner that is a directory, and may have been moved. It also finds containers that
// were started under the earlier path, by the Name, Home and FirstID of those that the owner may have.
func FindRuntime(owner string, known []Spec) (*Runtime, error) {
	r := &Runtime{owner: owner, root: runRoot, live: map[string]bool{}}
	r.seating.seats = map[string]*seat{}
	r.etc.host.Root, r.etc.shared = "/", map[string]*hostetc.Mirror{}
	if err := r.findPlaces(); err != nil {
		return nil, err
	}
	r.id.Store(new(r.findID(known)))
	entries, err := os.ReadDir(r.dir(""))
	if os.IsNotExist(err) {
		return r, nil
	}
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if entry.IsDir() {
			r.live[entry.Name()] = true
		}
	}
	if atTop := cgroup.Tree("/berth-" + *r.id.Load()); !rootless() && len(r.live) > 0 && !r.parentTree().Exists() && atTop.Exists() {
		r.base = "" // as an earlier release had it, also in a container
	}
	return r, r.claimID()
}

func (r *Runtime) findPlaces() (err error) {
	if rootless() {
		base, delegated := cgroup.Delegated()
		r.base, r.noCgroups = base, !delegated
		if err := checkUserNamespaces(); err != nil {
			return err
		}
		r.root, err = userRunRoot()
		return err
	}
	if self, err := os.Stat("/proc/self/exe"); err == nil && self.Mode()&0o001 == 0 {
		return errors.New("this binary also runs inside containers, under other uids; make it executable for all with chmod a+x")
	}
	r.base = cgroup.Own()
	return r.base.Prepare()
}

// CanLimit says why "memory", "pids", "cpus" or "disk" cannot be enforced here, if it cannot. Containers
// start all the same without the first two where there are no cgroups, and Process.Kill then relies on an rlimitgroup.
func (r *Runtime) CanLimit(name string) error {
	controller := name
	if name == "cpus" {
		controller = "cpu"
	}
	switch {
	case name == "disk" && rootless():
		return errors.New("that needs root; run berth with sudo")
	case name == "disk":
		return volume.Check()
	case r.noCgroups:
		return errors.New("no cgroup v2 is delegated to this user; run berth with sudo, or under `systemd-run --user --scope -p Delegate=yes`")
	case !r.base.Has(controller):
		return errors.New("its cgroup controller is off, or is not delegated; see docs/rootless.md")
	}
	return nil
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

func (r *Runtime) dir(name string) string { return filepath.Join(r.root, *r.id.Load(), name) }

func (r *Runtime) parentTree() cgroup.Tree { return r.base + cgroup.Tree("/berth-"+*r.id.Load()) }

// tree has a prefix because cgroup v1 keeps files such as "tasks" in the same directory.
func (r *Runtime) tree(name string) cgroup.Tree { return r.parentTree() + cgroup.Tree("/ws-"+name) }

// reserve makes a container's directory, first clearing what a failed stop left.
func (r *Runtime) reserve(name string) error {
	if !filepath.IsLocal(name) || filepath.Base(name) != name || name == "." {
		return fmt.Errorf("%q is not a container name", name)
	}
	if err := r.Remove(name); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	first := len(r.live) == 0
	if first {
		r.id.Store(new(r.ownID()))
	}
	mode := os.FileMode(0o711)
	if rootless() {
		mode = 0o700
	}
	for _, dir := range []string{r.root, r.dir(""), r.dir(name)} {
		if err := os.Mkdir(dir, mode); err != nil && !os.IsExist(err) {
			return err
		}
		if err := os.Chmod(dir, mode); err != nil {
			return err
		}
	}
	r.live[name] = true
	if first {
		return r.claimID()
	}
	return nil
}

// Remove kills and removes a container that has not been adopted. It does nothing if there is none of that name.
func (r *Runtime) Remove(name string) error {
	if !r.Has(name) {
		return nil
	}
	return r.destroy(name)
}

// Has reports whether Names has name.
func (r *Runtime) Has(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.live[name]
}

// destroy kills and removes whatever exists of a container. It relies on the
// name alone, so it also clears up after a daemon that died half-way through a
// start. The container's mounts go with its mount namespace.
func (r *Runtime) destroy(name string) error {
	if rootless() { // its daemon may have had other cgroups than this one, or none
		if err := r.killGuest(name); err != nil {
			return err
		}
	}
	if err := r.removeTree(r.tree(name)); err != nil {
		return err
	}
	if err := os.RemoveAll(r.dir(name)); err != nil {
		return err
	}
	r.seating.put(name, nil)
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.live, name)
	if len(r.live) > 0 {
		return nil
	}
	return errors.Join(r.removeTree(r.parentTree()), os.RemoveAll(r.dir("")))
}

func (r *Runtime) removeTree(tree cgroup.Tree) error {
	if r.noCgroups {
		return nil
	}
	if err := tree.Kill(); err != nil {
		return err
	}
	return tree.Remove()
}
