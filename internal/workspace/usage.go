package workspace

import "cmp"

// Usage is what a workspace takes of the host.
type Usage struct {
	Image string `json:"image"`
	// Memory and Disk are in bytes.
	Memory int64 `json:"memory"`
	// CPUSeconds counts from the container's start.
	CPUSeconds float64 `json:"cpu_seconds"`
	Disk       int64   `json:"disk"`
}

// usage is called without the core's mutex. r is nil for a stopped workspace.
func (c *Core) usage(w *workspace, r *run) (u Usage) {
	if r == nil {
		u.Image = c.Config().Workspace(w.name).Image
	} else {
		used := r.box.Usage()
		u = Usage{Image: r.box.Image().Name, Memory: used.Memory, CPUSeconds: used.CPU.Seconds(), Disk: used.Disk}
	}
	if u.Disk == 0 {
		u.Disk = c.dir.Sizes.Size(c.dir.Files(w.name), r != nil)
	}
	u.Image = cmp.Or(u.Image, "host")
	return u
}

// releaseDisk is called before a stopped workspace's files are deleted. Its mounts went with its container.
func (c *Core) releaseDisk(w *workspace) error {
	c.dir.Sizes.Forget(c.dir.Files(w.name))
	w.packages.mu.Lock()
	defer w.packages.mu.Unlock()
	w.packages.run = nil // an installation that ends late must leave no note for the next workspace of this name
	return c.dir.SetPackageNote(w.name, "")
}
