package workspace

import (
	"context"
	"errors"
	"strings"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/patch"
	"github.com/berth-ssh/berth/internal/problem"
)

// Diff asks what has changed in the caller's workspace.
type Diff struct {
	// From and To are checkpoints. Without From it is since the latest work began, and without To up to now.
	From, To string
	Commands
	Paths []string
	// Subroot narrows the user's workdir.
	Subroot string
	// Contents asks for more than the names.
	Contents bool
	// Offset is how many changes a Difference passes over.
	Offset int
}

// Diff visits each change. It returns a remark for the user, or "". con may be nil.
func (c *Caller) Diff(ctx context.Context, d Diff, con *console.Console, visit func(checkpoint.Change) error) (remark string, err error) {
	user, w, err := c.withFiles()
	if err != nil {
		return "", err
	}
	rules, err := c.Policy(user.PolicyName())
	switch {
	case err != nil:
		return "", err
	case rules.SFTP() == "block":
		return "", problem.Refused("blocked (sftp): a diff shows files, and your policy allows no SFTP; ask an operator to change its `sftp` key")
	case (d.From != "" || d.To != "") && d.Commands != Commands{}:
		return "", errors.New("name either checkpoints, or a time, a session or a user")
	}
	v, err := c.view(user, d.Subroot)
	if err != nil {
		return "", err
	}
	request := checkpoint.Diff{From: d.From, To: d.To, By: user.Name, Contents: d.Contents, Overlap: func(others []checkpoint.Author) {
		remark = "berth cannot tell whose some of these changes are, since they overlapped with the work of " + describe(others)
	}}
	request.Selection, err = d.parse()
	if err == nil {
		request.Paths, err = v.scope(d.Paths)
	}
	if err != nil {
		return "", err
	}
	if w == nil {
		return c.noCheckpoint(), nil
	}
	if none, err := c.prepareDiff(ctx, w, request, con); err != nil || none {
		return c.noCheckpoint(), err
	}
	var unwritten error
	found := false
	err = c.core.backend.Checkpoints(w.Name).Diff(ctx, request, func(change checkpoint.Change) error {
		found, unwritten = true, visit(v.redacted(change))
		return unwritten
	})
	if unwritten != nil {
		return remark, unwritten
	}
	if !found && (d.Session != "" || d.User != "") {
		remark = "no checkpoint has a change by such an agent or session; see `berth checkpoint list`"
	}
	return remark, c.core.timeline.Explain("compare the files", w.Name, err)
}

func (c *Caller) noCheckpoint() string {
	if why := c.core.timeline.NotAutomatic(c.Workspace()); why != nil {
		return "there is no checkpoint to compare with, and " + why.Error()
	}
	return "there is no checkpoint to compare with: no agent has changed files, or its checkpoints have expired or failed; see `berth report`"
}

// prepareDiff has the files looked at, if the diff is about them as they are now. none says that there is nothing to compare.
func (c *Caller) prepareDiff(ctx context.Context, w *lifecycle.Workspace, d checkpoint.Diff, con *console.Console) (none bool, err error) {
	if !d.ToHead() {
		return false, nil
	}
	if err := c.checkpointsOn(); err != nil {
		return false, err
	}
	store := c.core.backend.Checkpoints(w.Name)
	if c.core.settle(ctx, w) { // or else the look says why not
		rows, err := store.List()
		if err != nil || len(rows) == 0 {
			return d.From == "", c.core.timeline.Explain("list the checkpoints", w.Name, err)
		}
		if d.Session != "" || d.User != "" || c.core.lifecycle.Running(w) == nil && store.Sealed() {
			return false, nil
		}
	}
	return false, c.look(ctx, "look at the files", con, func(ctx context.Context, _ *lifecycle.Run, files backend.Files, look checkpoint.Look) error {
		look.Thorough = true
		return files.Take(ctx, look)
	})
}

// Difference is the start of a diff, for a door that answers in one piece.
type Difference struct {
	Changes []checkpoint.Change `json:"changes"`
	// Patch has as many whole files as fit.
	Patch string `json:"patch"`
	// More says that either list was cut short.
	More bool `json:"more"`
	// Total counts all the changes. It is set only if no contents were asked for.
	Total   int    `json:"total,omitempty"`
	Message string `json:"message,omitempty"`
}

var errEnough = errors.New("the answer is full")

// Difference is Diff, up to a number of changes and of bytes of the patch.
func (c *Caller) Difference(ctx context.Context, d Diff, maxChanges, maxPatch int) (Difference, error) {
	result := Difference{Changes: []checkpoint.Change{}}
	var whole, part strings.Builder
	writer := patch.Writer{To: &part, Paths: d.Paths}
	keep := func() {
		if whole.Len()+part.Len() <= maxPatch {
			whole.WriteString(part.String())
		} else {
			result.More = true
		}
		part.Reset()
	}
	seen := 0
	remark, err := c.Diff(ctx, d, nil, func(change checkpoint.Change) error {
		seen++
		switch full := len(result.Changes) == maxChanges; {
		case full && d.Contents:
			return errEnough
		case full, seen <= d.Offset:
			result.More = full
			return nil
		}
		result.Changes = append(result.Changes, AsRow(change))
		if d.Contents {
			_ = writer.Write(change) // into memory
			keep()
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		result.More, err = true, nil
	}
	if !d.Contents {
		result.Total = seen
	}
	_ = writer.Close()
	keep()
	result.Patch, result.Message = whole.String(), remark
	return result, err
}
