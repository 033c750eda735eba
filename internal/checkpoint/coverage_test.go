package checkpoint_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/checkpoint"
)

func TestALinkOutOfTheTreeIsNeverFollowed(t *testing.T) {
	w, outside := newWorkspace(t), newWorkspace(t)
	outside.write("f", "outside", "other", "outside")
	untouched := outside.list()
	w.write("d/f", "inside", "g", "inside")
	w.add("start")
	w.run("s", func() {
		w.remove("d")
		w.remove("g")
		must(t, os.Symlink(outside.dir, w.path("d")))
		must(t, os.Symlink(outside.path("f"), w.path("g")))
	})
	equal(t, "what is stored", w.export(w.add("links").ID).paths(), ".", "d", "g")
	dir, tree := newTree(t, -1)
	must(t, w.tree.CopyTo(t.Context(), tree))
	equal(t, "what is copied", list(t, dir).paths(), ".", "d", "g")

	w.restore("start")
	w.want("d/f", "inside", "g", "inside")
	outside.list().wantUntouched(t, "outside", untouched)
}

func TestADirectoryThatBecomesALinkAtTheLastMomentIsSkipped(t *testing.T) {
	w, outside := newWorkspace(t), newWorkspace(t)
	w.write("d/old", "0")
	w.run("s", func() {
		w.remove("d/old")
		w.write("d/new", "1")
	})
	outside.write("new", "1")
	untouched := outside.list()
	result, err := w.tryRewind(checkpoint.Rewind{Begin: func(checkpoint.Checkpoint) (context.Context, error) {
		w.remove("d")
		return t.Context(), os.Symlink(outside.dir, w.path("d"))
	}})
	must(t, err)
	equal(t, "skipped", result.Skipped.Names, "d")
	outside.list().wantUntouched(t, "outside", untouched)
}

func TestWhatIsExcludedIsLeftAndNamed(t *testing.T) {
	w := newWorkspace(t)
	w.settings.Exclude = []string{"data/*.tmp"}
	w.write(".cache/x", "0", "node_modules/x", "0", "data/a.tmp", "0", "data/a", "0")
	equal(t, "what is stored", w.export(w.add("start").ID).paths(), ".", "data", "data/a", "node_modules", "node_modules/x")

	w.run("s", func() { w.write(".cache/x", "1", "data/a.tmp", "1") })
	equal(t, "checkpoints", w.added)
	w.write("node_modules/x", "1", "data/b.tmp", "1", "go/pkg/mod/m", "1", "go/bin/tool", "1")
	equal(t, "left", w.restore("start").Left.Names, ".cache", "data/a.tmp", "data/b.tmp", "go/pkg/mod")
	w.want(".cache/x", "1", "data/a.tmp", "1", "data/b.tmp", "1", "go/pkg/mod/m", "1", "go/bin/tool", absent, "node_modules/x", "0")
}

func TestARestoreLeavesWhatWasExcludedThen(t *testing.T) {
	w := newWorkspace(t)
	w.settings.Exclude = []string{"data", "later"}
	w.write("data/f", "0")
	w.add("start")
	w.settings.Exclude = nil
	w.write("later/f", "1")
	equal(t, "left", w.restore("start").Left.Names, "data", "later")
	w.want("data/f", "0", "later/f", "1")
}

func TestWhatIsNoLongerExcludedCanBeBroughtBack(t *testing.T) {
	w := newWorkspace(t)
	w.settings.Exclude = []string{"data"}
	w.write("data/f", "0")
	w.add("")
	w.settings.Exclude = nil
	w.run("s", func() { w.remove("data") })
	w.undo()
	w.want("data/f", "0")
}

func TestWhatTheUserCannotReadIsAGapUntilTheyCan(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can make another user's file")
	}
	w := newWorkspace(t)
	w.giveAway()
	must(t, os.WriteFile(w.path("roots"), []byte("0"), 0o600))
	equal(t, "what is stored", w.export(w.add("").ID).paths(), ".")
	gaps, err := w.live.Gaps(t.Context())
	must(t, err)
	equal(t, "gaps", gaps, "roots")

	must(t, os.Chmod(w.path("roots"), 0o644))
	w.run("s", func() { w.remove("roots") })
	gaps, err = w.live.Gaps(t.Context())
	must(t, err)
	equal(t, "gaps", gaps)
	w.undo()
	w.want("roots", "0")
}

func TestAgentStateIsLeftOutUnlessNamed(t *testing.T) {
	w := newWorkspace(t)
	w.write(".claude/chat", "0", ".claude.json", "0", "f", "0")
	w.add("start")
	w.run("s", func() { w.write(".claude/chat", "1", ".claude.json", "1", "f", "1") })
	w.write(".claude/chat", "2")
	w.take()
	equal(t, "diff", w.diff(checkpoint.Diff{}), "modified f")
	equal(t, "diff of the state", w.diff(checkpoint.Diff{Paths: []string{".claude"}}), "modified .claude/chat")

	w.undo()
	w.restore("start")
	w.want(".claude/chat", "2", ".claude.json", "1", "f", "0")
	w.restore("start", ".claude")
	w.want(".claude/chat", "0", ".claude.json", "1")
}

