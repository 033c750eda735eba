package checkpoint_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth-ssh/berth/internal/checkpoint"
)

func TestUndoLeavesAPersonsLaterWork(t *testing.T) {
	w := newWorkspace(t)
	w.write("src/main.go", "main", "notes", "old")
	w.run("s", func() {
		w.remove("src")
		w.write("build/out", "out")
	})
	w.write("notes", "new", "build/mine", "mine")

	before := w.list()
	planned := w.rewind(checkpoint.Rewind{DryRun: true})
	w.list().wantUntouched(t, "after a dry run", before)
	equal(t, "planned", rows(planned.Changes), "deleted build/out", "added src/main.go")

	result := w.undo()
	w.want("src/main.go", "main", "build/out", absent, "notes", "new", "build/mine", "mine")
	equal(t, "causes", w.causes(), "before-command", "command", "before-undo", "undo")
	w.restore(result.Return.ID)
	w.want("src/main.go", absent, "build/out", "out")
	w.undo()
	w.want("src/main.go", "main")
}

func TestAConflictChangesNothingUnlessForced(t *testing.T) {
	w := newWorkspace(t)
	w.write("a", "0", "b", "0")
	w.run("s", func() { w.write("a", "agent", "b", "agent") })
	w.write("a", "person")
	before := w.list()
	equal(t, "conflicts", w.undo().Conflicts.Names, "a")
	w.list().wantUntouched(t, "after a refusal", before)

	forced := w.rewind(checkpoint.Rewind{Force: true})
	w.want("a", "0", "b", "0")
	w.restore(forced.Return.ID)
	w.want("a", "person", "b", "agent")
}

func TestUndoOfANewDirectoryMindsItsLaterMode(t *testing.T) {
	w := newWorkspace(t)
	w.run("s", func() { must(t, os.Mkdir(w.path("d"), 0o755)) })
	must(t, os.Chmod(w.path("d"), 0o700))
	equal(t, "conflicts", w.undo().Conflicts.Names, "d")
}

func TestUndoOfALinkLeavesTheFileItself(t *testing.T) {
	for _, names := range [][2]string{{"a", "b"}, {"b", "a"}} {
		w := newWorkspace(t)
		w.write(names[0], "0")
		inode := w.list()[names[0]].inode
		w.run("s", func() { must(t, os.Link(w.path(names[0]), w.path(names[1]))) })
		w.undo()
		w.want(names[0], "0", names[1], absent)
		equal(t, "inode", []uint64{w.list()[names[0]].inode}, inode)
	}
}

func TestRepeatedUndoWalksBack(t *testing.T) {
	w := newWorkspace(t)
	w.write("f", "0")
	for _, content := range []string{"1", "2", "3"} {
		w.run("s", func() { w.write("f", content) })
		w.run("s", func() {})
	}
	for _, content := range []string{"2", "1", "0"} {
		w.restart()
		equal(t, "conflicts", w.undo().Conflicts.Names)
		w.want("f", content)
	}
	_, err := w.tryRewind(checkpoint.Rewind{})
	wantRefusal(t, err)
}

func TestUndoTakesBackAllLooksAtOneCommand(t *testing.T) {
	w := newWorkspace(t)
	w.run("s", func() { w.write("earlier", "1") })
	long := command("bot", "s")
	for _, name := range []string{"a", "b"} {
		w.write(name, "1")
		w.take(long)
	}
	w.undo()
	w.want("earlier", "1", "a", absent, "b", absent)
}

func TestUndoBySession(t *testing.T) {
	w := newWorkspace(t)
	w.run("one", func() { w.write("a", "1") })
	w.run("two", func() { w.write("b", "1") })
	w.run("one", func() { w.write("a", "2", "c", "1") })
	result := w.rewind(checkpoint.Rewind{Selection: checkpoint.Selection{Session: "ONE"}})
	w.want("a", absent, "b", "1", "c", absent)
	if len(result.Authors) != 1 || result.Files != 2 {
		t.Errorf("got %+v, want one session and two files", result)
	}
}

func TestUndoSinceAndRestoreAt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, start := newWorkspace(t).unwatch(), time.Now()
		for hour := range 4 {
			w.run("s", func() { w.write("f", fmt.Sprint(hour)) })
			time.Sleep(time.Hour)
		}
		w.write("mine", "1")
		w.rewind(checkpoint.Rewind{Selection: checkpoint.Selection{Since: start.Add(90 * time.Minute)}})
		w.want("f", "1", "mine", "1")

		w.rewind(checkpoint.Rewind{At: start.Add(150 * time.Minute)})
		w.want("f", "2", "mine", absent)
		_, err := w.tryRewind(checkpoint.Rewind{At: start.Add(-time.Minute)})
		wantRefusal(t, err)
	})
}

func TestRestoreAtKnowsWhenAPersonWrote(t *testing.T) {
	const lag = 30 * time.Millisecond // of the clock that stamps files
	w := newWorkspace(t)
	w.run("s", func() { w.write("f", "agent") })
	early := time.Now()
	time.Sleep(lag)
	w.write("f", "person")
	late := time.Now()
	w.run("s", func() { w.remove("f") })
	w.rewind(checkpoint.Rewind{At: late})
	w.want("f", "person")
	w.rewind(checkpoint.Rewind{At: early})
	w.want("f", "agent")
}

