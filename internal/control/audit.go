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
)

func (in *invocation) auditCommand() *cobra.Command {
	var follow bool
	var user, head string
	show := &cobra.Command{
		Use: "show", Short: "Print the audit trail, oldest first", Args: exactly(0),
		Example: `  berth audit show --follow
  berth audit show --workspace shop --user coder --json`,
		RunE: in.onTrail(func(c *cobra.Command, dir string) error { return in.showTrail(c, dir, follow, strings.ToLower(user)) }),
	}
	show.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing new records")
	show.Flags().StringVar(&user, "user", "", "print only the records of the user `NAME`")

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
	return group("audit", "Read and verify the audit trail; this needs no daemon", show.Example, show, verify)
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

func (in *invocation) showTrail(c *cobra.Command, dir string, follow bool, user string) error {
	workspace, err := in.picked()
	if err != nil {
		return err
	}
	return audit.Read(c.Context(), dir, follow, func(line []byte) (err error) {
		var r audit.Record
		switch {
		case json.Unmarshal(line, &r) != nil:
			_, err = fmt.Fprintln(in.stderr, "berth: passed over a damaged line; see `berth audit verify`")
		case r.Workspace != cmp.Or(workspace, r.Workspace) || r.User != cmp.Or(user, r.User) && r.By != user:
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
