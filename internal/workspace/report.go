package workspace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/berth-ssh/berth/internal/activity"
	"github.com/berth-ssh/berth/internal/approval"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/journal"
	"github.com/berth-ssh/berth/internal/judge"
	"github.com/berth-ssh/berth/internal/lifecycle"
)

const (
	// usualReport is how far back a report goes unless it is asked otherwise.
	usualReport = 24 * time.Hour
	// maxExamples bounds each list of an Activity.
	maxExamples = 3
	// reportEntries is how many of the journal's latest entries the examples are taken from.
	reportEntries = 5000
)

// Activity is what one agent has done in one workspace: a row of `berth report`.
type Activity struct {
	User string `json:"user"`
	// Program is the agent's program that worked within User's sessions.
	Program      string  `json:"program,omitempty"`
	Workspace    string  `json:"workspace"`
	Commands     int     `json:"commands"`
	Failed       int     `json:"failed"`
	Refused      int     `json:"refused"`
	Files        int     `json:"files"`
	CPUSeconds   float64 `json:"cpu_seconds"`
	OpenRequests int     `json:"open_requests"`
	// Waiting has the oldest open requests. The other lists are the journal's latest of their kind, newest first.
	Waiting     []approval.Request `json:"waiting,omitempty"`
	LastRan     []string           `json:"last_ran,omitempty"`
	LastFailed  []string           `json:"last_failed,omitempty"`
	LastRefused []string           `json:"last_refused,omitempty"`
	// Diff and Undo are the commands that show its changes, and that take them back.
	Diff string `json:"diff,omitempty"`
	Undo string `json:"undo,omitempty"`
	// Problem says why Files may be too low.
	Problem string `json:"problem,omitempty"`
}

// report gathers the rows of a Report.
type report struct {
	caller *Caller
	since  time.Time
	rows   map[activity.Who]*Activity
}

func (r *report) row(who activity.Who) *Activity {
	if r.rows[who] == nil {
		r.rows[who] = &Activity{User: who.User, Program: who.Program, Workspace: who.Workspace}
	}
	return r.rows[who]
}

// Report says what agents have done since a time, within the caller's reach. Any of its arguments may be "". It starts no workspace.
func (c *Caller) Report(ctx context.Context, since, agent, workspace string) ([]Activity, error) {
	user, err := c.Reach(workspace)
	if err != nil {
		return nil, err
	}
	from, err := ParseSince(cmp.Or(since, usualReport.String()))
	if err != nil {
		return nil, err
	}
	wanted := func(name string) bool { return user.MayUse(name) && name == cmp.Or(workspace, name) }
	workspaces := slices.DeleteFunc(c.core.lifecycle.List(), func(w *lifecycle.Workspace) bool { return !wanted(w.Name) })
	r := &report{caller: c, since: from, rows: map[activity.Who]*Activity{}}
	if err := r.gather(ctx, workspaces); err != nil {
		return nil, err
	}
	var rows []Activity
	for _, row := range r.rows {
		if wanted(row.Workspace) && (agent == "" || strings.EqualFold(agent, row.User) || strings.EqualFold(agent, row.Program)) {
			r.addCommands(row)
			rows = append(rows, *row)
		}
	}
	slices.SortFunc(rows, func(a, b Activity) int {
		return cmp.Or(cmp.Compare(a.Workspace, b.Workspace), cmp.Compare(a.User, b.User), cmp.Compare(a.Program, b.Program))
	})
	return rows, nil
}

func (r *report) gather(ctx context.Context, workspaces []*lifecycle.Workspace) error {
	core := r.caller.core
	var names []string
	for _, w := range workspaces {
		core.settle(ctx, w)
		names = append(names, w.Name)
	}
	totals, err := core.timeline.Totals(names, r.since)
	if err != nil {
		return err
	}
	for who, counts := range totals {
		row := r.row(who)
		row.Commands, row.Failed, row.Refused = counts.Commands, counts.Failed, counts.Refused
		row.CPUSeconds = math.Round(counts.CPU.Seconds()*1000) / 1000
		if counts.Unsaved > 0 {
			row.Problem = "checkpoints of its work have failed, so changes may be missing here; `berth checkpoint add` says why, if they still do"
		}
	}
	requests, _, err := r.caller.Inbox().List("")
	if err != nil {
		return err
	}
	for _, request := range requests {
		if request.Program == "" && core.access.Settings().Party(request.User).Role != identity.Agent {
			continue
		}
		row := r.row(activity.Who{Workspace: request.Workspace, User: request.User, Program: request.Program})
		row.OpenRequests++
		if len(row.Waiting) < maxExamples {
			row.Waiting = append(row.Waiting, request)
		}
	}
	for _, name := range names {
		r.addFiles(ctx, name)
		r.addExamples(name)
	}
	return context.Cause(ctx)
}

func (r *report) addFiles(ctx context.Context, workspace string) {
	core := r.caller.core
	touched, err := core.backend.Checkpoints(workspace).Touched(ctx, r.since)
	for _, touch := range touched {
		r.row(activity.Who{Workspace: workspace, User: touch.User, Program: touch.Program}).Files += touch.Files
	}
	err = core.timeline.Explain("count the changed files", workspace, err)
	if why := core.timeline.NotAutomatic(workspace); why != nil {
		err = fmt.Errorf("changed files are not counted, since %w", why)
	}
	if err == nil {
		return
	}
	for who, row := range r.rows {
		if who.Workspace == workspace {
			row.Problem = err.Error()
		}
	}
}

func (r *report) addExamples(workspace string) {
	entries, _, _ := r.caller.At(workspace).History(journal.Query{Since: r.since, Limit: reportEntries}) // the report works without the journal
	for _, entry := range slices.Backward(entries) {
		row := r.rows[activity.Who{Workspace: workspace, User: entry.User, Program: entry.Program}]
		if row == nil {
			continue
		}
		if list := row.listFor(entry); list != nil && len(*list) < maxExamples && !slices.Contains(*list, entry.Command) {
			*list = append(*list, entry.Command)
		}
	}
}

// listFor returns nil for a command that still waits.
func (a *Activity) listFor(entry journal.Entry) *[]string {
	switch {
	case judge.StillWaits(entry):
		return nil
	case judge.WasRefused(entry):
		return &a.LastRefused
	case entry.Failed():
		return &a.LastFailed
	}
	return &a.LastRan
}

// addCommands names an agent's program by its user, where others run the same one.
func (r *report) addCommands(row *Activity) {
	if row.Files == 0 {
		return
	}
	name := cmp.Or(row.Program, row.User)
	if slices.ContainsFunc(slices.Collect(maps.Keys(r.rows)), func(who activity.Who) bool {
		return who.Workspace == row.Workspace && who.Program == row.Program && who.User != row.User
	}) {
		name = row.User
	}
	flags := judge.Quote([]string{"--workspace", row.Workspace, "--user", name, "--since", r.since.UTC().Format(time.RFC3339)}, nil)
	row.Diff, row.Undo = "berth diff "+flags, "berth undo "+flags
}
