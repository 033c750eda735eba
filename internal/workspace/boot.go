package workspace

import (
	"context"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/session"
)

// boot starts a workspace's container. w's transition lock is held.
func (c *Core) boot(w *workspace, user identity.User) error {
	image, err := c.useImage(w)
	if err != nil {
		return err
	}
	start := audit.Record{Event: "workspace.start", Workspace: w.name, By: user.Name}
	if err := c.trail.Append(start, priority(user)); err != nil {
		return c.fault("record the start of "+w.name+" in the audit trail", w.name, err)
	}
	cfg := c.Config()
	settings := cfg.Workspace(w.name)
	hide := append([]string{c.dir.Path, cfg.File, "/home", "/root"}, cfg.KeyFiles...)
	box, err := c.runtime.Start(container.Spec{
		Name: w.name, Home: c.dir.Home(w.name), FirstID: w.record.FirstID, Hide: hide,
		Image: container.Image{Name: image.Name, ID: image.ID, Root: image.Root, Env: image.Env}, System: c.dir.System(w.name),
		Memory: settings.Memory, CPUs: settings.CPUs, Pids: settings.Pids,
	})
	if err != nil {
		c.owe(start.Closing(session.StartFailed))
		return c.fault("start the workspace "+w.name, w.name, err)
	}
	c.attach(w, box)
	return c.connectNetwork(w)
}

// checkHost refuses a configuration that asks for what this host cannot enforce. It is called at start-up and before a reload.
func (c *Core) checkHost(*config.Config) error { return nil }

// installPackages returns once a running workspace has its configured packages. w's transition lock is not held. con may be nil.
func (c *Core) installPackages(context.Context, *workspace, *run, *console.Console) {}

// mountPoints are the paths at which a running workspace has host directories.
func (r *run) mountPoints() []string { return nil }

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
func (c *Core) usage(*workspace, *run) Usage { return Usage{Image: "host"} }

// releaseDisk is called before a stopped workspace's files are deleted.
func (c *Core) releaseDisk(*workspace) error { return nil }
