package snapshot

import (
	"context"

	"github.com/berth-ssh/berth/internal/checkpoint/internal/object"
)

// Reverter takes changes out of a tree. It writes no file: its result is another stored tree.
type Reverter struct {
	Store Store
	Scope Scope
	// Conflict is told of a path that has changed again since. The result has it as it was before all the same.
	Conflict func(path string)
	// Left is told of a path that stays as it is, because one of the trees does not cover it.
	Left func(path string)
	// Alike reports whether two versions of a file differ so little that this is no conflict.
	Alike func(path string, a, b Entry) bool
}

// Revert returns the tree now, without what changed between the trees before and after.
// To make now into before, pass it as after too.
func (r Reverter) Revert(ctx context.Context, now, before, after Entry) (Entry, error) {
	return r.revert(ctx, "", now, before, after)
}

func (r Reverter) revert(ctx context.Context, path string, now, before, after Entry) (Entry, error) {
	reach := r.Scope(path)
	switch {
	case ctx.Err() != nil:
		return now, context.Cause(ctx)
	case reach == Outside || before.Identical(after):
		return now, nil
	case !coveredAlike(before, after) || !coveredAlike(now, before):
		r.Left(path)
		return now, nil
	case !before.IsDir() && !after.IsDir() && reach == Above:
		return now, nil
	case !before.IsDir() && !after.IsDir():
		return r.revertFile(ctx, path, now, before, after)
	}

	children, err := r.revertChildren(ctx, path, now, before, after)
	switch {
	case err != nil:
		return now, err
	case reach == Above && now.IsDir():
		now.Content = children
		return now, nil
	case reach == Above && children.IsZero():
		return now, nil
	case before.IsDir():
		return r.keepDir(path, now, before, after, children), nil
	}
	return r.removeDir(ctx, path, now, before, after, children)
}

func (r Reverter) revertFile(ctx context.Context, path string, now, before, after Entry) (Entry, error) {
	switch {
	case before.SameFile(after) && now.Identical(after): // only its other names changed, or a FIFO's time
		return before, nil
	case before.SameFile(after), now.SameFile(before):
		return now, nil
	case !now.SameFile(after) && !r.Alike(path, now, after):
		r.Conflict(path)
	}
	if now.IsDir() {
		return r.revert(ctx, path, now, before, now)
	}
	return before, nil
}

func (r Reverter) revertChildren(ctx context.Context, path string, now, before, after Entry) (object.ID, error) {
	children := now.Children()
	err := r.Store.batches(before.Children(), after.Children(), func(batch []pair) (err error) {
		edit, changed := Edit{}, map[string]pair{}
		for _, p := range batch {
			edit.Names, changed[p.name] = append(edit.Names, p.name), p
		}
		edit.Change = func(name string, now Entry) (Entry, error) {
			return r.revert(ctx, Join(path, name), now, changed[name].a, changed[name].b)
		}
		children, err = r.Store.Update(children, edit)
		return err
	})
	return children, err
}

// keepDir is for a path that was a directory before.
func (r Reverter) keepDir(path string, now, before, after Entry, children object.ID) Entry {
	result := before
	result.Content = children
	if now.IsDir() { // or else the directory above would seem to have changed
		result.Stamp, result.Linked, result.Gaps = now.Stamp, now.Linked, now.Gaps
	}
	switch {
	case now.IsDir() && after.IsDir():
		if before.Mode == after.Mode {
			result.Mode = now.Mode
		} else if now.Mode != after.Mode && now.Mode != before.Mode {
			r.Conflict(path)
		}
		if now.Modified != after.Modified {
			result.Modified = now.Modified
		}
	case now.IsDir():
	case after.IsDir() && children.IsZero(): // someone has removed it, and nothing of the change is left
		return now
	case now.Exists() && !now.SameFile(after), after.IsDir():
		r.Conflict(path)
	}
	return result
}

// removeDir is for a path that the change made a directory. children is what others have put there since, or what is not covered.
func (r Reverter) removeDir(ctx context.Context, path string, now, before, after Entry, children object.ID) (Entry, error) {
	rest := now
	rest.Content = children
	switch {
	case !now.IsDir():
		if now.Exists() && !now.SameFile(before) {
			r.Conflict(path)
		}
		return before, nil
	case children.IsZero():
		if now.Mode != after.Mode {
			r.Conflict(path)
		}
		return before, nil
	case !before.Exists():
		return rest, nil
	case now.Identical(after):
		r.Left(path)
		return rest, nil
	}
	r.Conflict(path)
	return r.revert(ctx, path, rest, before, rest)
}
