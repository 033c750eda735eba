package control

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/directions"
	"github.com/berth-ssh/berth/internal/identity"
)

func (in *invocation) userCommand() *cobra.Command {
	return group("user", "Manage the users that are kept in the state directory", `  berth user add coder --role agent --workspaces shop
  berth user list`,
		in.addUserCommand(), in.setUserCommand(), in.keyCommand(),
		&cobra.Command{
			Use: "list", Short: "List all users, or for a member themselves and their agents", Args: exactly(0),
			Example: "  berth user list --json",
			RunE:    in.inDaemon(func(*cobra.Command, []string) error { return in.listUsers() }),
		},
		&cobra.Command{
			Use: "remove NAME", Short: "Remove a user, and end their sessions and those of their agents", Args: exactly(1),
			Example: "  berth user remove coder",
			RunE:    in.inDaemon(func(_ *cobra.Command, args []string) error { return in.caller.RemoveUser(args[0]) }),
		},
	)
}

func (in *invocation) listUsers() error {
	rows, err := in.caller.Users()
	if err != nil {
		return err
	}
	return table(in, rows, "NAME ROLE WORKSPACES POLICY OWNER SOURCE KEYS", func(u access.UserStatus) []string {
		workspaces := strings.Join(slices.Concat(u.Workspaces, u.Shared), ",")
		if u.Obstacle != "" {
			workspaces = "none: " + u.Obstacle
		} else if u.Role == identity.Operator {
			workspaces = "all"
		}
		return []string{u.Name, string(u.Role), workspaces, u.Policy, u.Owner, u.Source, strings.Join(u.Keys, ",")}
	})
}

// userFlags gives c the settings that `user add` and `user set` share. The result says which were given.
func userFlags(c *cobra.Command) func() access.UserEdit {
	set := c.Flags()
	role := set.String("role", "", "`ROLE` is operator, member or agent")
	workspaces := set.StringSlice("workspaces", nil, "the workspaces that they may use: `PATTERNS` such as shop,scratch-*")
	owner := set.String("owner", "", "the person `NAME` without whom this agent has no access")
	policy := set.String("policy", "", "the policy `NAME` (default: guarded for agents, people for the others)")
	shell := set.String("shell", "", "the shell's `PATH` in a workspace (default /bin/bash)")
	workdir := set.String("workdir", "", "start their sessions in `DIR` of the workspace, and keep --cwd within it")
	most := set.Uint16("max-workspaces", identity.DefaultMaxWorkspaces, "let them make `N` workspaces")
	forwarding := set.Bool("forwarding", false, "let them forward ports, or with =false forbid it (default: all but agents may)")
	env := set.StringArray("env", nil, "give their sessions the variable `K=V`, or with K= no longer; may be repeated")
	return func() access.UserEdit {
		return access.UserEdit{
			Role: given(set, "role", role), Workspaces: given(set, "workspaces", workspaces), Owner: given(set, "owner", owner),
			Policy: given(set, "policy", policy), Shell: given(set, "shell", shell), Workdir: given(set, "workdir", workdir),
			MaxWorkspaces: given(set, "max-workspaces", new(int(*most))), Forwarding: given(set, "forwarding", forwarding), Env: *env,
		}
	}
}

func given[T any](set *pflag.FlagSet, flag string, value *T) *T {
	if !set.Changed(flag) {
		return nil
	}
	return value
}

func (in *invocation) addUserCommand() *cobra.Command {
	c := &cobra.Command{
		Use: "add NAME --role ROLE", Short: "Add a user", Args: exactly(1),
		Long: `Add a user. Without --key, berth makes a key and prints how to use it. On the host it keeps
the private half in the state directory. Over SSH it prints it once, and keeps no copy.

With self_service, a member adds agents of their own. Those never have more than the member has.`,
		Example: `  berth user add ada --role member --key ada.pub --workspaces 'shop,scratch-*'
  berth user add coder --role agent --workspaces shop --owner ada
  ssh shop@berth berth user add ada --role operator --key - < ada.pub`,
	}
	edit := userFlags(c)
	_ = c.MarkFlagRequired("role")
	c.RunE = in.withKeys(c, func(args []string, keys []identity.Key) error {
		user, err := in.caller.NewUser(args[0], edit(), keys)
		if err != nil {
			return err
		}
		private, err := in.caller.AddUser(user)
		if err != nil {
			return err
		}
		if user.Role != identity.Operator && len(user.Workspaces) == 0 {
			fmt.Fprintf(in.stderr, "berth: %s has no workspace yet; grant some with `berth user set %[1]s --workspaces NAME`\n", user.Name)
		}
		if user.Role == identity.Agent {
			in.console.Say(in.caller.JournalHint(user))
		}
		return in.introduce(user, string(private))
	})
	return c
}

// introduce tells a new user how to connect.
func (in *invocation) introduce(user identity.User, privateKey string) error {
	way, err := in.caller.Directions(user.Name)
	if err != nil {
		return err
	}
	if in.json {
		return in.printJSON(struct {
			Name string        `json:"name"`
			Role identity.Role `json:"role"`
			directions.Directions
			PrivateKey string `json:"private_key,omitempty"`
		}{user.Name, user.Role, way, privateKey})
	}
	to, key := in.stdout, ""
	if privateKey != "" {
		// The key stands alone on standard output, so that it can be redirected into its file.
		to, key = in.stderr, fmt.Sprintf("Save the private key as %s, with mode 600; berth keeps no copy.\n", way.IdentityFile)
		fmt.Fprint(in.stdout, privateKey)
	}
	place := "For their ~/.ssh/config"
	if user.Role == identity.Agent {
		place = "For a file of its own, which it names with ssh's option -F. In your ~/.ssh/config, a `Host *` block would lend it your keys"
	}
	_, err = fmt.Fprintf(to, "Added %s, with the role %s.\n%s\n%s:\n\n%s\nConnect with:\n\n  %s\n", user.Name, user.Role, key, place, way.Config, way.Command)
	return err
}

func (in *invocation) setUserCommand() *cobra.Command {
	c := &cobra.Command{
		Use: "set NAME", Short: "Change a user; what they lose ends at once", Args: exactly(1),
		Long: "Change the settings that are given. An empty value restores the default. What the user loses ends at once.",
		Example: `  berth user set coder --workspaces 'shop,scratch-*'
  berth user set coder --grant api --revoke shop
  berth user set ada --env GIT_AUTHOR_EMAIL=ada@example.com`,
	}
	edit := userFlags(c)
	grant := c.Flags().StringSlice("grant", nil, "add `PATTERNS` to their workspaces, and keep the rest")
	revoke := c.Flags().StringSlice("revoke", nil, "take `PATTERNS` out of their workspaces, and keep the rest")
	c.RunE = in.inDaemon(func(_ *cobra.Command, args []string) error {
		change := edit()
		change.Grant, change.Revoke = *grant, *revoke
		return in.caller.SetUser(args[0], change)
	})
	return c
}
