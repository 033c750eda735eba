package control

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/workspace"
)

// inWorkspace is inDaemon for a command about one workspace.
func (in *invocation) inWorkspace(run func(c *cobra.Command, caller *workspace.Caller, args []string) error) runner {
	return in.inDaemon(func(c *cobra.Command, args []string) error {
		caller, err := in.atWorkspace()
		if err != nil {
			return err
		}
		return run(c, caller, args)
	})
}

func (in *invocation) checkpointCommand() *cobra.Command {
	var name string
	add := &cobra.Command{
		Use: "add [--name NAME]", Short: "Save the workspace's files as they are, and print the checkpoint's ID", Args: exactly(0),
		Example: "  ssh shop@berth berth checkpoint add --name before-upgrade",
		RunE: in.inWorkspace(func(c *cobra.Command, caller *workspace.Caller, _ []string) error {
			added, err := caller.AddCheckpoint(c.Context(), name, in.console)
			if err != nil {
				return err
			}
			return in.print(added, "%s\n", added.ID)
		}),
	}
	add.Flags().StringVar(&name, "name", "", "call it `NAME`; one that a person names stays until it is removed")
	return group("checkpoint", "Take, list and remove checkpoints, which are saved states of a workspace's files", `  ssh shop@berth berth checkpoint list
  berth checkpoint add --workspace shop --name before-upgrade`,
		add,
		&cobra.Command{
			Use: "list", Short: "List a workspace's checkpoints, oldest first", Args: exactly(0),
			Example: "  berth checkpoint list --workspace shop --json",
			RunE: in.inWorkspace(func(c *cobra.Command, caller *workspace.Caller, _ []string) error {
				rows, err := caller.Checkpoints(c.Context())
				if err != nil {
					return err
				}
				return table(in, rows, "ID NAME TIME USER SESSION CAUSE FILES", func(row checkpoint.Checkpoint) []string {
					return []string{row.ID, row.Name, timeCell(&row.Time), agentName(row.User, row.Program), row.Session, row.Cause, fmt.Sprint(row.Files)}
				})
			}),
		},
		&cobra.Command{
			Use: "remove CHECKPOINT...", Short: "Remove checkpoints, by ID or name, and free their space", Args: cobra.MinimumNArgs(1),
			Example: "  ssh shop@berth berth checkpoint remove before-upgrade",
			RunE: in.inWorkspace(func(c *cobra.Command, caller *workspace.Caller, args []string) error {
				return caller.RemoveCheckpoints(c.Context(), args)
			}),
		},
	)
}

func agentName(user, program string) string {
	if program == "" {
		return user
	}
	return user + "'s " + program
}

func (in *invocation) forkCommand() *cobra.Command {
	var at string
	c := &cobra.Command{
		Use: "fork SOURCE NAME [--at CHECKPOINT]", Short: "Make a new workspace with the files of another", Args: exactly(2),
		Example: `  berth workspace fork shop shop-try
  berth workspace fork shop shop-old --at before-upgrade`,
		RunE: in.inDaemon(func(c *cobra.Command, args []string) error {
			if err := notEmpty(c, "at"); err != nil {
				return err
			}
			made, err := in.caller.Fork(c.Context(), args[0], args[1], at, in.console)
			if err != nil {
				return err
			}
			return in.print(made, "%s\n", made.Name)
		}),
	}
	c.Flags().StringVar(&at, "at", "", "take the files from `CHECKPOINT`, and not as they are now")
	return c
}

// notEmpty refuses a flag with no value, as from a script's unset variable. Without the flag the command would do something else.
func notEmpty(c *cobra.Command, flags ...string) error {
	for _, name := range flags {
		if flag := c.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
		}
	}
	return nil
}
