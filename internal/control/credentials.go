package control

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-ssh/berth/internal/vault"
)

func (in *invocation) credentialCommand() *cobra.Command {
	const example = `  ssh shop@berth berth credential list
  berth credential list --workspace shop --json`
	return group("credential", "See the credentials that workspaces can use and never hold", example, &cobra.Command{
		Use: "list", Short: "List the credentials, their hosts and their use; never a value", Args: exactly(0),
		Long: `List the credentials that your sessions have, with their hosts and their use. An operator sees everyone's.

Over SSH it is the workspace that you logged in to, on the host all of them. The counts start afresh with the daemon.`,
		Example: example,
		RunE: in.inDaemon(func(*cobra.Command, []string) error {
			caller, err := in.atWorkspace()
			if err != nil {
				return err
			}
			rows, err := caller.Credentials()
			if err != nil {
				return err
			}
			return table(in, rows, "NAME WORKSPACE OWNER HOSTS REQUESTS LAST-USED", func(r vault.Row) []string {
				return []string{r.Name, r.Workspace, r.Owner, strings.Join(r.Hosts, ","), fmt.Sprint(r.Requests), timeCell(r.LastUsed)}
			})
		}),
	})
}
