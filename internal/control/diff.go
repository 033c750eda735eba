package control

import (
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/patch"
	"github.com/berth-ssh/berth/internal/workspace"
)

// commandFlags adds those that pick agents' commands, and files.
func commandFlags(c *cobra.Command, commands *workspace.Commands, paths *[]string) {
	c.Flags().StringVar(&commands.Since, "since", "", "from `TIME` on: a duration such as 12h, a date, or an RFC 3339 time")
	c.Flags().StringVar(&commands.Session, "session", "", "only an agent's commands in the session `ID`")
	c.Flags().StringVar(&commands.User, "user", "", "only the commands of the agent, or agent's program, `NAME`")
	pathFlag(c, paths)
	c.PreRunE = func(c *cobra.Command, _ []string) error { return notEmpty(c, "since", "session", "user") }
}

func pathFlag(c *cobra.Command, paths *[]string) {
	c.Flags().StringArrayVar(paths, "path", nil, "only the file or directory `PATH`; it can be repeated")
}

func (in *invocation) diffCommand() *cobra.Command {
	var d workspace.Diff
	var stat, color bool
	inDaemon := in.inWorkspace(func(c *cobra.Command, caller *workspace.Caller, args []string) error {
		args = append(args, "", "")
		d.From, d.To, d.Contents = args[0], args[1], !in.json
		if !c.Flags().Changed("color") {
			color = in.console.Terminal() != nil
		}
		writer := patch.Writer{To: in.stdout, Color: color, Stat: stat, Paths: d.Paths}
		remark, err := caller.Diff(c.Context(), d, in.console, func(change checkpoint.Change) error {
			if in.json {
				return in.printJSON(workspace.AsRow(change))
			}
			return writer.Write(change)
		})
		if err != nil {
			return err
		}
		defer in.console.Say(remark)
		return writer.Close()
	})
	c := &cobra.Command{
		Use: "diff [FROM [TO]]", Short: "Show how a workspace's files have changed, as a patch",
		Long: `Show how a workspace's files have changed between two checkpoints, as a patch that git applies.
Without TO it is up to now. Without FROM it is since an agent's latest work began, or since the last checkpoint that was asked for.`,
		Example: `  ssh shop@berth berth diff --since 12h --stat
  ssh shop@berth berth diff before-upgrade --path src | git apply`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 2 || slices.Contains(args, "") {
				return errors.New("name at most two checkpoints, and files with --path")
			}
			return nil
		},
		RunE: func(c *cobra.Command, args []string) error {
			if file, ok := in.stdout.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" {
				in.args = append([]string{"--color=true"}, in.args...) // the daemon does not see this terminal
			}
			return inDaemon(c, args)
		},
	}
	commandFlags(c, &d.Commands, &d.Paths)
	c.Flags().BoolVar(&stat, "stat", false, "print a line for each file")
	c.Flags().BoolVar(&color, "color", false, "colour it, which is the default on a terminal; --color=false does not")
	return c
}
