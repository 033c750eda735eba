package contract

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/checkpoint"
)

// keep writes the file, and adds a checkpoint that has it.
func (t *trial) keep(box backend.Container, text string) {
	t.Helper()
	t.run(box, "printf "+text+" >file")
	t.withFiles(box, func(files backend.Files) error {
		_, err := files.Add(t.Context(), t.look(), checkpoint.Add{By: checkpoint.Author{User: "mia"}, Name: text})
		return err
	})
}

func (t *trial) look() checkpoint.Look {
	return checkpoint.Look{Settings: checkpoint.Settings{Keep: time.Hour, Space: 1 << 30}, Thorough: true}
}

func (t *trial) withFiles(box backend.Container, f func(backend.Files) error) {
	t.Helper()
	files, err := box.Files(nil)
	t.must(err)
	defer files.Close()
	t.must(f(files))
}

func checkpointsLast(t *trial) {
	box := t.start("shop")
	t.keep(box, "one")
	t.keep(box, "three")
	t.must(box.Stop())
	t.restart()

	store := t.backend.Checkpoints("shop")
	rows, err := store.List()
	t.must(err)
	for _, name := range []string{"one", "three"} {
		t.require(slices.ContainsFunc(rows, func(c checkpoint.Checkpoint) bool { return c.Name == name }), "%s is not among %+v", name, rows)
	}
	var changes []string
	t.must(store.Diff(t.Context(), checkpoint.Diff{From: "one", To: "three", Contents: true}, func(c checkpoint.Change) error {
		changes = append(changes, fmt.Sprintf("%s %s %s", path.Base(c.Path), c.From.Content, c.To.Content))
		return nil
	}))
	t.has(changes, "file one three")
	err = store.Diff(t.Context(), checkpoint.Diff{From: "two"}, func(checkpoint.Change) error { return nil })
	t.require(errors.As(err, new(*checkpoint.RequestError)), "an unknown checkpoint gave %v", err)
}

func restoring(t *trial) {
	box := t.start("shop")
	t.keep(box, "one")
	t.run(box, "printf spoilt >file")
	for _, refusal := range []error{errors.New("not now"), nil} {
		t.reads(box, "spoilt")
		t.withFiles(box, func(files backend.Files) error {
			_, err := files.Rewind(t.Context(), checkpoint.Rewind{
				Look: t.look(), By: checkpoint.Author{User: "mia"}, To: "one",
				Begin: func(checkpoint.Checkpoint) (context.Context, error) { return t.Context(), refusal },
			})
			t.require((err == nil) == (refusal == nil), "Begin gave %v, and Rewind %v", refusal, err)
			return nil
		})
	}
	t.reads(box, "one")
}

func forking(t *trial) {
	box := t.start("shop")
	t.keep(box, "one")
	t.run(box, "printf later >file")
	t.must(t.backend.Fork(t.Context(), backend.Workspace{Name: "then", Created: time.Now()}, "shop", "one"))
	t.withFiles(box, func(files backend.Files) error {
		return files.Fork(t.Context(), backend.Workspace{Name: "now", Created: time.Now()})
	})
	t.run(box, "printf last >file")
	t.reads(t.start("then"), "one")
	t.reads(t.start("now"), "later")
	t.reads(box, "last")
}