func TestOverlapIsNamedAndNeedsForce(t *testing.T) {
	w := newWorkspace(t)
	w.take()
	w.write("a", "1", "b", "1")
	w.take(command("bot", "s"), checkpoint.Author{User: "ann", Session: "p"})
	result := w.undo()
	equal(t, "unsure", result.Unsure.Names, "a", "b")
	equal(t, "others", result.Others, checkpoint.Author{User: "ann", Session: "p"})
	w.want("a", "1", "b", "1")
	w.rewind(checkpoint.Rewind{Force: true})
	w.want("a", absent, "b", absent)
}

func TestAnAgentUndoesOnlyItsOwn(t *testing.T) {
	w := newWorkspace(t)
	w.run("s", func() { w.write("own", "1") })
	w.write("others", "1")
	w.take(command("rival", "r"))

	own := checkpoint.Rewind{By: command("bot", "u"), OnlyOf: "bot"}
	for _, selection := range []checkpoint.Selection{{Session: "r"}, {Since: time.Unix(1, 0)}} {
		beyond := own
		beyond.Selection = selection
		_, err := w.tryRewind(beyond)
		wantError(t, err, checkpoint.ErrOthers)
	}
	w.rewind(own)
	w.want("own", absent, "others", "1")
	_, err := w.tryRewind(own)
	wantError(t, err, checkpoint.ErrOthers)
}

func TestRestoreOfPaths(t *testing.T) {
	w := newWorkspace(t)
	w.write("a/b/c", "0", "a/d", "0", "ab", "0")
	w.add("Start")
	w.remove("a")
	w.write("ab", "1")
	w.restore("start", "a/b")
	w.want("a/b/c", "0", "a/d", absent, "ab", "1")
	_, err := w.tryRewind(checkpoint.Rewind{To: "nonesuch"})
	wantRefusal(t, err)
}

func TestAnInterruptedRewindCanBeFinishedOrTakenBack(t *testing.T) {
	for _, kind := range []string{"undo", "restore"} {
		for _, then := range []string{"finish", "take back"} {
			t.Run(kind+", "+then, func(t *testing.T) {
				t.Parallel()
				w := newWorkspace(t)
				w.write("d/gone/f", "content of f", "d/kept", "old")
				start, request := w.list(), checkpoint.Rewind{}
				if id := w.add("").ID; kind == "restore" {
					request.To = id
				}
				w.run("s", func() {
					w.remove("d/gone")
					w.remove("d/kept")
					w.write("d/made/a", "new", "d/made/b", "new")
				})
				end := w.list()

				way := w.interrupt(request, "content of f")
				if now := w.list(); len(now.differing(start, file.work)) == 0 || len(now.differing(end, file.work)) == 0 {
					t.Fatal("it did not stop half way")
				}
				w.take(command("bot", "next"))
				equal(t, "checkpoints of the next command", w.added)
				w.restart()
				if then == "finish" {
					equal(t, "conflicts", w.rewind(request).Conflicts.Names)
					w.list().compare(t, "finished", start, file.work)
				} else {
					w.restore(way.ID)
					w.list().compare(t, "taken back", end, file.kept)
				}
			})
		}
	}
}

// interrupt stops a rewind half way, by a disk that fails for a while, and returns the way back.
func (w *workspace) interrupt(r checkpoint.Rewind, unreadable string) checkpoint.Checkpoint {
	r.Begin = func(checkpoint.Checkpoint) (context.Context, error) {
		w.replaceStored(unreadable, strings.ToUpper(unreadable))
		return w.t.Context(), nil
	}
	result, err := w.tryRewind(r)
	wantError(w.t, err, checkpoint.ErrDamaged)
	w.replaceStored(strings.ToUpper(unreadable), unreadable)
	return result.Return
}

func TestWhatACancelledUndoDidIsNobodysCommand(t *testing.T) {
	w := newWorkspace(t)
	w.run("s", func() { w.write("a", "1", "b", "1") })
	ctx, cancel := context.WithCancel(t.Context())
	call := checkpoint.Rewind{Look: w.look(), Begin: func(checkpoint.Checkpoint) (context.Context, error) {
		cancel()
		return ctx, nil
	}}
	_, err := w.live.Rewind(ctx, call)
	wantError(t, err, context.Canceled)
	equal(t, "the top and one file", []int{len(w.list())}, 2)
	w.take(command("bot", "next"))
	equal(t, "checkpoints of the next command", w.added)
	w.undo()
	w.want("a", absent, "b", absent)
}

func TestARewindThatMayNotBeginChangesNothing(t *testing.T) {
	w, denied := newWorkspace(t), errors.New("denied")
	w.run("s", func() { w.write("f", "1") })
	_, err := w.tryRewind(checkpoint.Rewind{Begin: func(checkpoint.Checkpoint) (context.Context, error) { return nil, denied }})
	wantError(t, err, denied)
	w.want("f", "1")
}

func TestAFileThatChangesAtTheLastMomentIsSkipped(t *testing.T) {
	w := newWorkspace(t)
	w.write("a", "0", "b", "0")
	w.run("s", func() { w.write("a", "1", "b", "1") })
	result, err := w.tryRewind(checkpoint.Rewind{Begin: func(checkpoint.Checkpoint) (context.Context, error) {
		w.write("a", "just now")
		return t.Context(), nil
	}})
	must(t, err)
	equal(t, "skipped", result.Skipped.Names, "a")
	w.want("a", "just now", "b", "0")
}
