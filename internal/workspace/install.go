package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/names"
	"github.com/berth-ssh/berth/internal/problem"
)

const maxPackages = 256

// Install adds system packages to the caller's workspace, which it starts if need be. It is the one privileged
// act open to every user and to a workspace itself. output gets what the package manager prints.
func (c *Caller) Install(ctx context.Context, list []string, con *console.Console, output io.Writer) error {
	if c.Workspace() == "" {
		return errors.New("name the workspace with --workspace")
	}
	user, err := c.User()
	if err != nil {
		return err
	}
	if err := checkPackages(list); err != nil {
		return err
	}
	lease, err := c.acquire(ctx, lifecycle.Installation, con)
	if err != nil {
		return err
	}
	lease.AwaitPackages(ctx, nil) // a process inside has not waited for the preparation
	record := c.Record("workspace.install", user.Role)
	record.CommandHash = c.core.judge.Hash(strings.Join(list, " "))
	err = lease.CanInstall()
	if err == nil {
		err = c.core.auditor.Audit(record, user.Role, "the installation")
	}
	if err != nil {
		lease.Release()
		return err
	}
	first, err := lease.Install(ctx, list, output)
	if first && con != nil {
		con.Say(fmt.Sprintf("packages last until %s stops; an operator can list them in `packages` under [workspaces.%[1]s], "+
			"which brings them back at every start, from a cache", c.Workspace()))
	}
	return err
}

func checkPackages(list []string) error {
	if len(list) == 0 || len(list) > maxPackages {
		return problem.Refused("name from 1 to %d packages", maxPackages)
	}
	for _, name := range list {
		if err := names.CheckPackage(name); err != nil {
			return problem.Refused("%v", err)
		}
	}
	return nil
}
