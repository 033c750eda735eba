package workspace

import (
	"errors"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/container"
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
	var box *container.Container
	spec, err := c.spec(w, image)
	if err == nil {
		box, err = c.runtime.Start(spec)
	}
	c.dir.Sizes.Changes(c.dir.Files(w.name))
	if err != nil {
		c.owe(start.Closing(session.StartFailed))
		if reason, ok := errors.AsType[*container.SpecError](err); ok {
			c.log.Error("cannot start a workspace", "workspace", w.name, "error", err)
			return failed("cannot start %s: %v", w.name, reason)
		}
		return c.fault("start the workspace "+w.name, w.name, err)
	}
	c.attach(w, box)
	if err := c.connectNetwork(w); err != nil {
		_ = c.stop(w, &session.Cause{Reason: session.StartFailed}) // logged there
		return err
	}
	return nil
}

// spec describes the container that a workspace is to have. w's transition lock is held.
func (c *Core) spec(w *workspace, image rootImage) (spec container.Spec, err error) {
	cfg := c.Config()
	settings := cfg.Workspace(w.name)
	spec = container.Spec{
		Name: w.name, Home: c.dir.Home(w.name), System: c.dir.System(w.name), FirstID: w.record.FirstID,
		Hide:   append([]string{c.dir.Path, cfg.File, "/home", "/root"}, cfg.KeyFiles...),
		Image:  container.Image{Name: image.Name, ID: image.ID, Root: image.Root, Env: image.Env},
		Disk:   container.Disk{File: c.dir.Disk(w.name), Size: settings.Filesystem.Disk},
		Memory: settings.Memory, CPUs: settings.CPUs, Pids: settings.Pids,
	}
	for _, m := range settings.Filesystem.Mounts {
		spec.Mounts = append(spec.Mounts, container.Mount(m))
	}
	spec.KeepPackages, err = c.keepPackages(w, spec.Image, settings.Filesystem)
	return spec, err
}

// mountPoints are the paths at which a running workspace has host directories.
func (r *run) mountPoints() []string { return r.box.MountPoints() }
