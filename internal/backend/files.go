package backend

import (
	"context"
	"time"

	"github.com/berth-ssh/berth/internal/checkpoint"
)

// Checkpoints are those of one workspace, whether or not it runs. checkpoint.Store explains the methods.
type Checkpoints interface {
	List() ([]checkpoint.Checkpoint, error)
	Diff(context.Context, checkpoint.Diff, func(checkpoint.Change) error) error
	Touched(ctx context.Context, since time.Time) ([]checkpoint.Touch, error)
	Remove(ctx context.Context, settings checkpoint.Settings, names []string) ([]checkpoint.Checkpoint, error)
	Expire(ctx context.Context, settings checkpoint.Settings, inUse func() bool) (removed int, next time.Time, err error)
	Sealed() bool
	Working() []checkpoint.Author
	NoteWorking([]checkpoint.Author) error
}

// Files are those of a container. They stay usable after it has stopped, until Close. checkpoint.Live explains the first four methods.
type Files interface {
	Take(context.Context, checkpoint.Look) error
	Add(context.Context, checkpoint.Look, checkpoint.Add) (checkpoint.Checkpoint, error)
	Rewind(context.Context, checkpoint.Rewind) (checkpoint.Rewound, error)
	Seal(checkpoint.Settings)
	// Untouched reports whether the container started with the files as they were last seen.
	Untouched(checkpoint.Settings) bool
	// Uncovered returns a place that one of these paths of the container reaches, that can be changed, and that the last look
	// did not cover; or "". mount says that it is a directory of the host. What is excluded counts as covered.
	Uncovered(ctx context.Context, paths []string) (place string, mount bool, err error)
	// Fork is Backend.Create, with a copy of the files as they are now.
	Fork(context.Context, Workspace) error
	Close()
}

// Effort is what the processes of one session have done so far.
type Effort struct {
	CPU time.Duration
	// Written changes when they write to files. It misses a removal or a rename.
	Written int64
	// Unmarked is Written, for those that run under no agent's program.
	Unmarked int64
	// Known is false where none of this can be told.
	Known bool
}
