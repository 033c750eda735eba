package checkpoint_test

import (
	"maps"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth-ssh/berth/internal/checkpoint"
)

func rows(changes []checkpoint.Change) (rows []string) {
	for _, c := range changes {
		rows = append(rows, c.Change+" "+c.Path)
	}
	return rows
}

func (w *workspace) changes(d checkpoint.Diff) (changes []checkpoint.Change, err error) {
	err = w.store.Diff(w.t.Context(), d, func(c checkpoint.Change) error {
		changes = append(changes, c)
		return nil
	})
	return changes, err
}

func (w *workspace) diff(d checkpoint.Diff) []string {
	w.t.Helper()
	changes, err := w.changes(d)
	must(w.t, err)
	return rows(changes)
}

func TestDiffChoosesItsEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, start := newWorkspace(t).unwatch(), time.Now()
		equal(t, "with no checkpoint", w.diff(checkpoint.Diff{}))
		_, err := w.changes(checkpoint.Diff{To: "nonesuch"})
		wantRefusal(t, err)

		w.write("a", "0", "d/b", "0")
		w.add("start")
		time.Sleep(time.Minute)
		w.run("one", func() { w.write("a", "1") })
		middle := w.added[0].ID
		time.Sleep(time.Minute)
		w.run("two", func() { w.remove("d") })
		w.run("one", func() { w.write("c", "1") })
		w.write("mine", "1")
		w.take()

		type selection = checkpoint.Selection
		for _, c := range []struct {
			checkpoint.Diff
			want string
		}{
			{checkpoint.Diff{}, "modified a, added c, deleted d/b, added mine"},
			{checkpoint.Diff{From: middle}, "added c, deleted d/b, added mine"},
			{checkpoint.Diff{From: "start", To: middle}, "modified a"},
			{checkpoint.Diff{From: middle, To: "start"}, "modified a"},
			{checkpoint.Diff{Paths: []string{"d", "c"}}, "added c, deleted d/b"},
			{checkpoint.Diff{Selection: selection{Since: start.Add(90 * time.Second)}}, "added c, deleted d/b, added mine"},
			{checkpoint.Diff{Selection: selection{Session: "one"}}, "modified a, added c"},
			{checkpoint.Diff{Selection: selection{Session: "three"}}, ""},
			{checkpoint.Diff{Selection: selection{User: "bot"}}, "modified a, added c, deleted d/b"},
			{checkpoint.Diff{Selection: selection{User: "bot", Since: start.Add(90 * time.Second)}}, "added c, deleted d/b"},
		} {
			if got := strings.Join(w.diff(c.Diff), ", "); got != c.want {
				t.Errorf("%+v: got %q, want %q", c.Diff, got, c.want)
			}
		}
	})
}

func TestDiffHasContentsThatDifferAndAreSmall(t *testing.T) {
	w := newWorkspace(t)
	w.write("large", "0", "mode", "0", "text", "old")
	w.run("s", func() {
		w.write("text", "new")
		must(t, os.Truncate(w.path("large"), checkpoint.MaxContent+1))
		must(t, os.Chmod(w.path("mode"), 0o755))
		must(t, os.Symlink("target", w.path("link")))
		must(t, os.Mkdir(w.path("empty"), 0o755))
	})
	changes, err := w.changes(checkpoint.Diff{Contents: true})
	must(t, err)
	var contents []string
	for _, c := range changes {
		contents = append(contents, c.Path+":"+string(c.From.Content)+">"+string(c.To.Content))
	}
	equal(t, "contents", contents, "empty:>", "large:>", "link:>target", "mode:>", "text:old>new")
	equal(t, "differs", []bool{changes[1].To.Differs, changes[3].To.Differs}, true, false)
}

func TestDiffNamesAnOverlap(t *testing.T) {
	w, person := newWorkspace(t), checkpoint.Author{User: "ann", Session: "p"}
	w.take()
	w.write("f", "1")
	w.take(command("bot", "s"), person)
	var got []checkpoint.Author
	w.diff(checkpoint.Diff{Selection: checkpoint.Selection{Session: "s"}, Overlap: func(others []checkpoint.Author) { got = others }})
	equal(t, "others", got, person)
}

func TestASlowReaderOfADiffHoldsUpNothingAndLosesNothing(t *testing.T) {
	w := newWorkspace(t)
	w.write("a", "old a", "b", "old b")
	w.add("start")
	w.run("s", func() { w.write("a", "1", "b", "1") })
	var old []string
	must(t, w.store.Diff(t.Context(), checkpoint.Diff{Contents: true}, func(c checkpoint.Change) (err error) {
		if old = append(old, string(c.From.Content)); len(old) == 1 {
			_, err = w.store.Remove(t.Context(), w.settings, []string{"start"})
		}
		return err
	}))
	equal(t, "contents", old, "old a", "old b")
}

func TestTouchedCountsEachFileOnceForEachAgent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorkspace(t).unwatch()
		w.run("s", func() { w.write("earlier", "1") })
		time.Sleep(time.Hour)
		since := time.Now()
		w.run("s", func() { w.write("a", "1", "b", "1", ".claude/chat", "1") })
		w.write("persons", "1")
		w.run("t", func() { w.write("a", "2") })
		w.write("a", "3")
		w.take(checkpoint.Author{User: "ann", Program: "claude", Agent: true})
		w.restart()
		touches, err := w.store.Touched(t.Context(), since)
		must(t, err)
		got := map[checkpoint.Agent]int{}
		for _, touch := range touches {
			got[touch.Agent] += touch.Files
		}
		if want := (map[checkpoint.Agent]int{{User: "bot"}: 2, {User: "ann", Program: "claude"}: 1}); !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
