package control

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/workspace"
)

func (in *invocation) networkCommands() []*cobra.Command {
	const example = `  ssh shop@berth berth network denied
  berth network denied --workspace shop --json`
	return []*cobra.Command{group("network", "See what workspaces were refused on the network, and allow more", example, in.allowCommand(), &cobra.Command{
		Use: "remove HOST", Short: "Take away a host that `network allow` added, and cut its connections", Args: exactly(1),
		Example: "  ssh shop@berth berth network remove api.example.com",
		RunE: in.inDaemon(func(_ *cobra.Command, args []string) error {
			caller, err := in.atWorkspace()
			if err != nil {
				return err
			}
			return caller.DropHost(args[0])
		}),
	}, &cobra.Command{
		Use: "list", Short: "List the hosts that a workspace is allowed, by the configuration or by command", Args: exactly(0),
		Example: "  ssh shop@berth berth network list",
		RunE:    in.inDaemon(func(*cobra.Command, []string) error { return in.listHosts() }),
	}, &cobra.Command{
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
	var commands []string
	for _, denials := range all {
		rows = append(rows, denials.Rows...)
		for _, row := range denials.Rows {
			if row.Command != "" && !slices.Contains(commands, row.Command) {
				commands = append(commands, row.Command)
			}
		}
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
	if err == nil && commands != nil && !in.json {
		_, err = fmt.Fprintf(in.stdout, "\nTo allow a host that you trust, or to ask an operator for it:\n\n  %s\n", strings.Join(commands, "\n  "))
	}
	if err == nil && fixes != "" && !in.json {
		_, err = fmt.Fprint(in.stdout, "\nAn operator can allow these with the lines below and a reload (SIGHUP). "+
			"The workspace chose the hosts, so keep only those that you trust.\n", fixes)
	}
	return err
}

func (in *invocation) listHosts() error {
	caller, err := in.atWorkspace()
	if err != nil {
		return err
	}
	rows, err := caller.Hosts()
	if err != nil {
		return err
	}
	return table(in, rows, "WORKSPACE HOST SOURCE", func(h workspace.Host) []string { return []string{h.Workspace, h.Host, h.Source} })
}

func (in *invocation) allowCommand() *cobra.Command {
	var wait bool
	c := &cobra.Command{
		Use: "allow HOST [--wait]", Short: "Let a workspace reach a public host, or ask an operator for that", Args: exactly(1),
		Long: `Let a workspace reach a public host, from now on. From anyone but an operator it is a request in the operators' inbox,
whose ID it prints. The host is allowed as soon as one approves. HOST is a name, *.example.com or an address, with or without a port.`,
		Example: `  ssh shop@berth berth network allow api.example.com:443 --wait
  berth network allow api.example.com --workspace shop`,
		RunE: in.inDaemon(func(c *cobra.Command, args []string) error {
			caller, err := in.atWorkspace()
			if err != nil {
				return err
			}
			result, err := caller.AskForHost(c.Context(), args[0], wait, func(id string) {
				in.console.Say(fmt.Sprintf("request %s waits for an operator, who can approve it with `berth approve %[1]s`; it then applies at once", id))
			})
			switch {
			case err != nil:
				return err
			case result.Allowed:
				in.console.Say(fmt.Sprintf("%s may reach %s", result.Workspace, result.Host))
				return in.print(result, "")
			case wait:
				return problem.Refused("request %s has no answer yet; it stays open", result.Request)
			}
			return in.print(result, "%s\n", result.Request)
		}),
	}
	c.Flags().BoolVar(&wait, "wait", false, "wait for the answer, and exit 126 unless it is yes")
	return c
}
