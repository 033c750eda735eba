package control

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-ssh/berth/internal/journal"
	"github.com/berth-ssh/berth/internal/workspace"
)

func (in *invocation) historyCommand() *cobra.Command {
	q := journal.Query{Limit: math.MaxInt}
	var since, until string
	var digest bool
	c := &cobra.Command{
		Use: "history [--user NAME] [--since TIME] [--until TIME] [--search TEXT] [--failed] [--digest]", Short: "List the commands in a workspace's journal", Args: exactly(0),
		Long: `List the commands in a workspace's journal, oldest first. --json adds the end of each one's output.
A command marked ~ was reconstructed from the keys that were typed.`,
		Example: `  ssh shop@berth berth history --user coder --since 12h
  berth history --digest    inside the workspace`,
		RunE: in.inWorkspace(func(_ *cobra.Command, caller *workspace.Caller, _ []string) error {
			if digest {
				text, err := caller.Digest()
				if err != nil || text == "" {
					return err
				}
				return in.print(map[string]any{"text": text, "untrusted": true}, "%s", text)
			}
			if err := parseSpan(since, until, &q.Since, &q.Until); err != nil {
				return err
			}
			entries, _, err := caller.History(q)
			if err != nil {
				return err
			}
			return table(in, entries, "TIME USER BY RESULT TOOK DIRECTORY COMMAND", historyCells)
		}),
	}
	c.Flags().StringVar(&q.User, "user", "", "list only what the user or agent's program `NAME` ran")
	c.Flags().StringVar(&since, "since", "", "list only from `TIME` on: a duration such as 12h, a date, or an RFC 3339 time")
	c.Flags().StringVar(&until, "until", "", "list only up to `TIME`")
	c.Flags().StringVar(&q.Text, "search", "", "list only the commands that have `TEXT`, in any letter case")
	c.Flags().BoolVar(&q.Failed, "failed", false, "list only what failed or was refused")
	c.Flags().BoolVar(&digest, "digest", false, "print what is new to you, in at most 1,200 characters")
	for _, filter := range []string{"user", "since", "until", "search", "failed"} {
		c.MarkFlagsMutuallyExclusive("digest", filter)
	}
	return c
}

// parseSpan reads --since and --until.
func parseSpan(since, until string, from, to *time.Time) (err error) {
	*from, err = workspace.ParseSince(since)
	if err == nil {
		*to, err = workspace.ParseSince(until)
	}
	return err
}

func historyCells(e journal.Entry) []string {
	result, took, command := cmp.Or(e.Signal, e.Reason), "", e.Command
	if e.Exit != nil {
		result = fmt.Sprint(*e.Exit)
	}
	if e.DurationMS > 0 || e.Exit != nil {
		took = (time.Duration(e.DurationMS) * time.Millisecond).String()
	}
	if e.Reconstructed {
		command = "~ " + command
	}
	return []string{timeCell(&e.Time), e.User, cmp.Or(e.Program, e.By), result, took, e.Directory, command}
}

func (in *invocation) recordingCommand() *cobra.Command {
	return &cobra.Command{
		Use: "recording ID", Short: "Print a recorded terminal's output, as asciicast v2", Args: exactly(1),
		Example: "  ssh shop@berth berth recording k3v7q2m4xa > debug.cast && asciinema play debug.cast",
		RunE:    in.inDaemon(func(_ *cobra.Command, args []string) error { return in.caller.Recording(args[0], in.stdout) }),
	}
}
