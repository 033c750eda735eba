package control

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/workspace"
)

func (in *invocation) readCommand() *cobra.Command {
	var query session.Query
	var screen, follow bool
	c := &cobra.Command{
		Use: "read ID [--since SEQ] [--screen] [--follow]", Short: "Print the kept output of a terminal or task", Args: exactly(1),
		Long: `Print the kept output of a terminal or task, at most 1 MiB of it. Sequence numbers count its bytes.
With --json, pass "next" as --since to go on with no gap and no repeat; "skipped" counts bytes that are no longer kept.`,
		Example: `  ssh shop@berth berth read k3v7q2m4xa --json --since 1042
  ssh shop@berth berth read k3v7q2m4xa --screen
  ssh shop@berth berth read k3v7q2m4xa --follow`,
		RunE: in.onSession(noInput, func(c *cobra.Command, h *workspace.Handle, _ []string) error {
			// A client's own terminal must not answer a program's old queries.
			query.Plain = query.Plain || in.console.Terminal() != nil && !in.json
			if follow {
				return h.Follow(c.Context(), query, in.printReading)
			}
			read := func() (session.Reading, error) { return h.Read(query) }
			if screen {
				read = h.Screen
			}
			reading, err := read()
			if err != nil {
				return err
			}
			if screen && !in.json && reading.Text != "" && reading.Text[len(reading.Text)-1] != '\n' {
				reading.Text += "\n"
			}
			if err := in.printReading(reading); err != nil || !reading.More || in.json {
				return err
			}
			return ending(session.Exiting(0, fmt.Sprintf("there is more; go on with --since %d", reading.Next)))
		}),
	}
	c.Flags().Int64Var(&query.Since, "since", 0, "start at the sequence number `SEQ`; a negative one counts back from the end")
	c.Flags().IntVar(&query.Limit, "limit", 0, "print at most `N` bytes")
	c.Flags().BoolVar(&query.Plain, "plain", false, "print the text that the output leaves on a terminal, without escape sequences")
	c.Flags().BoolVar(&screen, "screen", false, "print what the terminal shows now, as text")
	c.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the session ends")
	c.MarkFlagsMutuallyExclusive("screen", "follow")
	c.MarkFlagsMutuallyExclusive("screen", "since")
	return c
}

// printReading keeps berth's own words on stderr, where no program's output can be.
func (in *invocation) printReading(r session.Reading) error {
	if in.json {
		return in.printJSON(r)
	}
	if r.Skipped > 0 {
		in.console.Say(fmt.Sprintf("skipped %d bytes that are no longer kept", r.Skipped))
	}
	_, err := io.WriteString(in.stdout, r.Text)
	for _, note := range r.Notes {
		in.console.Say(printable(note.Text))
	}
	return err
}

func (in *invocation) waitCommand() *cobra.Command {
	var pattern string
	var since int64
	var timeout time.Duration
	c := &cobra.Command{
		Use: "wait ID [--for REGEX] [--timeout T]", Short: "Wait for a session's end, or for text in its output", Args: exactly(1),
		Long: `Wait for a session's end, and exit with its code. With --for, wait for text and exit 0; output
from before the call counts too, unless --since excludes it. At the timeout, exit 124 and leave the session running.`,
		Example: `  ssh shop@berth berth wait k3v7q2m4xa
  ssh shop@berth berth wait k3v7q2m4xa --for "'listening on'" --timeout 30s`,
		RunE: in.onSession(noInput, func(c *cobra.Command, h *workspace.Handle, _ []string) error {
			wait := workspace.Wait{Since: since, Deadline: workspace.After(timeout)}
			if c.Flags().Changed("for") {
				wait.For = &pattern
			}
			result, err := h.Await(c.Context(), wait)
			if err != nil {
				return err
			}
			if err := in.print(result, ""); err != nil {
				return err
			}
			switch outcome := result.Outcome; {
			case result.GaveUp:
				return ending(session.Exiting(session.ExitTimeout, fmt.Sprintf("timed out after %s; %s goes on, so wait again or read its output", timeout, h.ID)))
			case wait.For != nil:
				return nil
			case outcome.Signal != "": // ssh would turn the signal into 255
				return ending(session.Exiting(outcome.Code(), outcome.Message))
			default:
				return ending(outcome)
			}
		}),
	}
	c.Flags().StringVar(&pattern, "for", "", "wait for output that matches `REGEX`, without escape sequences; ^ and $ are those of a line")
	c.Flags().Int64Var(&since, "since", 0, "with --for, look only from the sequence number `SEQ` on")
	c.Flags().Var(durationFlag{&timeout}, "timeout", "give up after `T`, such as 30s")
	return c
}
