package workspace

import (
	"context"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/names"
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
		err = access.MayUse(user, name)
	}
	if err != nil {
		return lifecycle.Status{}, err
	}
	record := c.At(name).Record("workspace.fork", user.Role)
	record.Source, record.Checkpoint = from.Name, c.core.checkpointID(from.Name, at)
	err = c.core.lifecycle.Fork(ctx, name, user, func(ctx context.Context, w backend.Workspace) error {
		if err := c.core.auditor.Audit(record, user.Role, "the fork"); err != nil {
			return err
		}
		if at != "" {
			return c.core.backend.Fork(ctx, w, from.Name, at)
		}
		return c.At(from.Name).look(ctx, "fork "+from.Name, con, func(ctx context.Context, _ *lifecycle.Run, files backend.Files, _ checkpoint.Look) error {
			return files.Fork(ctx, w)
		})
	})
	if err != nil {
		return lifecycle.Status{}, c.core.timeline.Explain("fork "+from.Name, from.Name, err)
	}
	if w := c.core.lifecycle.Find(name); w != nil {
		return c.core.lifecycle.Status(w), nil
	}
	return lifecycle.Status{}, lifecycle.NoWorkspace(name)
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
