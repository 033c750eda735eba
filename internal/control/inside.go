package control

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/workspace"
)

// Inside answers a process in a workspace. It is for workspace.Options.
func (c Commands) Inside(ctx context.Context, caller *workspace.Caller, args []string, stdout, stderr io.Writer) int {
	con := console.New(console.Streams{In: strings.NewReader(""), Out: stdout, Err: stderr, Connected: ctx}, nil)
	outcome := c.run(ctx, caller, args, con)
	con.Say(outcome.Message)
	return outcome.Code()
}

// insideTree has only the commands that need no identity.
func (in *invocation) insideTree() *cobra.Command {
	root := group("berth", "What a process in a workspace can ask of berth", "  berth install ripgrep\n  berth history --digest", in.historyCommand(), in.installCommand())
	root.FParseErrWhitelist.UnknownFlags = true
	root.RunE = func(c *cobra.Command, args []string) error {
		if len(args) == 0 {
			return c.Help()
		}
		return problem.Refused("inside a workspace there is only `berth history` and `berth install`, " +
			"since a process has no identity of its own; send other commands over SSH, as in `ssh HOST berth list`")
	}
	return root
}
