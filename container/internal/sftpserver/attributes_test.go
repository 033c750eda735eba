package sftpserver

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

const everyAttr = attrSize | attrOwner | attrMode | attrTimes

func TestSetstatAndStatFollowLinks(t *testing.T) {
	onBoth(t, func(c *client) {
		c.put("f", "content")
		c.link("f", "link")
		uid, gid := os.Getuid(), os.Getgid()
		c.expect(codeOK, typeSetstat, "link", everyAttr, uint64(3), uid, gid, 0o1640, 1000, uint32(1<<31+1))
		equal(c, c.ask(typeAttrs, typeStat, "link").attributes(), attributes{everyAttr, 3, uid, gid, 0o1640, 1000, 1<<31 + 1})
		equal(c, c.ask(typeAttrs, typeLstat, "link").attributes().size, int64(len("f")))
		equal(c, c.get("f"), "con")
	})
}

func TestSetstatGoesOnAfterAFailure(t *testing.T) {
	onBoth(t, func(c *client) {
		c.mkdir("d")
		c.expect(codeFailure, typeSetstat, "d", attrSize|attrMode, zero, 0o700)
		equal(c, c.lstat("d").Mode, unix.S_IFDIR|0o700)
	})
}

func TestExtendedAttributesAreSkipped(t *testing.T) {
	onBoth(t, func(c *client) {
		c.expect(codeOK, typeMkdir, "d", uint32(attrMode|attrExtended), 0o700, 1, "name@example.com", "value")
		equal(c, c.lstat("d").Mode, unix.S_IFDIR|0o700)
	})
}

func TestHandleFollowsTheFileNotItsName(t *testing.T) {
	for name, displace := range map[string]func(*client){
		"renamed": func(c *client) { c.expect(codeOK, typeRename, "f", "g") },
		"removed": func(c *client) { c.expect(codeOK, typeRemove, "f") },
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(c *client) {
				h := c.open("f", create)
				displace(c)
				c.put("f", "successor")
				before := c.lstat("f")
				uid, gid := os.Getuid(), os.Getgid()
				c.expect(codeOK, typeFsetstat, h, everyAttr, uint64(3), uid, gid, 0o600, 1000, 2000)
				equal(c, c.ask(typeAttrs, typeFstat, h).attributes(), attributes{everyAttr, 3, uid, gid, 0o600, 1000, 2000})
				equal(c, c.lstat("f"), before)
			})
		})
	}
}

func TestLsetstatLeavesTheTargetAlone(t *testing.T) {
	onBoth(t, func(c *client) {
		const lsetstat = "lsetstat@openssh.com"
		c.put("f", "content")
		c.link("f", "link")
		before := c.lstat("f")
		c.expect(codeOK, typeExtended, lsetstat, "link", attrOwner|attrTimes, os.Getuid(), os.Getgid(), 1000, 2000)
		c.expect(codeFailure, typeExtended, lsetstat, "link", attrMode, 0o600)
		c.expect(codeBadMessage, typeExtended, lsetstat, "link", attrSize, zero)
		equal(c, c.lstat("link").Mtim.Sec, 2000)
		equal(c, c.lstat("f"), before)

		c.expect(codeOK, typeExtended, lsetstat, "f", attrMode, 0o600)
		equal(c, c.lstat("f").Mode, unix.S_IFREG|0o600)
	})
}
