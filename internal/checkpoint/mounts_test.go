package checkpoint_test

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/checkpoint"
)

// ownMounts gives the test's thread a mount namespace, which ends with the test.
func ownMounts(t *testing.T) {
	runtime.LockOSThread()
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		t.Skipf("mounts need root: %v", err)
	}
	must(t, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
}

func mountSmallDisk(t *testing.T, at string) {
	must(t, os.MkdirAll(at, 0o755))
	must(t, unix.Mount("tmpfs", at, "tmpfs", 0, "size=1m"))
	t.Cleanup(func() { must(t, unix.Unmount(at, unix.MNT_DETACH)) })
}

// cover has checkpoints take in a mount.
func (w *workspace) cover(name string) {
	var stat unix.Stat_t
	must(w.t, unix.Stat(w.path(name), &stat))
	w.tree.Mounts = map[checkpoint.Inode]uint64{{Device: stat.Dev, Number: stat.Ino}: 7}
}

func TestOnlyCoveredMountsAreRestoredAndNoneIsCopied(t *testing.T) {
	ownMounts(t)
	w := newWorkspace(t)
	mountSmallDisk(t, w.path("covered"))
	mountSmallDisk(t, w.path("other"))
	w.cover("covered")
	w.write("covered/f", "0", "other/f", "0", "f", "0")
	must(t, unix.Chmod(w.path("covered/f"), 0o4755))
	equal(t, "the export", w.export(w.add("start").ID).paths(), ".", "f")
	dir, tree := newTree(t, -1)
	must(t, w.tree.CopyTo(t.Context(), tree))
	equal(t, "the copy", list(t, dir).paths(), ".", "f")

	w.run("s", func() { w.write("covered/f", "1", "other/f", "1", "f", "1") })
	equal(t, "left", w.restore("start").Left.Names, "other")
	w.want("covered/f", "0", "other/f", "1", "f", "0")
	equal(t, "the mode on the host", []uint32{w.list()["covered/f"].mode}, unix.S_IFREG|0o755)
}

func TestARestoreNeverEmptiesAMountThatCameLater(t *testing.T) {
	ownMounts(t)
	w := newWorkspace(t)
	w.add("start")
	mountSmallDisk(t, w.path("d/host"))
	w.write("d/host/f", "0")
	w.cover("d/host")
	equal(t, "left", w.restore("start").Left.Names, "d/host")
	w.want("d/host/f", "0")
}

func TestAMountThatIsCoveredFromNowOnCanBeBroughtBack(t *testing.T) {
	ownMounts(t)
	w := newWorkspace(t)
	mountSmallDisk(t, w.path("host"))
	w.write("host/f", "0")
	w.add("")
	w.cover("host")
	w.restart()
	w.run("s", func() { w.remove("host/f") })
	w.undo()
	w.want("host/f", "0")
}

func TestAFullDiskFailsACheckpointAndSpoilsNone(t *testing.T) {
	ownMounts(t)
	w := newWorkspace(t)
	mountSmallDisk(t, filepath.Dir(w.storeDir))
	w.write("f", "0")
	w.add("start")
	w.write("f", "1", "large", noise(1, 1500*kib))
	wantError(t, w.live.Take(t.Context(), w.look(command("bot", "s"))), unix.ENOSPC)
	w.wantStoredWithin(bookkeeping)
	w.remove("large")
	w.restore("start")
	w.want("f", "0")
}

func TestARestoreNeedsNoRoomForTwoCopiesOfAFile(t *testing.T) {
	ownMounts(t)
	w := newWorkspace(t)
	mountSmallDisk(t, w.path("small"))
	w.cover("small")
	w.write("small/f", noise(0, 700*kib))
	w.run("s", func() { w.write("small/f", noise(1, 700*kib)) })
	w.undo()
	w.want("small/f", noise(0, 700*kib))
}
