package snapshot

import (
	"context"
	"errors"

	"github.com/berth-ssh/berth/internal/checkpoint/internal/object"
)

// Mark adds every object of a snapshot to marks. What lies behind a damaged object cannot be reached, and is left out.
func (s Store) Mark(ctx context.Context, marks *object.Marks, root object.ID) error {
	if added, err := marks.Add(root); !added {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	s.Mending = true
	n, err := s.node(root)
	for _, child := range n.children {
		if err == nil {
			err = s.Mark(ctx, marks, child)
		}
	}
	for _, e := range n.entries {
		switch {
		case err != nil:
		case e.IsDir():
			err = s.Mark(ctx, marks, e.Content)
		default:
			err = s.markSpan(marks, e.Content, spanOf(e.Size))
		}
	}
	return err
}

func (s Store) markSpan(marks *object.Marks, id object.ID, span uint64) error {
	if added, err := marks.Add(id); !added || span == ChunkSize {
		return err
	}
	data, err := s.Get(spanKind, id)
	if errors.Is(err, object.ErrDamaged) {
		return nil
	}
	for _, part := range parseIDs(data) {
		if err == nil {
			err = s.markSpan(marks, part, span/spanParts)
		}
	}
	return err
}
