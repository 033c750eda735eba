package sftpserver

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestRmdirLeavesAFileAlone(t *testing.T) {
	onBoth(t, func(c *client) {
		c.put("f", "keep")
		c.expect(codeNoSuchFile, typeRmdir, "f")
		equal(c, c.get("f"), "keep")
	})
}

func TestRemoveLeavesADirectoryAlone(t *testing.T) {
	onBoth(t, func(c *client) {
		c.mkdir("d")
		c.expect(codeFailure, typeRemove, "d")
		c.expect(codeOK, typeRmdir, "d")
	})
}

func TestMkdirHonoursMode(t *testing.T) {
	onBoth(t, func(c *client) {
		c.expect(codeOK, typeMkdir, "private", attrMode, 0o700)
		equal(c, c.lstat("private").Mode, unix.S_IFDIR|0o700)
		c.expect(codeOK, typeMkdir, "plain", 0)
		equal(c, c.lstat("plain").Mode, unix.S_IFDIR|0o755)
		c.expect(codeFailure, typeMkdir, "plain", 0)
	})
}

func TestRenameDoesNotOverwrite(t *testing.T) {
	onBoth(t, func(c *client) {
		c.put("a", "A")
		c.put("b", "B")
		c.expect(codeFailure, typeRename, "a", "b")
		c.expect(codeOK, typeRename, "a", "c")
		equal(c, c.get("b")+c.get("c"), "BA")
		equal(c, c.exists("a"), false)

		c.mkdir("d")
		c.mkdir("e")
		c.expect(codeFailure, typeRename, "d", "e")
		c.expect(codeBadMessage, typeRename, "d", "d/inside")
		c.expect(codeOK, typeRename, "d", "e/d")
	})
}

func TestPosixRenameOverwrites(t *testing.T) {
	onBoth(t, func(c *client) {
		c.put("a", "A")
		c.put("b", "B")
		c.expect(codeOK, typeExtended, "posix-rename@openssh.com", "a", "b")
		equal(c, c.get("b"), "A")
	})
}

func TestHardlink(t *testing.T) {
	onBoth(t, func(c *client) {
		c.put("a", "A")
		c.expect(codeOK, typeExtended, "hardlink@openssh.com", "a", "b")
		equal(c, c.lstat("b").Ino, c.lstat("a").Ino)
	})
}

func TestRelativeLinkStaysRelative(t *testing.T) {
	onBoth(t, func(c *client) {
		const target = "a/.././b//"
		c.expect(codeOK, typeSymlink, target, "link")
		equal(c, must(os.Readlink(c.path("link"))), target)
		equal(c, c.name(typeReadlink, "link"), target)
		c.expect(codeBadMessage, typeReadlink, ".")
	})
}

func TestPathsAreNotCleaned(t *testing.T) {
	onBoth(t, func(c *client) {
		c.mkdir("a/b")
		c.link("a/b", "link")
		c.put("f", "outer")
		c.put("a/f", "inner")
		c.expect(codeOK, typeRemove, "link/../f")
		equal(c, c.exists("a/f"), false)
		c.expect(codeNoSuchFile, typeRemove, "f/")
		c.expect(codeNoSuchFile, typeStat, "missing/../f")
		c.expect(codeNoSuchFile, typeStat, "")
		equal(c, c.get("f"), "outer")
	})
}

func TestNamesAreBytes(t *testing.T) {
	onBoth(t, func(c *client) {
		const name = "caf\xe9 \xff\n"
		c.expect(codeOK, typeWrite, c.open(name, create), zero, "x")
		equal(c, c.get(name), "x")
		equal(c, c.name(typeRealpath, name), c.path(name))
		equal(c, c.list(".", 3)[name] != "", true)
	})
}

func TestTerminatorAfterAPathIsForgiven(t *testing.T) {
	onBoth(t, func(c *client) { c.ask(typeAttrs, typeStat, ".\x00") })
}
