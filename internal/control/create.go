package control

import (
	"github.com/spf13/cobra"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/workspace"
)

func (in *invocation) createCommand() *cobra.Command {
	var order workspace.Order
	c := &cobra.Command{
		Use: "create NAME [--template T] [--repo URL]", Short: "Make a workspace, clone a repository into it, and run its setup", Args: exactly(1),
		Long: `Make a workspace, start it, clone a repository into it with your credentials, and run its setup in the clone.
It prints the ssh command that connects. If a step fails, the same command goes on from that step.`,
		Example: `  ssh api@berth berth workspace create api --template go --repo https://git.example.com/team/api.git
  berth workspace create scratch-1 --template python`,
		RunE: in.inDaemon(func(c *cobra.Command, args []string) error {
			order.Name = args[0]
			created, err := in.caller.Create(c.Context(), order, in.console)
			if err != nil {
				return err
			}
			return in.print(created, "%s\n", created.Command)
		}),
	}
	c.Flags().StringVar(&order.Template, "template", "", "take the settings of the template `T`")
	c.Flags().StringVar(&order.Repo, "repo", "", "clone the git repository at `URL`")
	return c
}

func (in *invocation) templateCommand() *cobra.Command {
	const example = "  ssh shop@berth berth template list"
	return group("template", "See the settings that a new workspace can be made from", example, &cobra.Command{
		Use: "list", Short: "List the templates that you may use", Args: exactly(0), Example: example,
		RunE: in.inDaemon(func(*cobra.Command, []string) error {
			rows, err := in.caller.Templates()
			if err != nil {
				return err
			}
			return table(in, rows, "NAME IMAGE DESCRIPTION", func(t access.TemplateStatus) []string { return []string{t.Name, t.Image, t.Description} })
		}),
	})
}
