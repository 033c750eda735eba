package control

import "github.com/spf13/cobra"

func (in *invocation) mcpCommand() *cobra.Command {
	var workdir string
	c := &cobra.Command{
		Use: "mcp [--workdir D]", Short: "Serve the Model Context Protocol on standard input and output", Args: exactly(0),
		Long: "Serve the Model Context Protocol on standard input and output, with your key's rights. Give ssh no -t.",
		Example: `  claude mcp add shop -- ssh shop@berth berth mcp
  ssh shop@berth berth mcp --workdir worktrees/fix-login`,
		RunE: in.live(streamed, func(c *cobra.Command, _ []string) error {
			caller, err := in.atWorkspace()
			if err != nil {
				return err
			}
			return in.MCP(c.Context(), caller, workdir, in.Version, in.console, in.stdout)
		}),
	}
	c.Flags().StringVar(&workdir, "workdir", "", "start every session within `DIR`, such as a git worktree")
	return c
}
