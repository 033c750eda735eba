package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/judge"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/patch"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/policy"
)

// Rewind asks for an undo of Commands, or with Checkpoint or At for a restore.
type Rewind struct {
	Commands
	// From and To narrow an undo to the commands between these two checkpoints.
	From, To       string
	Checkpoint, At string
	Paths          []string
	// Subroot narrows the user's workdir.
	Subroot       string
	DryRun, Force bool
	// Patience shortens the wait for a person's approval, unless it is nil.
	Patience *time.Duration
}

// Rewound is what an undo or a restore did, or would do. Each list has at most 1,000 paths.
type Rewound struct {
	Files   int                 `json:"files"`
	Changes []checkpoint.Change `json:"changes"`
	// Conflicts have changed again since, and Unsure may be the work of others. Refused says that these have stopped it.
	Conflicts []string `json:"conflicts,omitempty"`
	Unsure    []string `json:"unsure,omitempty"`
	Refused   bool     `json:"refused,omitempty"`
	// Left are not covered by the checkpoints.
	Left []string `json:"left,omitempty"`
	// Return is the checkpoint whose restore takes it back.
	Return  string `json:"return,omitempty"`
	Message string `json:"message"`
}

func (r Rewind) verb() string {
	if r.Checkpoint != "" || r.At != "" {
		return checkpoint.Restore
	}
	return checkpoint.Undo
}

// rewinding is one Rewind under way.
type rewinding struct {
	Rewind
	caller  *Caller
	user    identity.User
	view    view
	con     *console.Console
	request checkpoint.Rewind
	consent judge.Consent
}

// Rewind changes the files of the caller's workspace. An agent needs a person's approval for more than its own commands. con may be nil.
func (c *Caller) Rewind(ctx context.Context, request Rewind, con *console.Console) (Rewound, error) {
	r := &rewinding{Rewind: request, caller: c, con: con}
	if err := r.check(); err != nil {
		return Rewound{}, err
	}
	if r.user.Role == identity.Agent && !r.DryRun {
		why := "it overwrites work that may be someone else's"
		if r.verb() == checkpoint.Undo && !r.Force {
			r.request.OnlyOf = r.user.Name
			if result, err := r.run(ctx); !errors.Is(err, checkpoint.ErrOthers) {
				return result, err
			}
			r.request.OnlyOf, why = "", "it takes back the commands of others"
		}
		if err := r.ask(ctx, why); err != nil {
			return Rewound{}, err
		}
	}
	return r.run(ctx)
}

func (r *rewinding) check() error {
	user, w, err := r.caller.withFiles()
	switch {
	case err != nil:
		return err
	case w == nil:
		return lifecycle.NoWorkspace(r.caller.Workspace())
	case r.Checkpoint != "" && r.At != "":
		return errors.New("name either a checkpoint or a time")
	case r.Checkpoint != "" && r.caller.core.checkpointID(w.Name, r.Checkpoint) == "": // before a person is asked about it
		return fmt.Errorf("there is no checkpoint %.70q; it may have expired, so see `berth checkpoint list`", r.Checkpoint)
	}
	if err := r.caller.checkpointsOn(); err != nil {
		return err
	}
	r.user = user
	r.view, err = r.caller.view(user, r.Subroot)
	if err != nil {
		return err
	}
	r.request = checkpoint.Rewind{By: authorOf(user), To: r.Checkpoint, DryRun: r.DryRun, Force: r.Force}
	var atErr, sinceErr error
	r.request.At, atErr = ParseSince(r.At)
	r.request.Selection, sinceErr = r.parse()
	r.request.After, r.request.Through = r.From, r.To
	if r.verb() == checkpoint.Restore {
		r.request.Paths, err = r.view.scope(r.Paths)
	} else { // a command may have gone beyond its workdir
		r.request.Paths, err = r.view.resolve(r.Paths)
	}
	return errors.Join(atErr, sinceErr, err)
}

// ask shows a person the command that would do the same.
func (r *rewinding) ask(ctx context.Context, why string) error {
	c := r.caller
	args := []string{"berth", r.verb(), r.Checkpoint}
	for _, flag := range [][2]string{{"--at", r.At}, {"--session", r.Session}, {"--since", r.Since}, {"--user", r.User}, {"--from", r.From}, {"--to", r.To}} {
		if flag[1] != "" {
			args = append(args, flag[:]...)
		}
	}
	for _, path := range r.request.Paths {
		args = append(args, "--path", asText(path))
	}
	if r.Force {
		args = append(args, "--force")
	}
	q := judge.Question{User: r.user, Record: c.Record("", r.user.Role), Dir: identity.Home}
	q.Text = judge.Quote(slices.DeleteFunc(args, func(arg string) bool { return arg == "" }), nil)
	q.Decision = policy.Decision{Verdict: policy.Ask, Family: "checkpoints", Rule: r.verb(), Reason: why}
	q.Record.CommandHash = c.core.judge.Hash(q.Text)
	var err error
	r.consent, err = c.ask(ctx, q, r.Patience, r.con)
	return err
}

