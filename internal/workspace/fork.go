package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/docker/go-units"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/names"
	"github.com/berth-ssh/berth/internal/problem"
)

// Fork makes a workspace with the files of source: as they are, or as the checkpoint at has them. con may be nil.
func (c *Caller) Fork(ctx context.Context, source, name, at string, con *console.Console) (lifecycle.Status, error) {
	from, err := c.manage(identity.Agent, "fork a workspace", source)
	if err != nil {
		return lifecycle.Status{}, err
	}
	name, err = names.Parse(name)
	if err != nil {
		return lifecycle.Status{}, err
	}
	user, err := c.User()
	if err == nil {
		err = c.core.access.Settings().MayName(user, name)
	}
	if err != nil {
		return lifecycle.Status{}, err
	}
	record := c.At(name).Record("workspace.fork", user.Role)
	record.Source, record.Checkpoint = from.Name, c.core.checkpointID(from.Name, at)
	choices := c.core.access.Settings().ForkChoices(user, from.Name)
	record.Template = choices.Template
	err = c.core.lifecycle.Fork(ctx, name, user, func(ctx context.Context, w backend.Workspace) error {
		if err := c.core.auditor.Audit(record, user.Role, "the fork"); err != nil {
			return err
		}
		if err := c.core.access.Making(name, user, choices); err != nil {
			return err
		}
		if err := c.At(from.Name).copyTo(ctx, w, at, con); err != nil {
			return err
		}
		return c.core.checkFits(ctx, name)
	})
	if err != nil {
		return lifecycle.Status{}, c.core.timeline.Explain("fork "+from.Name, from.Name, err)
	}
	if template := c.core.Config().Workspace(from.Name).Template; template != choices.Template && con != nil {
		con.Say(fmt.Sprintf("%s does not get the template %s, which is not yours to use; an operator can make a fork that does", name, template))
	}
	return c.core.statusOf(name)
}

func (c *Caller) copyTo(ctx context.Context, w backend.Workspace, at string, con *console.Console) error {
	source := c.Workspace()
	if slices.ContainsFunc(c.core.Config().Workspace(source).Filesystem.Mounts, func(m config.Mount) bool { return m.At == identity.Home }) {
		return problem.New(1, "all the files of %s are a directory of the host, and a fork leaves mounts out; copy that directory on the host", source)
	}
	if at != "" {
		return c.core.backend.Fork(ctx, w, source, at)
	}
	return c.look(ctx, "fork "+source, con, func(ctx context.Context, _ *lifecycle.Run, files backend.Files, _ checkpoint.Look) error {
		return files.Fork(ctx, w)
	})
}

// checkFits removes a fork that is over its disk cap, since that could never start.
func (c *Core) checkFits(ctx context.Context, name string) error {
	limit := c.Config().Workspace(name).Filesystem.Disk
	if limit == 0 || c.backend.DiskUsage(name) <= limit {
		return nil
	}
	purge, err := c.backend.Delete(name)
	if err != nil {
		return err
	}
	_ = purge(ctx) // or else the next daemon does
	return problem.New(1, "the files do not fit in the %s of %s's `disk`; choose another name, or have an operator raise it", units.BytesSize(float64(limit)), name)
}

// checkpointID returns "" if a workspace has none of that name.
func (c *Core) checkpointID(workspace, name string) string {
	rows, _ := c.backend.Checkpoints(workspace).List() // whoever uses the checkpoint reports that
	i := slices.IndexFunc(rows, func(row checkpoint.Checkpoint) bool {
		return name != "" && (strings.EqualFold(row.ID, name) || strings.EqualFold(row.Name, name))
	})
	if i < 0 {
		return ""
	}
	return rows[i].ID
}
