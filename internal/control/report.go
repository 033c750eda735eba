package control

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-ssh/berth/internal/patch"
	"github.com/berth-ssh/berth/internal/workspace"
)

// A report gives fewer examples for each agent the more agents there are, so that it fits on a screen of this size.
const (
	reportLines = 24
	reportWidth = 100
)

func (in *invocation) reportCommand() *cobra.Command {
	var since, user string
	c := &cobra.Command{
		Use: "report [--since TIME] [--user NAME]", Short: "Say what each agent has done, and how to see it or take it back", Args: exactly(0),
		Example: `  ssh shop@berth berth report
  berth report --since 7d --user coder --json`,
		RunE: in.inDaemon(func(c *cobra.Command, _ []string) error {
			name, err := in.picked()
			if err != nil {
				return err
			}
			rows, err := in.caller.Report(c.Context(), since, user, name)
			switch {
			case err != nil:
				return err
			case in.json:
				return table(in, rows, "", nil)
			case len(rows) == 0:
				return in.print(nil, "no agent has been at work in that time; --since goes further back\n")
			}
			return in.print(nil, "%s", reportText(rows))
		}),
	}
	c.Flags().StringVar(&since, "since", "", "from `TIME` on: a duration such as 12h, a date, or an RFC 3339 time (default 24h)")
	c.Flags().StringVar(&user, "user", "", "only the agent, or agent's program, `NAME`")
	return c
}

func reportText(rows []workspace.Activity) string {
	for examples := 3; ; examples-- {
		var lines []string
		for _, row := range rows {
			lines = append(lines, activityLines(row, examples)...)
		}
		if len(lines) < reportLines || examples == 0 {
			return strings.Join(lines, "\n") + "\n"
		}
	}
}

func activityLines(a workspace.Activity, examples int) []string {
	lines := []string{printable(fmt.Sprintf("%s in %s: %s, %d failed, %d refused, %s changed, %d waiting, %s of CPU",
		agentName(a.User, a.Program), a.Workspace, patch.Count(a.Commands, "command"), a.Failed, a.Refused, patch.Count(a.Files, "file"),
		a.OpenRequests, time.Duration(a.CPUSeconds*float64(time.Second)).Round(100*time.Millisecond)))}
	add := func(label, text string) {
		if text != "" {
			lines = append(lines, fmt.Sprintf("  %-8s %s", label, text))
		}
	}
	list := func(label string, commands []string, most int) {
		for _, command := range commands[:min(len(commands), most)] {
			add(label, shorten(printable(command)))
		}
	}
	var waiting []string
	for _, request := range a.Waiting {
		waiting = append(waiting, request.ID+"  "+cmp.Or(request.Command, request.Prompt))
	}
	list("ran", a.LastRan, examples)
	list("failed", a.LastFailed, examples)
	list("refused", a.LastRefused, examples)
	list("waits", waiting, max(examples, 1))
	add("problem", a.Problem)
	add("see", a.Diff)
	add("undo", a.Undo)
	return lines
}

func shorten(text string) string {
	const room = reportWidth - len("  refused  ")
	if runes := []rune(text); len(runes) > room {
		return string(runes[:room-1]) + "…"
	}
	return text
}
