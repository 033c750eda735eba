package control

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-ssh/berth/internal/access"
)

func (in *invocation) webCommands() []*cobra.Command {
	return []*cobra.Command{in.webCommand(), in.tokenCommand()}
}

func (in *invocation) webCommand() *cobra.Command {
	return &cobra.Command{
		Use: "web", Short: "Print a one-time link to the dashboard", Args: exactly(0),
		Long: `Print a link that signs one browser in to the dashboard, with your rights. It works once, within
five minutes (web.link_lifetime). On the host it carries an operator's rights. An agent cannot get one.`,
		Example: `  sudo berth web
  ssh shop@berth berth web`,
		RunE: in.inDaemon(func(*cobra.Command, []string) error {
			if in.WebLink == nil {
				return errors.New("the dashboard is off; an operator turns it on with `listen` under [web], or `berth serve --web 127.0.0.1:2280`")
			}
			link, err := in.WebLink(in.caller)
			if err != nil {
				return err
			}
			return in.print(map[string]string{"url": link}, "%s\n", link)
		}),
	}
}

func (in *invocation) tokenCommand() *cobra.Command {
	return group("token", "Manage the HTTP API's tokens, and the browsers that are signed in", `  berth token add --user coder --name ci
  berth token list`,
		in.addTokenCommand(),
		&cobra.Command{
			Use: "list", Short: "List the tokens, and the browsers that are signed in", Args: exactly(0),
			Example: "  berth token list --json",
			RunE: in.inDaemon(func(*cobra.Command, []string) error {
				rows, err := in.caller.Tokens()
				if err != nil {
					return err
				}
				return table(in, rows, "ID KIND USER CREATED EXPIRES NAME", func(t access.TokenStatus) []string {
					return []string{t.ID, t.Kind, t.User, timeCell(&t.Created), timeCell(t.Expires), t.Name}
				})
			}),
		},
		&cobra.Command{
			Use: "remove ID", Short: "Void a token and end the sessions that it opened, or sign a browser out", Args: exactly(1),
			Example: "  berth token remove k3v7q2m4xa",
			RunE:    in.inDaemon(func(_ *cobra.Command, args []string) error { return in.caller.RemoveToken(args[0]) }),
		},
	)
}

func (in *invocation) addTokenCommand() *cobra.Command {
	var user, name string
	var lifetime time.Duration
	c := &cobra.Command{
		Use: "add --user NAME", Short: "Make a token with a user's rights, and print it once", Args: exactly(0),
		Example: `  TOKEN=$(sudo berth token add --user coder --name ci --expires 30d)
  curl -H "Authorization: Bearer $TOKEN" http://127.0.0.1:2280/api/v1/workspaces`,
		RunE: in.inDaemon(func(*cobra.Command, []string) error {
			status, secret, err := in.caller.AddToken(user, name, lifetime)
			if err != nil {
				return err
			}
			if in.WebLink == nil {
				in.console.Say("the HTTP API is off; turn it on with `listen` under [web]")
			}
			return in.print(struct {
				access.TokenStatus
				Token string `json:"token"`
			}{status, secret}, "%s\n", secret)
		}),
	}
	c.Flags().StringVar(&user, "user", "", "give it the rights of the user `NAME`")
	c.Flags().StringVar(&name, "name", "", "list it as `NAME`")
	c.Flags().Var(durationFlag{&lifetime}, "expires", "refuse it after `T`, such as 30d (default: never)")
	_ = c.MarkFlagRequired("user")
	return c
}