func TestAProgramsOwnStateLeavesACheckpointOnlyWhenItGoes(t *testing.T) {
	w, program := newWorkspace(t), command("ann", "s")
	program.Program = "claude"
	w.add("")
	w.write(".claude/chat", "1")
	w.take(program)
	equal(t, "checkpoints", w.added)
	w.remove(".claude")
	w.take(program)
	w.rewind(checkpoint.Rewind{Paths: []string{".claude"}})
	w.want(".claude/chat", "1")
}

func TestTheCheckpointBeforeAPersonsCommandHasTheAgentsState(t *testing.T) {
	w, before := newWorkspace(t), checkpoint.Add{By: checkpoint.Author{User: "ann"}, Before: true}
	first := w.add("")
	same, err := w.live.Add(t.Context(), w.look(), before)
	must(t, err)
	equal(t, "with no change", []string{same.ID}, first.ID)

	w.write(".claude/chat", "1")
	added, err := w.live.Add(t.Context(), w.look(), before)
	must(t, err)
	w.remove(".claude")
	w.restore(added.ID, ".claude")
	w.want(".claude/chat", "1")
}

func TestAWriteThroughALinkThatHasGoneIsSeen(t *testing.T) {
	for _, link := range []string{"link", "new/link"} {
		w := newWorkspace(t)
		w.write("d/f", "0")
		w.run("s", func() {
			must(t, os.MkdirAll(filepath.Dir(w.path(link)), 0o755))
			must(t, os.Link(w.path("d/f"), w.path(link)))
			w.write(link, "1")
			w.remove(strings.Split(link, "/")[0])
		})
		equal(t, link, w.diff(checkpoint.Diff{}), "modified d/f")
	}
}

func TestAWriteThroughMemoryCountsForEveryName(t *testing.T) {
	for _, name := range []string{"a", "b"} {
		w := newWorkspace(t)
		w.write("a", "0")
		must(t, os.Link(w.path("a"), w.path("b")))
		file, err := os.OpenFile(w.path(name), os.O_RDWR, 0)
		must(t, err)
		defer file.Close()
		memory, err := unix.Mmap(int(file.Fd()), 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		must(t, err)
		w.tree.Mapped = func() []string { return []string{name} }
		memory[0] = '1'
		settle()
		w.run("s", func() { memory[0] = '2' })
		equal(t, "diff", w.diff(checkpoint.Diff{}), "modified a", "modified b")
		must(t, unix.Munmap(memory))
	}
}

func TestPathsLongerThanTheKernelTakesAreKept(t *testing.T) {
	w, dir := newWorkspace(t), strings.Repeat(strings.Repeat("d", 200)+"/", 30)
	root, err := os.OpenRoot(w.dir)
	must(t, err)
	defer root.Close()
	must(t, root.MkdirAll(dir, 0o755))
	must(t, root.WriteFile(dir+"f", []byte("deep"), 0o644))
	w.run("s", func() { w.remove(dir[:200]) })
	w.undo()
	if data, err := root.ReadFile(dir + "f"); string(data) != "deep" {
		t.Errorf("got %q, %v", data, err)
	}
}

func TestALookAtAnUnchangedTreeReadsAndWritesNothing(t *testing.T) {
	w := newWorkspace(t)
	w.write("a/f", "0", "b/f", "0", "b/g", "0")
	w.take()
	stored, look, visited := list(t, w.storeDir), w.look(command("bot", "s")), 0
	look.Progress = func(files int, _ int64) { visited = files }
	must(t, w.live.Take(t.Context(), look))
	list(t, w.storeDir).wantUntouched(t, "the store", stored)
	equal(t, "visited", []int{visited}, 0)

	w.write("b/f", "1")
	must(t, w.live.Take(t.Context(), look))
	equal(t, "visited for one file, with the directories above it", []int{visited}, 3)
}

func TestASealHoldsUntilTheFilesOrSettingsChange(t *testing.T) {
	w := newWorkspace(t)
	w.take()
	w.live.Seal(w.settings)
	sealed := w.store.Sealed()
	seal, err := w.store.Unseal()
	must(t, err)
	got := []bool{sealed, w.store.Sealed(), w.live.Matches(seal, w.settings), w.live.Matches(seal, checkpoint.Settings{Exclude: []string{"x"}})}
	settle()
	w.write("f", "1")
	equal(t, "answers", append(got, w.live.Matches(seal, w.settings)), true, false, true, false, false)
}
