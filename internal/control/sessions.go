package control

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth-ssh/berth/internal/names"
	"github.com/berth-ssh/berth/internal/registry"
	"github.com/berth-ssh/berth/internal/workspace"
)

// picked is the workspace that --workspace names, or "".
func (in *invocation) picked() (string, error) {
	if in.workspace == "" {
		return "", nil
	}
	return names.Parse(in.workspace)
}

// atWorkspace is the caller in the workspace that --workspace names, or else in the one that they logged in to.
func (in *invocation) atWorkspace() (*workspace.Caller, error) {
	name, err := in.picked()
	return in.caller.At(cmp.Or(name, in.caller.Workspace())), err
}

func (in *invocation) listCommand() *cobra.Command {
	var all bool
	c := &cobra.Command{
		Use: "list", Short: "List sessions", Args: exactly(0),
		Long: "List the running sessions: over SSH those of the workspace that you logged in to, on the host those of all.",
		Example: `  berth list --workspace shop
  ssh shop@berth berth list --all --json`,
		RunE: in.inDaemon(func(*cobra.Command, []string) error {
			name, err := in.picked()
			if err != nil {
				return err
			}
			if !all {
				name = cmp.Or(name, in.caller.Workspace())
			}
			rows, err := in.caller.Sessions(name, all)
			if err != nil {
				return err
			}
			return table(in, rows, "ID WORKSPACE USER KIND STATE STARTED EXPIRES REASON EXIT AGE SIZE CLIENTS NAME", sessionCells)
		}),
	}
	c.Flags().BoolVarP(&all, "all", "a", false, "add recently ended sessions, and your other workspaces")
	return c
}

func sessionCells(s registry.Status) []string {
	exit, size, clients := s.Signal, "", ""
	if s.Exit != nil {
		exit = fmt.Sprint(*s.Exit)
	}
	if s.Rows > 0 {
		size = fmt.Sprintf("%dx%d", s.Cols, s.Rows)
	}
	if s.Parked {
		clients = "parked"
	} else if s.Attached > 0 {
		clients = fmt.Sprint(s.Attached)
	}
	return []string{
		s.ID, s.Workspace, s.User, s.Kind, s.State, timeCell(&s.Started), timeCell(s.Expires), s.Reason, exit,
		age(s.Started), size, clients, s.Name,
	}
}

func (in *invocation) closeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "close ID", Short: "End a session and every process that it started", Args: exactly(1),
		Long: "End a session and every process that it started. For a session that has ended, this kills what it left running.",
		Example: `  berth close k3v7q2m4xa
  ssh shop@berth berth close k3v7q2m4xa`,
		RunE: in.onSession(noInput, func(_ *cobra.Command, h *workspace.Handle, _ []string) error { return h.Close() }),
	}
}
