package checkpoint_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/checkpoint"
)

var seeds = flag.Uint64("seeds", 8, "how many seeds each property is tried with")

// forSeeds tries a tree that is watched or not, and as root also one that is another user's.
func forSeeds(t *testing.T, try func(*testing.T, *changer)) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			if seed%4 == 3 {
				w.unwatch()
			}
			if seed%2 == 0 {
				w.giveAway()
			}
			c := newChanger(w, seed)
			c.step(30)
			try(t, c)
		})
	}
}

// step makes changes and has them looked at. It returns the tree as it then is.
func (c *changer) step(count int, authors ...checkpoint.Author) listing {
	c.change(count)
	c.files = c.list()
	c.take(authors...)
	return c.files
}

func TestEveryCheckpointRestoresExactly(t *testing.T) {
	forSeeds(t, func(t *testing.T, c *changer) {
		want := map[string]listing{}
		for range 14 {
			before := c.files
			if c.random.IntN(3) == 0 {
				c.step(4)
				equal(t, "checkpoints after a person's work", c.added)
				continue
			}
			after := c.step(c.random.IntN(7), command("bot", "s"))
			if changed := before.differing(after, file.work); (len(changed) > 0) != (len(c.added) > 0) {
				t.Fatalf("a command that changed %q left the checkpoints %v", changed, c.added)
			}
			for _, added := range c.added {
				want[added.ID] = after
				if added.Cause != checkpoint.Command {
					want[added.ID] = before
				}
			}
			if c.random.IntN(10) == 0 {
				c.restart()
			}
		}
		want[c.add("").ID] = c.files
		c.unmap()

		dir, tree := newTree(t, c.tree.Owner)
		must(t, c.tree.CopyTo(t.Context(), tree))
		list(t, dir).wantCopyOf(t, "the copy", c.files)

		rows := c.checkpoints()
		for i, row := range c.random.Perm(len(rows)) {
			id := rows[row].ID
			before, result := c.list(), c.restore(id)
			c.list().compare(t, fmt.Sprint("checkpoint ", row), want[id], file.kept)
			if i%4 == 0 && result.Files > 0 {
				c.export(id).wantCopyOf(t, "the export", want[id])
				c.restore(result.Return.ID)
				c.list().compare(t, "the way back", before, file.kept)
			}
		}
	})
}

func TestUndoTakesBackOneCommandAndNoMore(t *testing.T) {
	forSeeds(t, func(t *testing.T, c *changer) {
		for range 8 {
			before := c.step(4)
			c.add("")
			after := c.step(1+c.random.IntN(4), command("bot", "s"))
			if len(c.added) == 0 {
				continue
			}
			c.step(c.random.IntN(4))
			c.unmap()
			checkUndo(t, c, before, after, c.files)
		}
	})
}

func TestChangesDuringALookAreInTheNext(t *testing.T) {
	forSeeds(t, func(t *testing.T, c *changer) {
		// Names change during a look, so it is told of no mapping. None may then outlast one, since writes through it change no times.
		c.tree.Mapped = nil
		c.unmap()
		look := c.look(command("bot", "s"))
		// An ordinary user's look lends rights for a moment, so modes may change only between looks.
		look.Progress = func(int, int64) {
			if c.random.IntN(15) == 0 {
				c.apply(1, c.changesOfNamesAndContents())
			}
		}
		for range 4 {
			c.change(10)
			c.unmap()
			must(t, c.live.Take(t.Context(), look))
		}
		c.export(c.add("").ID).wantCopyOf(t, "the export", c.list())
	})
}

func below(path, dir string) bool { return dir == "." || strings.HasPrefix(path+"/", dir+"/") }

func checkUndo(t *testing.T, c *changer, before, after, now listing) {
	t.Helper()
	agents, persons := before.differing(after, file.work), after.differing(now, file.work)
	tangled := slices.ContainsFunc(agents, func(a string) bool {
		return slices.ContainsFunc(persons, func(p string) bool { return below(a, p) || below(p, a) })
	})
	conflicts := slices.DeleteFunc(slices.Clone(agents), func(path string) bool {
		return !slices.Contains(persons, path) || now[path].work() == before[path].work() ||
			before[path].is(unix.S_IFDIR) || after[path].is(unix.S_IFDIR)
	})

	result := c.undo()
	for _, path := range conflicts {
		if !slices.Contains(result.Conflicts.Names, path) {
			t.Fatalf("%q has changed again, but the conflicts are %q", path, result.Conflicts.Names)
		}
	}
	if result.Refused() {
		if !tangled {
			t.Fatalf("the agent changed %q and a person %q, but the undo was refused: %+v", agents, persons, result)
		}
		c.list().wantUntouched(t, "after a refusal", now)
		c.rewind(checkpoint.Rewind{Force: true})
	}

	got, stirred := c.list(), before.differing(after, file.kept)
	for path, f := range before {
		// A file's names are made anew if the command gave it one or took one away.
		if f.first != "" && slices.ContainsFunc(stirred, func(other string) bool { return before[other].inode == f.inode || after[other].inode == f.inode }) {
			stirred = append(stirred, path)
		}
	}
	for _, path := range agents {
		// A directory stays for what a person has put in it, and stays away if a person has removed it.
		if (!tangled || !before[path].is(unix.S_IFDIR) && !after[path].is(unix.S_IFDIR)) && got[path].work() != before[path].work() {
			t.Fatalf("%q is\n%+v, want it as before the command:\n%+v", path, got[path], before[path])
		}
	}
	for _, path := range got.differing(now, func(f file) file { return f }) {
		forced := slices.ContainsFunc(result.Conflicts.Names, func(conflict string) bool { return below(path, conflict) })
		holds := slices.ContainsFunc(stirred, func(other string) bool { return below(other, path) })
		linked := before[path].first != "" || after[path].first != "" || now[path].first != ""
		relinked := linked && got[path].work() == now[path].work() // a change of its other names shows in its own status
		if !forced && !holds && !relinked {
			t.Fatalf("the command did not change %q, but the undo made it\n%+v from\n%+v", path, got[path], now[path])
		}
	}
	if len(persons) == 0 && len(after.differing(now, file.kept)) == 0 {
		got.compare(t, "with nothing done since", before, file.kept)
	}
}
