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
	first, err := c.install(ctx, list, con, output)
	if first && con != nil {
		way := fmt.Sprintf("an operator can list them in `packages` under [workspaces.%s], which brings", c.Workspace())
		if c.core.Config().SelfService {
			way = "`berth install --keep` brings"
		}
		con.Say(fmt.Sprintf("packages last until %s stops; %s them back at every start, from a cache", c.Workspace(), way))
	}
	return err
}

// InstallAndKeep is Install, after which the workspace gets the packages at every start.
func (c *Caller) InstallAndKeep(ctx context.Context, list []string, con *console.Console, output io.Writer) error {
	if err := c.MayKeepPackages(); err != nil {
		return err
	}
	if _, err := c.install(ctx, list, con, output); err != nil {
		return err
	}
	return c.KeepPackages(list, true, c.core.judge.Hash(strings.Join(list, " ")))
}

// ForgetPackages undoes the keeping. They stay until the workspace stops.
func (c *Caller) ForgetPackages(list []string) error {
	if c.Workspace() == "" {
		return errNoWorkspace
	}
	if err := checkPackages(list); err != nil {
		return err
	}
	return c.KeepPackages(list, false, c.core.judge.Hash(strings.Join(list, " ")))
}

// install reports whether these are the first packages that anyone has added to the container.
func (c *Caller) install(ctx context.Context, list []string, con *console.Console, output io.Writer) (first bool, err error) {
	if c.Workspace() == "" {
		return false, errors.New("name the workspace with --workspace")
	}
	user, err := c.User()
	if err != nil {
		return false, err
	}
	if err := checkPackages(list); err != nil {
		return false, err
	}
	lease, err := c.acquire(ctx, lifecycle.Installation, con)
	if err != nil {
		return false, err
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
		return false, err
	}
	return lease.Install(ctx, list, output)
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
