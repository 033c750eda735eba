package checkpoint

import (
	"context"
	"hash/maphash"
	"slices"
	"time"

	"github.com/berth-ssh/berth/internal/checkpoint/internal/object"
	"github.com/berth-ssh/berth/internal/checkpoint/internal/snapshot"
)

// MaxContent is the size of the largest file whose content a Change has.
const MaxContent = 4 << 20

// How a path has changed.
const (
	Added    = "added"
	Modified = "modified"
	Deleted  = "deleted"
)

// Change is a row of `berth diff --json`.
type Change struct {
	Path   string `json:"path"`
	Change string `json:"change"`
	From   File   `json:"-"`
	To     File   `json:"-"`
}

// File is one side of a Change. The zero value is absent.
type File struct {
	// Mode is st_mode, with the type.
	Mode uint32
	Size int64
	// Content is a file's bytes or a link's target. It is nil unless it was asked for, differs, and is within MaxContent.
	Content []byte
	// Differs says that the content is not that of the other side.
	Differs bool
}

func changeOf(path string, from, to snapshot.Entry) Change {
	differs := from.Type() != to.Type() || !from.IsDir() && (from.Content != to.Content || from.Size != to.Size)
	c := Change{path, Modified, File{Mode: from.Mode, Size: from.Size, Differs: differs}, File{Mode: to.Mode, Size: to.Size, Differs: differs}}
	switch {
	case !from.Exists():
		c.Change = Added
	case !to.Exists():
		c.Change = Deleted
	}
	return c
}

// Diff asks what has changed. The zero value compares the head with where the latest work began.
type Diff struct {
	// From and To are checkpoints' IDs or names.
	From, To string
	// With a Session or a User, it is about what those commands changed. With only Since, it is about all since then.
	Selection
	// By is who asks. Another's diff does not begin at a checkpoint that an agent has asked for.
	By       string
	Paths    []string
	Contents bool
	// Overlap is told, before any change, of others who may have made some of them. It may be nil.
	Overlap func(others []Author)
}

// ToHead reports whether the files should be looked at first.
func (d Diff) ToHead() bool { return d.To == "" }

// Diff visits each change. Other operations go on while visit runs.
func (s *Store) Diff(ctx context.Context, d Diff, visit func(Change) error) error {
	return s.operate(ctx, func(op *operation) error {
		var from, to point
		if len(op.points) == 0 && d.From == "" && d.To == "" {
			return nil
		}
		var others []Author
		if err := op.attempt(func() (err error) {
			from, to, others, err = op.ends(d)
			return err
		}); err != nil {
			return err
		}
		defer op.pin(from.Root, to.Root)()
		if len(others) > 0 && d.Overlap != nil {
			if err := op.pause(func() error { d.Overlap(others); return nil }); err != nil {
				return err
			}
		}
		return op.compare(from, to, scopeOf(d.Paths), func(path string, from, to snapshot.Entry) (err error) {
			c := changeOf(path, from, to)
			if d.Contents && c.To.Differs && max(from.Size, to.Size) <= MaxContent {
				c.From.Content, err = op.content(from)
				if err == nil {
					c.To.Content, err = op.content(to)
				}
			}
			if err != nil {
				return err
			}
			return op.pause(func() error { return visit(c) })
		})
	})
}

func (op *operation) content(e snapshot.Entry) ([]byte, error) {
	if e.IsDir() {
		return nil, nil
	}
	return op.trees.Bytes(op.ctx, e)
}

// ends returns the two trees to compare, as points.
func (op *operation) ends(d Diff) (from, to point, others []Author, err error) {
	if d.Session != "" || d.User != "" {
		return op.endsOfSteps(d)
	}
	first, last := 0, -1
	switch {
	case d.From != "":
		first, err = index(op.points, d.From)
	case op.unchangedSince(d.Since):
		return op.head.point, op.head.point, nil, nil
	case !d.Since.IsZero():
		first = max(indexAt(op.points, d.Since), 0)
	default:
		for i, p := range op.points {
			if p.Cause == Manual && (!p.AgentsOwn || p.User == d.By) || p.Protected && p.Cause != before+Undo && p.Cause != before+Restore {
				first = i
			}
		}
	}
	if err == nil && d.To != "" {
		last, err = index(op.points, d.To)
	}
	switch {
	case err != nil:
		return from, to, nil, err
	case last < 0:
		return op.points[first], op.head.point, nil, nil
	}
	return op.points[first], op.points[last], nil, nil
}

// endsOfSteps returns the tree after the last of the steps, and what that would be without them.
func (op *operation) endsOfSteps(d Diff) (from, to point, others []Author, err error) {
	if d.Since.IsZero() {
		d.Since = time.Unix(1, 0)
	}
	picked, err := op.steps(d.Selection, "", true, func(int) bool { return true })
	if err != nil || len(picked.indexes) == 0 {
		return from, to, nil, err
	}
	to = op.points[picked.indexes[len(picked.indexes)-1]]
	tree, err := op.root(to)
	without := plan{op: op, scope: scopeOf(d.Paths)}
	if err == nil {
		tree, err = without.revertSteps(tree, picked.indexes)
	}
	if without.conflicts.Any() { // their changes lie between two of these, in the same file
		picked.others = append(picked.others, Author{User: "someone else"})
	}
	if err == nil {
		from.Root, err = op.trees.PutRoot(tree)
	}
	return from, to, picked.others, err
}

// pin keeps trees from being removed. Call the result within the turn.
func (op *operation) pin(roots ...object.ID) (release func()) {
	for _, root := range roots {
		op.pinned[root]++
	}
	return func() {
		for _, root := range roots {
			if op.away { // the store has closed
				return
			}
			op.pinned[root]--
			if op.pinned[root] == 0 {
				delete(op.pinned, root)
			}
		}
	}
}

// pause gives up the turn while f runs. The operation has pinned what it reads.
func (op *operation) pause(f func() error) error {
	objects := op.objects
	op.away = true
	<-op.turn
	err := f()
	if err := op.enter(op.life); err != nil {
		return err
	}
	if err == nil && op.objects != objects {
		return refuse("the checkpoints could not be cleared up meanwhile; try again")
	}
	return err
}

// Agent is a user that is one, or an agent's program in a user's sessions.
type Agent struct{ User, Program string }

// Touch counts the files that an agent changed for the last time in one step. So a later time needs only the later ones.
type Touch struct {
	Agent
	Since time.Time
	Files int
}

// Touched counts the files that each agent has changed since a time, the latest step first.
func (s *Store) Touched(ctx context.Context, since time.Time) (touches []Touch, err error) {
	seed, seen := maphash.MakeSeed(), map[uint64]bool{}
	err = s.operate(ctx, func(op *operation) error {
		for i, p := range slices.Backward(op.points) {
			if i == 0 || p.Since.Before(since) || !p.byAgent() {
				continue
			}
			counts := map[Agent]int{}
			if err := op.compare(op.points[i-1], p, scopeOf(nil), func(path string, _, _ snapshot.Entry) error {
				for _, a := range p.Authors {
					if key := maphash.Comparable(seed, [3]string{a.User, a.Program, path}); a.Agent && !seen[key] {
						seen[key] = true
						counts[Agent{a.User, a.Program}]++
					}
				}
				return nil
			}); err != nil {
				return err
			}
			for agent, files := range counts {
				touches = append(touches, Touch{agent, p.Since, files})
			}
		}
		return nil
	})
	return touches, err
}
