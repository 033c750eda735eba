package control

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth-ssh/berth/internal/workspace"
)

func (in *invocation) networkCommands() []*cobra.Command {
	const example = `  ssh shop@berth berth network denied
  berth network denied --workspace shop --json`
	return []*cobra.Command{group("network", "See what workspaces were refused on the network", example, &cobra.Command{
		Use: "denied", Short: "List the hosts that a workspace was refused, and the lines that would allow them", Args: exactly(0),
		Long: `List the hosts that a running workspace was refused, and the lines that would allow them.

Over SSH it is the workspace that you logged in to, on the host all of them. The list starts
afresh with the workspace, and with the daemon.`,
		Example: example,
		RunE:    in.inDaemon(func(*cobra.Command, []string) error { return in.listDenied() }),
	})}
}

func (in *invocation) listDenied() error {
	caller, err := in.atWorkspace()
	if err != nil {
		return err
	}
	all, err := caller.Denied()
	if err != nil {
		return err
	}
	var rows []workspace.Denial
	var fixes string
	for _, denials := range all {
		rows = append(rows, denials.Rows...)
		if denials.Fix != "" {
			fixes += "\n" + denials.Fix
		}
	}
	err = table(in, rows, "WORKSPACE HOST PORT COUNT LAST REASON ALLOW", func(d workspace.Denial) []string {
		port := ""
		if d.Port != 0 {
			port = fmt.Sprint(d.Port)
		}
		return []string{d.Workspace, d.Host, port, fmt.Sprint(d.Count), timeCell(&d.Last), d.Reason, d.Allow}
	})
	if err == nil && fixes != "" && !in.json {
		_, err = fmt.Fprint(in.stdout, "\nAn operator can allow these with the lines below and a reload (SIGHUP). "+
			"The workspace chose the hosts, so keep only those that you trust.\n", fixes)
	}
	return err
}
