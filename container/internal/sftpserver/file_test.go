package sftpserver

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

const (
	create = openWrite | openCreate
	zero   = uint64(0)
)

func TestAppendIgnoresTheOffset(t *testing.T) {
	onBoth(t, func(c *client) {
		c.put("f", "AAAA")
		c.expect(codeOK, typeWrite, c.open("f", openWrite|openAppend), zero, "BB")
		equal(c, c.get("f"), "AAAABB")
	})
}

func TestPipelinedRequestsTakeEffectInOrder(t *testing.T) {
	onBoth(t, func(c *client) {
		const writes = 300
		h := c.open("f", create|openAppend)
		var want strings.Builder
		for i := range writes {
			line := fmt.Sprintln(i)
			want.WriteString(line)
			c.send(typeWrite, h, zero, line)
		}
		c.send(typeExtended, "fsync@openssh.com", h)
		c.send(typeFsetstat, h, attrTimes, 1000, 2000)
		c.send(typeFstat, h)
		c.send(typeClose, h)
		for range writes + 2 {
			equal(c, c.receive(typeStatus).uint32(), codeOK)
		}
		equal(c, c.receive(typeAttrs).attributes().size, int64(want.Len()))
		equal(c, c.receive(typeStatus).uint32(), codeOK)
		equal(c, c.get("f"), want.String())
		equal(c, c.lstat("f").Mtim.Sec, 2000)
	})
}

func TestOpenHonoursModeAndFlags(t *testing.T) {
	onBoth(t, func(c *client) {
		c.ask(typeHandle, typeOpen, "script", create, attrMode, unix.S_IFREG|0o770)
		equal(c, c.lstat("script").Mode&0o7777, 0o750)
		c.open("plain", create)
		equal(c, c.lstat("plain").Mode&0o7777, 0o644)

		c.put("f", "old")
		c.expect(codeFailure, typeOpen, "f", create|openExclusive, 0)
		c.expect(codeNoSuchFile, typeOpen, "missing", openWrite, 0)
		c.expect(codeNoSuchFile, typeWrite, c.open("f", openRead), zero, "new")
		c.open("f", create)
		equal(c, c.get("f"), "old")
		c.open("f", create|openTruncate)
		equal(c, c.get("f"), "")
	})
}

func TestReadAndWriteAtOffsets(t *testing.T) {
	onBoth(t, func(c *client) {
		const far = uint64(5 << 30)
		h := c.open("f", create|openRead)
		c.expect(codeOK, typeWrite, h, far, "end")
		equal(c, c.ask(typeData, typeRead, h, far+1, 100).text(), "nd")
		equal(c, c.ask(typeData, typeRead, h, zero, 0).text(), "")
		equal(c, len(c.ask(typeData, typeRead, h, zero, 1<<30).bytes()), maxData)
		c.expect(codeEOF, typeRead, h, far+3, 100)
		c.expect(codeBadMessage, typeRead, h, uint64(1<<63), 100)
	})
}

func TestFsync(t *testing.T) {
	onBoth(t, func(c *client) {
		c.expect(codeOK, typeExtended, "fsync@openssh.com", c.open("f", create))
		c.expect(codeNoSuchFile, typeExtended, "fsync@openssh.com", "none")
	})
}

func TestCopyData(t *testing.T) {
	onBoth(t, func(c *client) {
		content := strings.Repeat("0123456789", maxData/4)
		c.put("from", content)
		from := c.open("from", openRead|openWrite)
		c.expect(codeOK, typeExtended, "copy-data", from, zero, zero, c.open("all", create), zero)
		equal(c, c.get("all"), content)

		c.put("part", "......")
		c.expect(codeOK, typeExtended, "copy-data", from, uint64(3), uint64(2), c.open("part", openWrite), uint64(1))
		c.expect(codeOK, typeExtended, "copy-data", from, uint64(8), uint64(1), c.open("part", openWrite|openAppend), zero)
		equal(c, c.get("part"), ".34...8")

		c.expect(codeEOF, typeExtended, "copy-data", from, zero, uint64(1<<20), c.open("short", create), zero)
		c.expect(codeFailure, typeExtended, "copy-data", from, zero, uint64(1), from, uint64(5))
		c.expect(codeFailure, typeExtended, "copy-data", from, zero, zero, "none", zero)
	})
}

func TestCopyDataRefusesTheSameFileUnderAnotherName(t *testing.T) {
	c := connect(t)
	c.put("f", "data")
	check(os.Link(c.path("f"), c.path("g")))
	c.expect(codeFailure, typeExtended, "copy-data", c.open("f", openRead), zero, uint64(4), c.open("g", openWrite), uint64(4))
	equal(c, c.get("f"), "data")
}

func TestBadHandles(t *testing.T) {
	onBoth(t, func(c *client) {
		dir := string(c.ask(typeHandle, typeOpendir, ".").bytes())
		c.expect(codeFailure, typeRead, dir, zero, 1)
		closed := c.open("f", create)
		c.expect(codeFailure, typeReaddir, closed)
		c.expect(codeOK, typeClose, closed)
		for _, h := range []string{closed, "", "\xff\xff\xff\xff", "longer than any"} {
			c.expect(codeFailure, typeWrite, h, zero, "x")
			c.expect(codeFailure, typeFstat, h)
			c.expect(codeNoSuchFile, typeClose, h)
		}
	})
}
