package control

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/berth-ssh/berth/internal/lifecycle"
)

func (in *invocation) workspaceCommand() *cobra.Command {
	return group("workspace", "Create, list, share, stop, fork and delete workspaces; a first login makes one too", `  berth workspace list
  berth workspace stop shop`,
		&cobra.Command{
			Use: "list", Short: "List the workspaces that you can reach", Args: exactly(0),
			Example: "  berth workspace list --json",
			RunE:    in.inDaemon(func(*cobra.Command, []string) error { return in.listWorkspaces() }),
		},
		&cobra.Command{
			Use: "stop NAME", Short: "End a workspace's sessions and container; its files are kept", Args: exactly(1),
			Example: "  berth workspace stop shop",
			RunE:    in.inDaemon(func(_ *cobra.Command, args []string) error { return in.caller.StopWorkspace(args[0]) }),
		},
		&cobra.Command{
			Use: "share NAME USER", Short: "Let another user into a workspace that you made", Args: exactly(2),
			Example: "  ssh api@berth berth workspace share api bob",
			RunE:    in.inDaemon(func(_ *cobra.Command, args []string) error { return in.caller.ShareWorkspace(args[0], args[1], true) }),
		},
		&cobra.Command{
			Use: "unshare NAME USER", Short: "Take a share back, and end the sessions that rest on it", Args: exactly(2),
			Example: "  ssh api@berth berth workspace unshare api bob",
			RunE:    in.inDaemon(func(_ *cobra.Command, args []string) error { return in.caller.ShareWorkspace(args[0], args[1], false) }),
		},
		in.createCommand(), in.forkCommand(), in.deleteWorkspaceCommand(),
	)
}

func (in *invocation) listWorkspaces() error {
	name, err := in.picked()
	if err != nil {
		return err
	}
	rows, err := in.caller.Workspaces()
	if err != nil {
		return err
	}
	rows = slices.DeleteFunc(rows, func(w lifecycle.Status) bool { return name != "" && w.Name != name })
	for _, w := range rows {
		if w.Problem != "" && !in.json {
			in.console.Say(w.Problem)
		}
	}
	return table(in, rows, "NAME STATE SESSIONS CREATOR CREATED EXPIRES IMAGE MEMORY CPU DISK", func(w lifecycle.Status) []string {
		created, expires, memory, cpu := "", timeCell(w.Expires), "", ""
		if !w.Created.IsZero() {
			created = timeCell(&w.Created)
		}
		if w.Deletes != nil {
			expires = "deleted:" + timeCell(w.Deletes)
		}
		if w.State == "running" {
			memory, cpu = units.BytesSize(float64(w.Memory)), fmt.Sprintf("%.1fs", w.CPUSeconds)
		}
		return []string{
			w.Name, w.State, fmt.Sprint(w.Sessions), w.Creator, created, expires, w.Image, memory, cpu, units.BytesSize(float64(w.Disk)),
		}
	})
}

func (in *invocation) deleteWorkspaceCommand() *cobra.Command {
	var yes bool
	c := &cobra.Command{
		Use: "delete NAME", Short: "Stop a workspace and remove its files and checkpoints for good", Args: exactly(1),
		Example: `  berth workspace delete scratch-1
  ssh shop@berth berth workspace delete scratch-1 --yes`,
		RunE: in.anywhere(func(_ *cobra.Command, args []string) error {
			name := args[0]
			switch {
			case in.caller == nil && !yes && in.atTerminal():
				if !in.confirm(fmt.Sprintf("Delete the workspace %s and all its files?", printable(name))) {
					return errors.New("nothing was deleted")
				}
				return in.forward([]string{"workspace", "delete", "--yes", "--", name}, "")
			case in.caller == nil:
				return in.forward(in.args, "")
			case yes:
				return in.caller.DeleteWorkspace(name)
			}
			if err := in.caller.MayDeleteWorkspace(name); err != nil {
				return err
			}
			return fmt.Errorf("this removes all the files of %s for good; add --yes to go ahead", name)
		}),
	}
	c.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return c
}

func (in *invocation) atTerminal() bool {
	file, ok := in.stdin.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (in *invocation) confirm(question string) bool {
	fmt.Fprint(in.stderr, question, " [y/N] ")
	answer, _ := bufio.NewReader(in.stdin).ReadString('\n')
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}