func (r *rewinding) run(ctx context.Context) (Rewound, error) {
	var done checkpoint.Rewound
	err := r.caller.look(ctx, r.verb(), r.con, func(ctx context.Context, run *lifecycle.Run, files backend.Files, look checkpoint.Look) (err error) {
		r.request.Look = look
		r.request.Begin = func(way checkpoint.Checkpoint) (context.Context, error) {
			return run.Context(), r.begin(way) // a client that goes away leaves no half of it
		}
		done, err = files.Rewind(ctx, r.request)
		return err
	})
	result := r.result(done)
	switch {
	case err != nil && done.Return.ID != "":
		return result, problem.New(1, "%v\nsome files may have changed; the same command finishes the work, and `%s` takes it back", err, r.wayBack(done.Return))
	case err != nil:
		return Rewound{}, err
	case result.Refused && !r.DryRun, done.Skipped.Any():
		return result, errors.New(result.Message)
	}
	return result, nil
}

func (r *rewinding) wayBack(way checkpoint.Checkpoint) string {
	if r.caller.OnHost() {
		return "berth restore " + way.ID + " --workspace " + r.caller.Workspace()
	}
	return "berth restore " + way.ID
}

// begin comes before the first file is changed.
func (r *rewinding) begin(way checkpoint.Checkpoint) error {
	c := r.caller
	if _, err := c.User(); err != nil {
		return err
	}
	record := c.Record("checkpoint."+r.verb(), r.user.Role)
	record.Checkpoint, record.Request, record.Approver = way.ID, r.consent.Request, r.consent.Approver
	if err := c.core.auditor.Audit(record, r.user.Role, "the "+r.verb()); err != nil {
		return err
	}
	if r.con != nil {
		r.con.Say(fmt.Sprintf("the files are saved as they are now; `%s` returns to them", r.wayBack(way)))
	}
	return nil
}

func (r *rewinding) result(done checkpoint.Rewound) Rewound {
	v := r.view
	result := Rewound{
		Files: done.Files, Changes: []checkpoint.Change{}, Conflicts: v.names(done.Conflicts), Unsure: v.names(done.Unsure),
		Refused: done.Refused() && !r.Force, Left: v.names(done.Left), Return: done.Return.ID,
	}
	for _, change := range done.Changes {
		if v.has(change.Path) && (r.DryRun || !result.Refused) {
			result.Changes = append(result.Changes, AsRow(v.redacted(change)))
		}
	}
	if result.Refused && !r.DryRun {
		result.Files = 0
	}
	result.Message = strings.Join(r.sentences(done, result), "\n")
	return result
}

func (r *rewinding) sentences(done checkpoint.Rewound, result Rewound) (lines []string) {
	what := "undo the work of " + describe(done.Authors)
	if r.verb() == checkpoint.Restore && done.Restored.ID == "" {
		return []string{"no file has changed since then"}
	}
	if r.verb() == checkpoint.Restore {
		what = fmt.Sprintf("restore %s, of %s", done.Restored.ID, done.Restored.Time.Format(time.RFC3339))
	}
	switch files := patch.Count(done.Files, "file"); {
	case result.Refused:
		lines = append(lines, "nothing was changed: it is not safe to "+what)
	case r.DryRun:
		lines = append(lines, fmt.Sprintf("it would change %s to %s", files, what))
	default:
		lines = append(lines, fmt.Sprintf("changed %s to %s", files, what))
	}
	lines = append(lines, r.caller.commandsOf(done.Commands)...)
	if done.Conflicts.Any() {
		lines = append(lines, "changed again since: "+r.view.list(done.Conflicts))
	}
	if done.Unsure.Any() {
		lines = append(lines, fmt.Sprintf("it overlapped with %s, so berth cannot tell whose these changes are: %s", describe(done.Others), r.view.list(done.Unsure)))
	}
	if result.Refused {
		lines = append(lines, "see them with `berth diff`; --path takes back only some files, and --force overwrites these too")
	}
	if len(result.Left) > 0 {
		lines = append(lines, "not covered by the checkpoints, and left alone: "+r.view.list(done.Left))
	}
	if done.Skipped.Any() {
		lines = append(lines, "could not be written, or changed meanwhile: "+r.view.list(done.Skipped)+"; try again once nothing writes there")
	}
	if done.Return.ID != "" && r.con == nil {
		lines = append(lines, fmt.Sprintf("`%s` takes this back", r.wayBack(done.Return)))
	}
	return lines
}
