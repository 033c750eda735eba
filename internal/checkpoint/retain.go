package checkpoint

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/berth-ssh/berth/internal/checkpoint/internal/object"
)

const (
	// maxPoints bounds the list, however little its checkpoints hold.
	maxPoints = 10_000
	// slackShare is the part of the space that is freed at once, so that not every checkpoint has to make room.
	slackShare = 10
	// maxAuthors bounds those of one step, which can stand for many that have gone.
	maxAuthors = 256
	// expirySteps is how often expired checkpoints are removed within the time that each is kept.
	expirySteps = 32
)

// expires returns when a point is due to go. Its time counts from when the files ceased to be as it has them.
func (h history) expires(i int, keep time.Duration) time.Time {
	return h.points[min(i+1, len(h.points)-1)].Time.Add(keep)
}

// makeRoom returns the IDs of the oldest points that must go for the rest to fit.
func (d *draft) makeRoom(settings Settings) (removed []string, err error) {
	if d.op.objects.Size() <= settings.Space && len(d.points) <= maxPoints {
		return nil, nil
	}
	var optional []point // newest first
	needed := []point{d.head.point}
	for i, p := range slices.Backward(d.points) {
		isNew := i == len(d.points)-1 && i >= len(d.op.points)
		if isNew || p.Pinned || p.Protected && time.Now().Before(d.expires(i, settings.Keep)) || d.op.pinned[p.Root] > 0 {
			needed = append(needed, p)
		} else {
			optional = append(optional, p)
		}
	}
	fitting := len(optional)
	if d.op.objects.Size() > settings.Space {
		fitting, err = d.op.fit(needed, optional, settings.Space)
	}
	if len(d.points) > maxPoints {
		fitting = min(fitting, maxPoints-maxPoints/slackShare-len(needed))
		if len(needed) > maxPoints {
			err = ErrFull
		}
	}
	for _, p := range optional[max(fitting, 0):] {
		removed = append(removed, p.ID)
	}
	return removed, err
}

// fit returns how many of optional fit beside needed.
func (op *operation) fit(needed, optional []point, space int64) (int, error) {
	marks, err := op.mark(needed)
	if err != nil {
		return 0, err
	}
	if marks.Size > space {
		return 0, ErrFull
	}
	for i, p := range optional {
		before := marks.Size
		if err := op.trees.Mark(op.ctx, marks, p.Root); err != nil {
			return 0, err
		}
		// The newest is what an undo needs.
		if marks.Size > space || i > 0 && marks.Size > max(before, space-space/slackShare) {
			return i, nil
		}
	}
	return len(optional), nil
}

func (op *operation) mark(points []point) (*object.Marks, error) {
	if err := op.objects.Sync(); err != nil {
		return nil, err
	}
	marks, roots := op.objects.NewMarks(), slices.Collect(maps.Keys(op.pinned))
	for _, p := range points {
		roots = append(roots, p.Root)
	}
	for _, root := range roots {
		if err := op.trees.Mark(op.ctx, marks, root); err != nil {
			return nil, err
		}
	}
	return marks, nil
}

// collect frees the space of what no checkpoint has.
func (op *operation) collect(space int64) error {
	if err := op.load(); err != nil {
		return err
	}
	marks, err := op.mark(append(slices.Clone(op.points), op.head.point))
	if err == nil {
		err = marks.Sweep(op.ctx, space)
	}
	if err != nil {
		op.objects.Rest()
		op.objects = nil // it is read from the disk again
	}
	return err
}

// without returns the change that removes points. The step of each becomes a part of the next.
func (h history) without(ids []string) change {
	c := change{Remove: ids}
	var gone []point
	anyBefore := false
	for _, p := range h.points {
		if slices.Contains(ids, p.ID) {
			gone = append(gone, p)
			continue
		}
		if len(gone) > 0 && anyBefore {
			c.Put = append(c.Put, p.after(gone))
		}
		gone, anyBefore = nil, true
	}
	return c
}

// after returns p with the steps of the points before it. Its count of files is then too high if they changed the same ones.
func (p point) after(gone []point) point {
	var authors []Author
	files := 0
	for _, step := range append(gone, p) {
		files += step.Files
		if step.Files == 0 {
			continue
		}
		if len(step.Authors) == 0 || !step.Undone.IsZero() {
			step.Authors = []Author{{}}
		}
		for _, a := range step.Authors {
			if !slices.ContainsFunc(authors, a.sameSession) {
				authors = append(authors, a)
			}
		}
	}
	if len(authors) > maxAuthors {
		authors = append([]Author{{}}, authors[len(authors)-maxAuthors:]...)
	}
	p.Authors, p.Files, p.Undone = authors, files, time.Time{}
	return p
}

// remove removes points, and frees their space.
func (op *operation) remove(ids []string, head head, settings Settings) error {
	c := op.without(ids)
	if n := len(op.points); n > 0 && slices.Contains(ids, op.points[n-1].ID) {
		head.Ahead = true
	}
	c.Head = &head
	if err := op.commit(c); err != nil {
		return err
	}
	return op.collect(settings.Space)
}

// Remove removes the checkpoints with these IDs or names, or none of them. It returns them also with an error that came afterwards.
func (s *Store) Remove(ctx context.Context, settings Settings, names []string) (removed []Checkpoint, err error) {
	err = s.operate(ctx, func(op *operation) error {
		var ids []string
		var rows []Checkpoint
		for _, name := range names {
			i, err := index(op.points, name)
			if err != nil {
				return err
			}
			if !slices.Contains(ids, op.points[i].ID) {
				ids, rows = append(ids, op.points[i].ID), append(rows, op.points[i].row())
			}
		}
		count := len(op.points)
		err := op.remove(ids, op.head, settings)
		if len(op.points) < count {
			removed = rows
		}
		return err
	})
	return removed, err
}

// Expire removes what has been kept for long enough. It returns how many checkpoints went, and when to call it again, or the zero time.
// The head goes too, unless inUse says that an agent may be changing the files.
func (s *Store) Expire(ctx context.Context, settings Settings, inUse func() bool) (removed int, next time.Time, err error) {
	err = s.operate(ctx, func(op *operation) error {
		now := time.Now()
		due := func(at time.Time) bool {
			if at.After(now) && (next.IsZero() || at.Before(next)) {
				next = later(at, now.Add(settings.Keep/expirySteps))
			}
			return !at.After(now)
		}
		var ids []string
		var last point
		for i, p := range op.points {
			if !p.Pinned && due(op.expires(i, settings.Keep)) {
				ids = append(ids, p.ID)
			} else {
				last = p
			}
		}
		h := op.head
		if h.Root != last.Root && due(later(h.Time, last.Time).Add(settings.Keep)) {
			if inUse() {
				due(now.Add(max(settings.Keep/expirySteps, time.Second)))
			} else {
				h = head{point: point{Checkpoint: Checkpoint{Time: last.Time}, Root: last.Root, Since: last.Since, Exclude: last.Exclude}}
				if err := os.Remove(op.path(untouchedFile)); err != nil && !errors.Is(err, os.ErrNotExist) {
					return err
				}
			}
		}
		if len(ids) == 0 && h.Root == op.head.Root {
			return nil
		}
		count := len(op.points)
		err := op.remove(ids, h, settings)
		removed = count - len(op.points)
		return err
	})
	return removed, next, err
}
