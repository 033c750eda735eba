package checkpoint

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/berth-ssh/berth/internal/checkpoint/internal/files"
	"github.com/berth-ssh/berth/internal/checkpoint/internal/snapshot"
)

// ErrOthers is for an undo that would go beyond the commands of Rewind.OnlyOf.
var ErrOthers = errors.New("those are not all the user's own commands")

// Rewind asks for an undo, or with To or At for a restore.
type Rewind struct {
	Look
	By Author
	// To is a checkpoint's ID or name.
	To string
	At time.Time
	Selection
	// OnlyOf is the user whose commands alone may be undone, or "".
	OnlyOf string
	// Paths narrow it. They are relative to the top, which is "".
	Paths []string
	// DryRun changes nothing. Force goes ahead despite Conflicts and Unsure.
	DryRun, Force bool
	// Begin is called with the checkpoint to return to, before any file is changed. An error ends the rewind.
	// What it returns bounds the rest of the work, in place of the call's own context.
	Begin func(way Checkpoint) (context.Context, error)
}

// Rewound is what a rewind did, or would do.
type Rewound struct {
	// Changes has the first of them, and Files counts all.
	Changes []Change
	Files   int
	// Authors are those whose commands it takes back, one for each session. Commands has one for each command.
	Authors, Commands []Author
	// Conflicts have changed again since. Unsure may be the work of Others. With either, only Force changes anything.
	Conflicts, Unsure Paths
	Others            []Author
	// Left are not covered. Skipped could not be written, or were changed by someone else at the last moment.
	Left, Skipped Paths
	// Restored is the checkpoint of a restore, and Return the one that has the files as they were before the rewind.
	Restored, Return Checkpoint
}

// Refused reports whether it needs Force.
func (r Rewound) Refused() bool { return r.Conflicts.Any() || r.Unsure.Any() }

func (r Rewind) cause() string {
	if r.To != "" || !r.At.IsZero() {
		return Restore
	}
	return Undo
}

// Rewind takes a checkpoint, and then changes the files. If it fails after Begin, the same call finishes the work.
func (l *Live) Rewind(ctx context.Context, r Rewind) (result Rewound, err error) {
	r.Thorough = true
	err = l.store.operate(ctx, func(op *operation) error {
		w := &rewinding{Rewind: r, plan: plan{op: op, scope: scopeOf(r.Paths)}, live: l}
		defer func() { result = w.result }()
		return w.run()
	})
	return result, err
}

type rewinding struct {
	Rewind
	plan
	live   *Live
	result Rewound
	// target is the point of a restore, and undone the IDs of an undo's steps.
	target    point
	undone    []string
	now, next snapshot.Entry
}

func (w *rewinding) run() error {
	op := w.op
	if i, err := w.find(); err == nil && i >= 0 { // making room for the first checkpoint must not remove it
		defer op.pin(op.points[i].Root)()
	}
	if err := w.live.take(op, w.Look, nil); err != nil {
		return err
	}
	if op.unchangedSince(w.At) {
		return nil
	}
	if err := op.attempt(w.prepare); err != nil || w.DryRun || w.result.Refused() && !w.Force {
		return err
	}
	if w.now.Identical(w.next) {
		return op.commit(change{Put: w.marked()})
	}
	apply := files.Apply{Tree: w.live.tree, Store: op.trees, Skipped: w.result.Skipped.add}
	if err := apply.Verify(op.ctx, w.now, w.next); err != nil {
		return err
	}
	if err := w.begin(); err != nil {
		return err
	}
	return w.write(apply)
}

// find returns the index of the point to restore, or -1 for an undo.
func (w *rewinding) find() (int, error) {
	switch points := w.op.points; {
	case w.To != "":
		return index(points, w.To)
	case w.At.IsZero():
		return -1, nil
	case len(points) == 0:
		return -1, refuse("there is no checkpoint yet; one is taken when an agent changes files, or by `berth checkpoint add`")
	case indexAt(points, w.At) < 0:
		return -1, refuse("no checkpoint goes back that far; the oldest is %s, of %s", points[0].ID, points[0].Time.UTC().Format(time.RFC3339))
	default:
		return indexAt(points, w.At), nil
	}
}

// prepare works out the tree that the files are to become.
func (w *rewinding) prepare() error {
	i, err := w.find()
	if err != nil {
		return err
	}
	w.now, err = w.op.root(w.op.head.point)
	if err != nil {
		return err
	}
	if i >= 0 {
		w.target, w.result.Restored = w.op.points[i], w.op.points[i].row()
		w.next, err = w.revert(w.now, w.target, w.op.head.point)
	} else {
		err = w.prepareUndo()
	}
	if err != nil {
		return err
	}
	if err := w.op.trees.Gaps(w.now, w.scope, func(path string, _ snapshot.Gap) { w.left.add(path) }); err != nil {
		return err
	}
	slices.Sort(w.left.Names)
	w.result.Left = w.left
	return w.op.trees.Compare(w.op.ctx, w.now, w.next, snapshot.Everything, func(path string, from, to snapshot.Entry) error {
		w.result.Files++
		if len(w.result.Changes) < maxNamed {
			w.result.Changes = append(w.result.Changes, changeOf(path, from, to))
		}
		return nil
	})
}

