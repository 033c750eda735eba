package control

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-ssh/berth/internal/workspace"
)

// shownChanges is how many files an undo or a restore lists, unless it is a dry run.
const shownChanges = 20

func (in *invocation) undoCommand() *cobra.Command {
	var r workspace.Rewind
	c := &cobra.Command{
		Use: "undo", Short: "Take back what an agent's commands did to the files, and leave the rest", Args: exactly(0),
		Long: `Take back the latest agent's command that changed files, or all those of a session or since a time. Other changes stay.
If one of those files has changed again since, it changes nothing and exits 1.`,
		Example: `  ssh shop@berth berth undo
  berth undo --workspace shop --user coder --since 12h --dry-run`,
		RunE: in.inWorkspace(func(c *cobra.Command, caller *workspace.Caller, _ []string) error { return in.rewind(c, caller, r) }),
	}
	commandFlags(c, &r.Commands, &r.Paths)
	c.Flags().StringVar(&r.From, "from", "", "only the commands after `CHECKPOINT`")
	c.Flags().StringVar(&r.To, "to", "", "only the commands up to `CHECKPOINT`")
	c.PreRunE = func(c *cobra.Command, _ []string) error { return notEmpty(c, "since", "session", "user", "from", "to") }
	c.Flags().BoolVar(&r.DryRun, "dry-run", false, "only list what it would change")
	c.Flags().BoolVar(&r.Force, "force", false, "also overwrite later changes to the same files")
	return c
}

func (in *invocation) restoreCommand() *cobra.Command {
	var r workspace.Rewind
	c := &cobra.Command{
		Use: "restore {CHECKPOINT | --at TIME}", Short: "Make a workspace's files as they were, whoever has changed them since",
		Example: `  ssh shop@berth berth restore before-upgrade
  berth restore --workspace shop --at 2h --path src/main.go`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 1 {
				r.Checkpoint = args[0]
			}
			if len(args) > 1 || (r.Checkpoint == "") == (r.At == "") {
				return errors.New("give either one checkpoint or --at, and name files with --path")
			}
			return nil
		},
		RunE: in.inWorkspace(func(c *cobra.Command, caller *workspace.Caller, _ []string) error { return in.rewind(c, caller, r) }),
	}
	pathFlag(c, &r.Paths)
	c.Flags().StringVar(&r.At, "at", "", "as they were at `TIME`: a duration ago such as 2h, a date, or an RFC 3339 time")
	c.Flags().BoolVar(&r.DryRun, "dry-run", false, "only list what it would change")
	return c
}

func (in *invocation) rewind(c *cobra.Command, caller *workspace.Caller, r workspace.Rewind) error {
	result, err := caller.Rewind(c.Context(), r, in.console)
	if result.Message == "" {
		return err
	}
	var text strings.Builder
	shown := result.Changes
	if !r.DryRun {
		shown = shown[:min(len(shown), shownChanges)]
	}
	for _, change := range shown {
		fmt.Fprintf(&text, "%-9s %s\n", change.Change, printable(change.Path))
	}
	if more := result.Files - len(shown); more > 0 {
		fmt.Fprintf(&text, "and %d more\n", more)
	}
	if err == nil && result.Refused {
		err = errors.New(result.Message)
	}
	if err == nil {
		text.WriteString(result.Message + "\n")
	}
	return errors.Join(err, in.print(result, "%s", text.String()))
}
