package control

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-ssh/berth/internal/credential"
	"github.com/berth-ssh/berth/internal/textfile"
	"github.com/berth-ssh/berth/internal/vault"
)

func (in *invocation) credentialCommand() *cobra.Command {
	const example = `  ssh shop@berth berth credential list
  berth credential list --workspace shop --json`
	return group("credential", "Manage the credentials that workspaces can use and never hold", example, in.setCredentialCommand(), in.removeCredentialCommand(), &cobra.Command{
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

const ownerUsage = "act for the user `NAME`, as an operator"

func (in *invocation) setCredentialCommand() *cobra.Command {
	var given credential.Given
	var owner string
	c := &cobra.Command{
		Use: "set NAME --hosts H", Short: "Give yourself and your agents a credential, from standard input", Args: exactly(1),
		Long: `Give yourself and your agents a credential, or replace one that you gave. NAME is its variable in new sessions.
The value comes from standard input. On a terminal it is asked for, and not shown.`,
		Example: `  gh auth token | ssh shop@berth berth credential set GITHUB_TOKEN --hosts github.com,api.github.com
  berth credential set GIT_TOKEN --user ada --hosts git.example.com --ask-refs main < token.txt`,
		RunE: in.live(keyed, func(c *cobra.Command, args []string) (err error) {
			if _, err := in.caller.CredentialOwner(owner); err != nil {
				return err
			}
			given.Value, err = in.readValue(c)
			if err != nil {
				return err
			}
			return in.caller.SetCredential(owner, args[0], given)
		}),
	}
	c.Flags().StringSliceVar(&given.Hosts, "hosts", nil, "the `HOSTS` to which the value may go")
	c.Flags().StringVar(&given.Username, "username", "", "the user `NAME` that git sends (default "+credential.DefaultUsername+")")
	c.Flags().StringArrayVar(&given.Allow, "allow", nil, "allow only requests like `RULE`, such as 'GET /*'; may be repeated")
	c.Flags().StringArrayVar(&given.Ask, "ask", nil, "hold requests like `RULE` for a person; may be repeated")
	c.Flags().StringSliceVar(&given.AskRefs, "ask-refs", nil, "hold a git push to these `BRANCHES` for a person")
	c.Flags().StringVar(&owner, "user", "", ownerUsage)
	_ = c.MarkFlagRequired("hosts")
	return c
}

func (in *invocation) readValue(c *cobra.Command) (string, error) {
	if in.console.Terminal() != nil {
		fmt.Fprint(in.stderr, "value: ")
		return in.console.ReadLine(c.Context(), false)
	}
	data, err := in.readAll(c, 4*credential.MaxValue) // enough to show that it is too long, also in UTF-16
	return textfile.Decode(data), err
}

func (in *invocation) removeCredentialCommand() *cobra.Command {
	var owner string
	c := &cobra.Command{
		Use: "remove NAME", Short: "Remove a credential that `credential set` gave; it stops working at once", Args: exactly(1),
		Example: "  ssh shop@berth berth credential remove GITHUB_TOKEN",
		RunE:    in.inDaemon(func(_ *cobra.Command, args []string) error { return in.caller.RemoveCredential(owner, args[0]) }),
	}
	c.Flags().StringVar(&owner, "user", "", ownerUsage)
	return c
}
