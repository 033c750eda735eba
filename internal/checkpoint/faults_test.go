package checkpoint_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/berth-ssh/berth/internal/checkpoint"
)

// The files of a small store, in the order in which a checkpoint writes them.
const (
	packFile  = "objects/000001.pack"
	indexFile = "objects/000001.index"
	logFile   = "log"
)

func (w *workspace) readStore(name string) []byte {
	data, err := os.ReadFile(filepath.Join(w.storeDir, name))
	must(w.t, err)
	return data
}

func (w *workspace) writeStore(name string, data []byte) {
	must(w.t, os.WriteFile(filepath.Join(w.storeDir, name), data, 0o600))
}

// replaceStored changes the first stored copy of a text, in an object that is too short to have been compressed.
func (w *workspace) replaceStored(text, with string) {
	before, after, found := bytes.Cut(w.readStore(packFile), []byte(text))
	if !found {
		w.t.Fatalf("the pack does not have %q", text)
	}
	w.writeStore(packFile, slices.Concat(before, []byte(with), after))
}

func (w *workspace) damage(text string) { w.replaceStored(text, "?"+text[1:]) }

func TestDamageIsFoundBeforeARestoreWrites(t *testing.T) {
	for _, text := range []string{"content of a", "content of z", "name-of-z"} {
		w := newWorkspace(t)
		w.write("a", "content of a", "d/name-of-z", "content of z")
		w.add("start")
		w.run("s", func() {
			w.write("a", "1", "b", "1")
			w.remove("d")
		})
		w.damage(text)
		before := w.list()
		_, err := w.tryRewind(checkpoint.Rewind{To: "start"})
		wantError(t, err, checkpoint.ErrDamaged)
		w.list().wantUntouched(t, text, before)

		w.run("s", func() { w.write("a", "2") })
		w.undo()
		w.want("a", "1")
	}
}

func TestTheNextCheckpointMendsAllDamageToFilesThatAreStillThere(t *testing.T) {
	w := newWorkspace(t)
	w.write("a", "content of a", "b", "content of b")
	settle()
	start := w.list()
	w.add("start")
	w.damage("content of a")
	w.damage("content of b")
	w.restart()
	_, tree := newTree(t, -1)
	wantError(t, w.store.Export(t.Context(), "start", tree), checkpoint.ErrDamaged)
	w.take()
	w.restart()
	w.export("start").wantCopyOf(t, "the export", start)
}

func TestADamagedDirectoryLosesNoFileFromTheNextCheckpoint(t *testing.T) {
	w := newWorkspace(t)
	w.write("d/a", "0", "d/unchanged", "0")
	w.take()
	w.damage("unchanged")
	w.write("d/a", "1")
	w.export(w.add("").ID).wantCopyOf(t, "the export", w.list())
}

func TestAStoreThatHasLostObjectsGoesOn(t *testing.T) {
	for _, name := range []string{packFile, indexFile} {
		w := newWorkspace(t)
		w.write("a", "0", "d/b", "0")
		settle()
		w.add("")
		w.writeStore(name, nil)
		w.write("a", "1")
		w.export(w.add("").ID).wantCopyOf(t, name, w.list())
	}
}

func TestACrashAtAnyByteLeavesEachListedCheckpointWhole(t *testing.T) {
	t.Parallel()
	w, order := newWorkspace(t).unwatch(), []string{packFile, indexFile, logFile}
	w.write("f", "0")
	want := []listing{w.list()}
	w.add("")
	early, late := map[string][]byte{}, map[string][]byte{}
	for _, name := range order {
		early[name] = w.readStore(name)
	}
	w.write("f", "1")
	want = append(want, w.list())
	w.take(command("bot", "s"))
	for _, name := range order {
		late[name] = w.readStore(name)
	}

	for i, cut := range order {
		// The steps vary, so that they end within every kind of field.
		for length := len(late[cut]); length >= len(early[cut]); length -= 1 + (len(late[cut])-length+2)/3%17 {
			for _, name := range order[:i] {
				w.writeStore(name, late[name])
			}
			w.writeStore(cut, late[cut][:length])
			for _, name := range order[i+1:] {
				w.writeStore(name, early[name])
			}
			w.restart()
			whole := want[:1]
			if cut == logFile && length == len(late[cut]) {
				whole = want
			}
			w.add("")
			w.restart()
			w.wantCheckpoints(fmt.Sprintf("%s cut at %d", cut, length), append(slices.Clone(whole), want[1]))
		}
	}
}

func (w *workspace) wantCheckpoints(what string, want []listing) {
	w.t.Helper()
	listed := w.checkpoints()
	if len(listed) != len(want) {
		w.t.Fatalf("%s: got %v, want %d checkpoints", what, listed, len(want))
	}
	for i, c := range listed {
		w.export(c.ID).wantCopyOf(w.t, what, want[i])
	}
}

func TestALookThatIsCancelledLosesNoChange(t *testing.T) {
	w := newWorkspace(t)
	w.take()
	w.write("a", "1", "b", "1")
	ctx, cancel := context.WithCancel(t.Context())
	look := w.look(command("bot", "s"))
	look.Progress = func(_ int, bytes int64) {
		if bytes > 1 {
			cancel()
		}
	}
	wantError(t, w.live.Take(ctx, look), context.Canceled)
	w.take(command("bot", "s"))
	equal(t, "diff", w.diff(checkpoint.Diff{}), "added a", "added b")
}

func TestTheLogIsWrittenAnewBeforeItGrowsLong(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.run("s", func() { w.write("f", "1") })
	for i := range 270 {
		w.write("mine", fmt.Sprint(i))
		w.take()
	}
	if lines := bytes.Count(w.readStore(logFile), []byte("\n")); lines > 100 {
		t.Errorf("the log has %d lines", lines)
	}
	w.restart()
	w.undo()
	w.want("f", absent, "mine", "269")
}

func TestAClosedStoreRefuses(t *testing.T) {
	w := newWorkspace(t)
	w.store.Close()
	wantError(t, w.live.Take(t.Context(), w.look()), checkpoint.ErrClosed)
	_, err := os.Stat(w.storeDir)
	wantError(t, err, os.ErrNotExist)
}

func TestWorkingSurvivesARestart(t *testing.T) {
	w, author := newWorkspace(t), checkpoint.Author{User: "bot", Agent: true}
	w.take()
	must(t, w.store.NoteWorking([]checkpoint.Author{command("other", "s"), author}))
	must(t, w.store.NoteWorking([]checkpoint.Author{author}))
	w.restart()
	equal(t, "working", w.store.Working(), author)
}

func TestWhatACrashedRestoreLeftIsNotRestored(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write(".berth-restoring", "half", "a", "old")
	id := w.add("").ID
	w.remove(".berth-restoring")
	w.write("a", "new")
	equal(t, "skipped", w.restore(id).Skipped.Names)
	w.want("a", "old")
}
