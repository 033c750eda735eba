package control

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/state"
	"github.com/berth-ssh/berth/internal/trail"
	"github.com/berth-ssh/berth/internal/workspace"
)

func (in *invocation) auditCommand() *cobra.Command {
	var follow bool
	var filter trail.Filter
	var since, until, head string
	show := &cobra.Command{
		Use: "show", Short: "Print the audit trail, oldest first", Args: exactly(0),
		Example: `  berth audit show --follow
  berth audit show --workspace shop --user coder --since 12h --json`,
		RunE: in.onTrail(func(c *cobra.Command, dir string) error {
			if err := parseSpan(since, until, &filter.Since, &filter.Until); err != nil {
				return err
			}
			return in.showTrail(c, dir, follow, filter)
		}),
	}
	show.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing new records")
	show.Flags().StringVar(&filter.User, "user", "", "print only the records of the user `NAME`")
	show.Flags().StringVar(&filter.Session, "session", "", "print only the records of the session `ID`")
	show.Flags().StringVar(&filter.Request, "request", "", "print only the records of the request `ID`, and the session that it let start")
	show.Flags().StringVar(&since, "since", "", "print only from `TIME` on: a duration such as 12h, a date, or an RFC 3339 time")
	show.Flags().StringVar(&until, "until", "", "print only up to `TIME`")
	show.MarkFlagsMutuallyExclusive("follow", "until")

	verify := &cobra.Command{
		Use: "verify", Short: "Check that no record was edited, removed or moved", Args: exactly(0),
		Long: `Check that no record was edited, removed or moved, and print the head: the hash of the last record.
Keep the head on another machine. Given back with --head, it also shows a cut or rewritten trail.
On damage, this names the first bad record and exits 1.`,
		Example: `  berth audit verify
  berth audit verify --head "$(cat last-head)"`,
		RunE: in.onTrail(func(c *cobra.Command, dir string) error { return in.verifyTrail(c, dir, head) }),
	}
	verify.Flags().StringVar(&head, "head", "", "require a record with this `HASH`, from an earlier run")
	return group("audit", "Read and verify the audit trail; this needs no daemon", show.Example, show, in.whoCommand(), verify)
}

func (in *invocation) whoCommand() *cobra.Command {
	var at string
	c := &cobra.Command{
		Use: "who --at TIME", Short: "List the sessions that were open at a moment", Args: exactly(0),
		Example: `  berth audit who --at 2026-01-31T03:00:00+01:00 --workspace shop
  berth audit who --at 2h --json`,
		PreRunE: func(c *cobra.Command, _ []string) error { return notEmpty(c, "at") },
		RunE: in.onTrail(func(c *cobra.Command, dir string) error {
			moment, badTime := workspace.ParseSince(at)
			name, badName := in.picked()
			if err := cmp.Or(badTime, badName); err != nil {
				return err
			}
			rows, err := trail.Who(c.Context(), dir, moment, name)
			if err != nil {
				return err
			}
			return table(in, rows, "USER WORKSPACE SESSION KIND OPENED CLOSED REASON ATTACHED", func(p trail.Presence) []string {
				return []string{p.User, p.Workspace, p.Session, p.Kind, timeCell(p.Opened), timeCell(p.Closed), p.Reason, strings.Join(p.Attached, ",")}
			})
		}),
	}
	c.Flags().StringVar(&at, "at", "", "at `TIME`: a duration ago such as 2h, a date and time in UTC, or an RFC 3339 time")
	_ = c.MarkFlagRequired("at")
	return c
}

// onTrail reads the files directly on the host, and needs an operator over SSH.
func (in *invocation) onTrail(run func(c *cobra.Command, dir string) error) runner {
	return in.anywhere(func(c *cobra.Command, _ []string) (err error) {
		var dir string
		if in.caller != nil {
			dir, err = in.caller.AuditDir()
		} else if dir, err = config.StateDir(in.source); err == nil {
			dir = state.AuditDir(dir)
		}
		if err == nil {
			err = run(c, dir)
		}
		if errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("%w; run this command with sudo", err)
		}
		return err
	})
}

func (in *invocation) showTrail(c *cobra.Command, dir string, follow bool, filter trail.Filter) (err error) {
	filter.Workspace, err = in.picked()
	if err != nil {
		return err
	}
	return audit.Read(c.Context(), dir, follow, func(line []byte) (err error) {
		var r audit.Record
		switch {
		case json.Unmarshal(line, &r) != nil:
			_, err = fmt.Fprintln(in.stderr, "berth: passed over a damaged line; see `berth audit verify`")
		case !filter.Matches(r):
		case in.json:
			_, err = fmt.Fprintf(in.stdout, "%s\n", line)
		default:
			_, err = fmt.Fprintln(in.stdout, printable(describe(r)))
		}
		return err
	})
}

// describe leaves the hashes to --json.
func describe(r audit.Record) string {
	text := fmt.Sprintf("%d %s %-16s", r.Seq, timeCell(&r.Time), r.Event)
	exit := ""
	if r.Exit != nil {
		exit = fmt.Sprint(*r.Exit)
	}
	for _, field := range [][2]string{
		{"user", r.User}, {"workspace", r.Workspace}, {"session", r.Session}, {"kind", r.Kind}, {"remote", r.Remote},
		{"reason", r.Reason}, {"exit", exit}, {"signal", r.Signal}, {"family", r.Family}, {"rule", r.Rule}, {"by", r.By},
		{"request", r.Request}, {"approver", r.Approver},
		{"count", fmt.Sprint(r.Count)}, {"through", fmt.Sprint(r.Through)},
	} {
		if name, value := field[0], field[1]; value != "" && (value != "0" || name != "count" && name != "through") {
			text += " " + name + "=" + value
		}
	}
	return strings.TrimRight(text, " ")
}

func (in *invocation) verifyTrail(c *cobra.Command, dir, head string) error {
	// An empty --head is most likely an unset variable, and must not pass for a check.
	if hash, err := hex.DecodeString(head); c.Flags().Changed("head") && (err != nil || len(hash) != 32) {
		return errors.New("--head takes the 64 hexadecimal digits that an earlier `berth audit verify` printed")
	}
	report, err := audit.Verify(c.Context(), dir, head)
	if damage := new(audit.DamageError); errors.As(err, &damage) && in.json {
		_ = in.printJSON(struct {
			OK bool `json:"ok"`
			*audit.DamageError
		}{false, damage})
	}
	if err != nil {
		return err
	}
	if report.Torn && !in.json {
		fmt.Fprintln(in.stderr, "berth: the trail ends in part of a line, as after a crash; the next start of the daemon repairs and notes it")
	}
	return in.print(struct {
		OK bool `json:"ok"`
		audit.Report
	}{true, report}, "ok: %d records, %d to %d\nhead: %s\n", report.Records, report.First, report.Last, report.Head)
}
