package container

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/berth-ssh/berth/container/internal/rootfs"
	"github.com/berth-ssh/berth/internal/disk"
	"github.com/berth-ssh/berth/internal/hostetc"
)

// etcPlan is all that decides the /etc of a container on the host's programs, and the directory that has the result.
type etcPlan struct {
	Named       []string `json:"named,omitempty"`
	MountPoints []string `json:"mount_points,omitempty"`
	Dir         string   `json:"dir"`
}

// etcCopies are a runtime's copies of the host's /etc.
type etcCopies struct {
	host hostetc.Host
	// dir is "" unless they are shared.
	dir string

	mu sync.Mutex
	// shared are by their directories.
	shared map[string]*hostetc.Mirror
}

// ShareEtc has the containers on the host's programs share their /etc, so that a start need not copy it. Call it before any Start or Adopt.
// prepare makes the usual copy ahead of the first start. tidy removes the copies that no container has; call it when none starts any more.
func (r *Runtime) ShareEtc() (prepare, tidy func()) {
	r.etc.dir = filepath.Join(r.root, "etc-"+r.ownID())
	r.tidyEtc()
	return func() { _, _, _ = r.updateEtc(Spec{}) }, r.tidyEtc // if that fails, a start tries again
}

func (r *Runtime) tidyEtc() {
	unused, _ := filepath.Glob(r.etc.dir + "/*")
	r.etc.mu.Lock()
	for dir := range r.etc.shared { // some are elsewhere if the owner has moved
		unused = append(unused, dir)
	}
	r.etc.mu.Unlock()
	for _, name := range r.Names() {
		if record, err := readRecord(r.dir(name)); err == nil && record.Etc != nil {
			unused = slices.DeleteFunc(unused, func(dir string) bool { return dir == record.Etc.Dir })
		}
	}
	for _, dir := range unused {
		_ = disk.RemoveTree(dir)         // or else the next daemon does
		_ = os.Remove(filepath.Dir(dir)) // with the last
	}
}

// mirror returns the copy that a plan leads to. It may not have been filled.
func (r *Runtime) mirror(plan etcPlan) *hostetc.Mirror {
	r.etc.mu.Lock()
	defer r.etc.mu.Unlock()
	m := r.etc.shared[plan.Dir]
	if m == nil {
		m = r.etc.host.Mirror(plan.Dir, plan.Named, func(tree hostetc.Tree, has func(string) bool) { rootfs.CompleteEtc(tree, plan.MountPoints, has) })
	}
	if r.etc.dir != "" {
		r.etc.shared[plan.Dir] = m
	}
	return m
}

// updateEtc readies the directory that is to be a container's /etc.
func (r *Runtime) updateEtc(spec Spec) (*etcPlan, *hostetc.Mirror, error) {
	plan := etcPlan{Named: spec.HostEtc, Dir: filepath.Join(r.dir(spec.Name), "etc")}
	for _, m := range spec.Mounts {
		if strings.HasPrefix(m.At, "/etc/") {
			plan.MountPoints = append(plan.MountPoints, m.At)
		}
	}
	if r.etc.dir != "" {
		plan.Dir = filepath.Join(r.etc.dir, hashID(fmt.Sprintf("%q %q", plan.Named, plan.MountPoints)))
	}
	m := r.mirror(plan)
	return &plan, m, m.Update()
}

// refreshEtc lets a running container see the settings of what was installed on the host since.
func (c *Container) refreshEtc() {
	if c.etc != nil {
		_ = c.etc.Refresh() // it keeps what it has, and the next call tries again
	}
}

// followEtc is refreshEtc for the shells that are open, and also notices edits. Nobody waits for it.
func (c *Container) followEtc() {
	if c.etc != nil {
		_ = c.etc.Follow() // as above
	}
}
