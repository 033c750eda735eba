package checkpoint

import (
	"context"
	"errors"

	"github.com/berth-ssh/berth/internal/checkpoint/internal/files"
	"github.com/berth-ssh/berth/internal/checkpoint/internal/snapshot"
)

// Export fills an empty tree with the files of a checkpoint, without its mounts.
func (s *Store) Export(ctx context.Context, name string, to *Tree) error {
	return s.operate(ctx, func(op *operation) error {
		i, err := index(op.points, name)
		if err != nil {
			return err
		}
		var tree snapshot.Entry
		if err := op.attempt(func() (err error) {
			tree, err = (&plan{op: op, scope: snapshot.Everything}).revert(snapshot.Entry{}, op.points[i], point{})
			return err
		}); err != nil {
			return err
		}
		skipped := false
		apply := files.Apply{Tree: to, Store: op.trees, Skipped: func(string) { skipped = true }}
		if err := apply.Run(op.ctx, snapshot.Entry{}, tree); err != nil || !skipped {
			return err
		}
		return errors.New("a file could not be written")
	})
}
