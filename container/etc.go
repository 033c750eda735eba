package container

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/berth-ssh/berth/container/internal/rootfs"
	"github.com/berth-ssh/berth/internal/disk"
	"github.com/berth-ssh/berth/internal/hostetc"
)

// etcReserve is the free space below which a disk gets no further copy of /etc. The audit trail needs it more.
const etcReserve = 256 << 20

// etcPlan is all that decides the /etc of a container on the host's programs. Those with the same plan share one.
type etcPlan struct {
	Named       []string `json:"named,omitempty"`
	MountPoints []string `json:"mount_points,omitempty"`
	// Private is set for a container that has its copy in its own directory.
	Private bool `json:"private,omitempty"`
}

func (p etcPlan) name() string {
	text, _ := json.Marshal(p)
	return hashID(string(text))
}

// etcCopies are a runtime's copies of the host's /etc.
type etcCopies struct {
	host hostetc.Host
	// dir is "" if they are kept nowhere.
	dir string

	mu     sync.Mutex
	shared map[string]*hostetc.Mirror
}

// KeepEtcIn names a directory for the /etc of containers on the host's programs. Without one, each start makes its own
// copy. Call it before any Start or Adopt. It removes the copies that were made for settings which no container has now.
// The caller may run prepare in the background, which spares the first start that work.
func (r *Runtime) KeepEtcIn(dir string) (prepare func()) {
	r.etc.dir = dir
	used := []string{etcPlan{}.name()}
	for _, name := range r.Names() {
		if record, err := readRecord(r.dir(name)); err == nil && record.Etc != nil {
			used = append(used, record.Etc.name())
		}
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !slices.Contains(used, entry.Name()) {
			_ = disk.RemoveTree(filepath.Join(dir, entry.Name())) // or else the next daemon does
		}
	}
	return func() {
		if usual := r.mirror("", etcPlan{}); hasRoom(usual.Dir) {
			_ = usual.Update() // a start tries again
		}
	}
}

// mirror returns the copy that a plan leads to. It may not have been filled.
func (r *Runtime) mirror(container string, plan etcPlan) *hostetc.Mirror {
	copies := &r.etc
	at := func(dir string) *hostetc.Mirror {
		return copies.host.Mirror(dir, plan.Named, func(tree hostetc.Tree, has func(string) bool) { rootfs.CompleteEtc(tree, plan.MountPoints, has) })
	}
	if plan.Private || copies.dir == "" {
		return at(filepath.Join(r.dir(container), "etc"))
	}
	copies.mu.Lock()
	defer copies.mu.Unlock()
	name := plan.name()
	if copies.shared[name] == nil {
		copies.shared[name] = at(filepath.Join(copies.dir, name))
	}
	return copies.shared[name]
}

// layEtc returns the directory that is to be the container's /etc.
func (c *Container) layEtc(spec Spec) (string, error) {
	plan := etcPlan{Named: spec.HostEtc, Private: c.runtime.etc.dir == ""}
	for _, m := range spec.Mounts {
		if strings.HasPrefix(m.At, "/etc/") {
			plan.MountPoints = append(plan.MountPoints, m.At)
		}
	}
	c.record.Etc, c.etc = &plan, c.runtime.mirror(c.name, plan)
	// A workspace must start on a full disk too, so that someone can free it.
	if plan.Private || !hasRoom(c.etc.Dir) || c.etc.Update() != nil {
		plan.Private = true
		c.etc = c.runtime.mirror(c.name, plan)
		return c.etc.Dir, c.etc.Update()
	}
	return c.etc.Dir, nil
}

func hasRoom(dir string) bool {
	if _, err := os.Stat(dir); err == nil {
		return true
	}
	_, free, err := disk.Space(filepath.Dir(filepath.Dir(dir)))
	return err == nil && free >= etcReserve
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
