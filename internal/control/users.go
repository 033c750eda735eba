package control

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/directions"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/names"
)

func (in *invocation) userCommand() *cobra.Command {
	return group("user", "Manage the users that are kept in the state directory", `  berth user add coder --role agent --workspaces shop
  berth user list`,
		in.addUserCommand(), in.setUserCommand(), in.keyCommand(),
		&cobra.Command{
			Use: "list", Short: "List all users, the configured ones too", Args: exactly(0),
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
		workspaces := strings.Join(u.Workspaces, ",")
		if u.Obstacle != "" {
			workspaces = "none: " + u.Obstacle
		} else if u.Role == identity.Operator {
			workspaces = "all"
		}
		return []string{u.Name, string(u.Role), workspaces, u.Policy, u.Owner, u.Source, strings.Join(u.Keys, ",")}
	})
}

// userFlags are the settings that `user add` and `user set` share.
type userFlags struct {
	in                                  *invocation
	set                                 *pflag.FlagSet
	role, owner, policy, shell, workdir string
	workspaces                          []string
	maxWorkspaces                       uint16
	forwarding                          bool
}

func (in *invocation) newUserFlags(c *cobra.Command) *userFlags {
	f := &userFlags{in: in, set: c.Flags()}
	f.set.StringVar(&f.role, "role", "", "`ROLE` is operator, member or agent")
	f.set.StringSliceVar(&f.workspaces, "workspaces", nil, "the workspaces that they may use: `PATTERNS` such as shop,scratch-*")
	f.set.StringVar(&f.owner, "owner", "", "the person `NAME` without whom this agent has no access")
	f.set.StringVar(&f.policy, "policy", "", "the policy `NAME` (default: guarded for agents, people for the others)")
	f.set.StringVar(&f.shell, "shell", "", "the shell's `PATH` in a workspace (default /bin/bash)")
	f.set.StringVar(&f.workdir, "workdir", "", "start their sessions in `DIR` of the workspace, and keep --cwd within it")
	f.set.Uint16Var(&f.maxWorkspaces, "max-workspaces", identity.DefaultMaxWorkspaces, "let them make `N` workspaces")
	f.set.BoolVar(&f.forwarding, "forwarding", false, "let them forward ports, or with =false forbid it (default: all but agents may)")
	return f
}

// apply changes what was given on the command line. An empty value restores the default.
func (f *userFlags) apply(u *identity.User) error {
	var errs []error
	f.set.Visit(func(flag *pflag.Flag) {
		if err := f.applyOne(u, flag.Name); err != nil {
			errs = append(errs, fmt.Errorf("--%s: %w", flag.Name, err))
		}
	})
	if u.Role != identity.Agent && !f.set.Changed("owner") {
		u.Owner = ""
	}
	return errors.Join(errs...)
}

func (f *userFlags) applyOne(u *identity.User, flag string) (err error) {
	switch flag {
	case "role":
		u.Role, err = identity.ParseRole(f.role)
	case "forwarding":
		u.Forwarding = &f.forwarding
	case "max-workspaces":
		u.MaxWorkspaces = int(f.maxWorkspaces)
	case "workspaces":
		u.Workspaces = make([]string, len(f.workspaces))
		for i := 0; i < len(f.workspaces) && err == nil; i++ {
			u.Workspaces[i], err = names.ParsePattern(strings.TrimSpace(f.workspaces[i]))
		}
	case "owner":
		u.Owner = ""
		if f.owner != "" {
			u.Owner, err = names.Parse(f.owner)
		}
	case "policy":
		u.Policy = strings.ToLower(f.policy)
		if u.Policy != "" {
			_, err = f.in.caller.Policy(u.Policy)
		}
	case "workdir":
		u.Workdir = ""
		if f.workdir != "" {
			u.Workdir, err = identity.ParseWorkdir(f.workdir)
		}
	case "shell":
		u.Shell = f.shell
		if u.Shell != "" {
			err = identity.CheckShell(u.Shell)
		}
	}
	return err
}

func (in *invocation) addUserCommand() *cobra.Command {
	c := &cobra.Command{
		Use: "add NAME --role ROLE", Short: "Add a user", Args: exactly(1),
		Long: `Add a user. Without --key, berth makes a key and prints how to use it. On the host it keeps
the private half in the state directory. Over SSH it prints it once, and keeps no copy.`,
		Example: `  berth user add ada --role member --key ada.pub --workspaces 'shop,scratch-*'
  berth user add coder --role agent --workspaces shop --owner ada
  ssh shop@berth berth user add ada --role operator --key - < ada.pub`,
	}
	flags := in.newUserFlags(c)
	_ = c.MarkFlagRequired("role")
	c.RunE = in.withKeys(c, func(args []string, keys []identity.Key) error {
		name, err := names.Parse(args[0])
		if err != nil {
			return err
		}
		user := identity.User{Name: name, Keys: keys, MaxWorkspaces: identity.DefaultMaxWorkspaces}
		if err := flags.apply(&user); err != nil {
			return err
		}
		private, err := in.caller.AddUser(user)
		if err != nil {
			return err
		}
		if user.Role != identity.Operator && len(user.Workspaces) == 0 {
			fmt.Fprintf(in.stderr, "berth: %s has no workspace yet; grant some with `berth user set %[1]s --workspaces NAME`\n", name)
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
  berth user set ada --role operator`,
	}
	flags := in.newUserFlags(c)
	c.RunE = in.inDaemon(func(c *cobra.Command, args []string) error {
		return in.caller.ChangeUser(args[0], func(u *identity.User) error {
			if !slices.ContainsFunc([]string{"role", "workspaces", "owner", "policy", "shell", "workdir", "max-workspaces", "forwarding"}, c.Flags().Changed) {
				return errors.New("nothing to change; see `berth user set --help`")
			}
			return flags.apply(u)
		})
	})
	return c
}