// matters reports whether a point's step has changed what is to be undone. One that cannot be read is taken to have.
func (w *rewinding) matters(i int) bool {
	points := w.op.points
	if len(w.Paths) == 0 || i == 0 {
		return points[i].Files > 0
	}
	found := errors.New("found")
	return w.op.compare(points[i-1], points[i], w.scope, func(string, snapshot.Entry, snapshot.Entry) error { return found }) != nil
}

func (w *rewinding) prepareUndo() error {
	op := w.op
	if last := len(op.points) - 1; last >= 0 && op.points[last].StateRemoved && op.points[last].Files == 0 && len(w.Paths) == 0 && w.onlyLatest() {
		return refuse("the latest command removed only an agent program's own state or a history, which comes back if --path names it, " +
			"as in `berth undo --path .claude`; for earlier commands, use --since or --session")
	}
	picked, err := op.steps(w.Selection, w.By.User, false, w.matters)
	switch {
	case err != nil:
		return err
	case len(picked.indexes) == 0:
		return refuse("there is nothing to undo: no such command of an agent has changed files that are kept, or it is undone already; " +
			"see `berth checkpoint list`")
	case w.OnlyOf != "" && slices.ContainsFunc(picked.authors, func(a Author) bool { return a.User != w.OnlyOf }):
		return ErrOthers
	}
	w.result.Authors, w.result.Commands, w.result.Others = picked.authors, picked.commands, picked.others
	for _, i := range picked.indexes {
		w.undone = append(w.undone, op.points[i].ID)
	}
	for _, i := range picked.shared {
		if err := op.compare(op.points[i-1], op.points[i], w.scope, func(path string, _, _ snapshot.Entry) error {
			w.result.Unsure.add(path)
			return nil
		}); err != nil {
			return err
		}
	}
	w.next, err = w.revertSteps(w.now, picked.indexes)
	if err != nil {
		return err
	}
	// What is already as it is to be, as after an undo that was cut short, is no conflict.
	for _, path := range w.conflicts.Names {
		now, nowErr := op.trees.Lookup(w.now, path)
		next, nextErr := op.trees.Lookup(w.next, path)
		if err := errors.Join(nowErr, nextErr); err != nil {
			return err
		}
		if !now.SameFile(next) {
			w.result.Conflicts.add(path)
		}
	}
	if w.conflicts.More > 0 {
		w.result.Conflicts = w.conflicts
	}
	slices.Sort(w.result.Conflicts.Names)
	return nil
}

// begin adds the checkpoint to return to.
func (w *rewinding) begin() error {
	op := w.op
	if len(op.points) >= 2*maxPoints {
		return ErrFull
	}
	d := op.draft(time.Now())
	d.addHead(w.By, before+w.cause()).Protected = true
	added := d.added()
	if err := d.commit(nil); err != nil {
		return err
	}
	if w.Record != nil {
		w.Record(added, 0)
	}
	w.result.Return = added[0]
	return nil
}

// write changes the files. It ends with the context that Begin gives, or when the store closes.
func (w *rewinding) write(apply files.Apply) error {
	ctx, err := w.Begin(w.result.Return)
	if err != nil {
		return err
	}
	ctx, cancel := w.op.untilClosed(ctx)
	defer cancel()
	defer w.finish()
	if err := apply.Run(ctx, w.now, w.next); err != nil || w.result.Skipped.Any() {
		return err
	}
	return w.op.commit(change{Put: w.marked()})
}

// marked returns the points whose steps are now undone, or no longer.
func (w *rewinding) marked() (changed []point) {
	if len(w.Paths) > 0 {
		return nil
	}
	pastTarget := false
	for _, p := range w.op.points {
		switch {
		case !p.byAgent():
		case slices.Contains(w.undone, p.ID), pastTarget && p.Undone.IsZero():
			p.Undone = time.Now()
			changed = append(changed, p)
		case w.cause() == Restore && !pastTarget && p.Undone.After(w.target.Time):
			p.Undone = time.Time{}
			changed = append(changed, p)
		}
		pastTarget = pastTarget || p.ID == w.target.ID
	}
	return changed
}

// finish looks at what was written, so that it does not count as anyone's next command. It does so after an interruption too.
func (w *rewinding) finish() {
	w.op.ctx = w.op.life
	look := w.Look
	look.Thorough, look.Authors = false, nil
	_ = w.live.take(w.op, look, func(d *draft) { d.addHead(w.By, w.cause()) }) // or else the next look finds it
}
