package timeline

import (
	"context"
	"fmt"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/console"
)

// Cover returns nil once all that a command can reach can be brought back as it is now. The error completes a question to a person.
func (t *Tracker) Cover(ctx context.Context, who checkpoint.Author, reach []string, say func(string)) error {
	if err := t.timeline.NotAutomatic(t.name); err != nil {
		return err
	}
	var uncovered error
	err := t.Do(ctx, say, func(ctx context.Context, files backend.Files, look checkpoint.Look) (err error) {
		if who.Agent {
			err = files.Take(ctx, look)
		} else { // no checkpoint follows from what a person changes
			_, err = files.Add(ctx, look, checkpoint.Add{By: who, Before: true})
		}
		if err == nil {
			uncovered = t.Uncovered(ctx, reach)
		}
		return err
	})
	if err != nil {
		return t.timeline.Explain("take a checkpoint", t.name, err)
	}
	return uncovered
}

// Uncovered is Cover, as of the last look.
func (t *Tracker) Uncovered(ctx context.Context, reach []string) error {
	files, err := t.Files()
	if err != nil {
		return t.timeline.Explain("take a checkpoint", t.name, err)
	}
	switch place, mount, err := files.Uncovered(ctx, reach); {
	case err != nil:
		return t.timeline.Explain("tell what the checkpoint covers", t.name, err)
	case mount:
		return fmt.Errorf("it can reach the host's directory at %.200s, whose mount lacks `checkpoint = true`", console.Printable(place))
	case place != "":
		return fmt.Errorf("it can reach %.200s, which no checkpoint can read", console.Printable(place))
	}
	return nil
}

// Warning is the line for an agent whose command runs with no checkpoint before it.
func Warning(err error) string {
	return "what this command changes may not be undoable: " + err.Error()
}
