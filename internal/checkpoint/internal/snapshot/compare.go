package snapshot

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth-ssh/berth/internal/checkpoint/internal/object"
)

// Reach is how much of a path a Scope takes in.
type Reach int

// Above is for a directory that leads to a path in the scope.
const (
	Outside Reach = iota
	Above
	Inside
)

// Scope says which paths an operation is about.
type Scope func(path string) Reach

// Everything is the Scope of all paths.
func Everything(string) Reach { return Inside }

// maxBatch is how many names of one directory are held at a time.
const maxBatch = 16 << 10

type pair struct {
	name string
	a, b Entry
}

// batches is Pairs, for a caller that needs many at once.
func (s Store) batches(a, b object.ID, visit func([]pair) error) error {
	var batch []pair
	err := s.Pairs(a, b, func(name string, a, b Entry) (err error) {
		batch = append(batch, pair{name, a, b})
		if len(batch) == maxBatch {
			err, batch = visit(batch), nil
		}
		return err
	})
	if err != nil || len(batch) == 0 {
		return err
	}
	return visit(batch)
}

// Compare visits what has changed between two trees, by name. That is each file, link and FIFO, each
// directory whose mode has changed, and each that came or went while empty. It passes over what either tree does not cover.
func (s Store) Compare(ctx context.Context, from, to Entry, scope Scope, visit func(path string, from, to Entry) error) error {
	return s.compare(ctx, "", from, to, scope, visit)
}

func (s Store) compare(ctx context.Context, path string, from, to Entry, scope Scope, visit func(path string, from, to Entry) error) error {
	reach := scope(path)
	if reach == Outside || !coveredAlike(from, to) || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// A directory that came or went with something in it shows by that.
	shownFrom, shownTo := from, to
	if !from.Children().IsZero() && !to.IsDir() {
		shownFrom = Entry{}
	}
	if !to.Children().IsZero() && !from.IsDir() {
		shownTo = Entry{}
	}
	if reach == Inside && !shownFrom.SameFile(shownTo) {
		if err := visit(path, shownFrom, shownTo); err != nil {
			return err
		}
	}
	return s.batches(from.Children(), to.Children(), func(batch []pair) error {
		slices.SortFunc(batch, func(a, b pair) int { return cmp.Compare(a.name, b.name) })
		for _, p := range batch {
			if err := s.compare(ctx, Join(path, p.name), p.a, p.b, scope, visit); err != nil {
				return err
			}
		}
		return nil
	})
}

// CoversMore reports whether to has something at a path where from has a gap or another mount. Compare passes over that.
func (s Store) CoversMore(from, to Entry) (more bool, err error) {
	if !coveredAlike(from, to) {
		return to.Exists() && to.Gap == 0, nil
	}
	err = s.Pairs(from.Children(), to.Children(), func(_ string, from, to Entry) (err error) {
		if !more {
			more, err = s.CoversMore(from, to)
		}
		return err
	})
	return more, err
}

// Gaps visits the paths of a scope that a tree does not cover.
func (s Store) Gaps(top Entry, scope Scope, visit func(path string, gap Gap)) error {
	var walk func(path string, e Entry) error
	walk = func(path string, e Entry) error {
		switch {
		case !e.Gaps || scope(path) == Outside:
		case e.Gap != 0:
			visit(path, e.Gap)
		default:
			return s.Pairs(object.ID{}, e.Children(), func(name string, _, child Entry) error { return walk(Join(path, name), child) })
		}
		return nil
	}
	return walk("", top)
}
