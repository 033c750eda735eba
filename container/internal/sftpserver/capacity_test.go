package sftpserver

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const smallDisk = 64 << 10

func TestLimits(t *testing.T) {
	onBoth(t, func(c *client) {
		d := c.ask(typeExtendedReply, typeExtended, "limits@openssh.com")
		equal(c, [...]uint64{d.uint64(), d.uint64(), d.uint64()}, [...]uint64{maxPacket, maxData, maxData})
		c.expect(codeOK, typeWrite, c.open("f", create), zero, strings.Repeat("x", maxData))
		equal(c, c.lstat("f").Size, maxData)
	})
}

func TestHandleLimitUnderOverAndRecovered(t *testing.T) {
	c := connect(t)
	c.put("f", "keep")
	d := c.ask(typeExtendedReply, typeExtended, "limits@openssh.com")
	d.take(3 * 8)
	var last string
	for range d.uint64() {
		last = c.open("f", openRead)
	}
	c.expect(codeFailure, typeOpendir, ".")
	c.expect(codeFailure, typeOpen, "f", openWrite|openTruncate, 0)
	equal(c, c.get("f"), "keep")
	c.expect(codeOK, typeClose, last)
	c.open("f", openRead)
}

func TestStatvfsAndFstatvfs(t *testing.T) {
	onBoth(t, func(c *client) {
		var want unix.Statfs_t
		check(unix.Statfs(c.home, &want))
		for _, request := range [][]any{{"statvfs@openssh.com", "."}, {"fstatvfs@openssh.com", c.open("f", create)}} {
			d := c.ask(typeExtendedReply, typeExtended, request...)
			equal(c, d.uint64(), uint64(want.Bsize))
			equal(c, d.uint64(), uint64(want.Frsize))
			d.take(6 * 8) // These counts change while the test runs.
			equal(c, d.uint64(), uint64(uint32(want.Fsid.Val[1]))<<32|uint64(uint32(want.Fsid.Val[0])))
			equal(c, d.uint64(), uint64(want.Flags&unix.ST_NOSUID))
			equal(c, d.uint64(), uint64(want.Namelen))
			equal(c, len(d.rest), 0)
		}
		c.expect(codeNoSuchFile, typeExtended, "statvfs@openssh.com", "missing")
	})
}

// enterSmallDisk covers the home with a tiny file system. It runs in a server
// that has a mount namespace of its own.
func enterSmallDisk() {
	home := os.Getenv("HOME")
	if unix.Mount("tmpfs", home, "tmpfs", 0, fmt.Sprint("size=", smallDisk)) != nil || os.Chdir(home) != nil {
		os.Exit(1)
	}
}

func TestFullDiskFailsOnlyThatWrite(t *testing.T) {
	server := func() *exec.Cmd {
		cmd := command(t, self())
		cmd.Env = append(cmd.Env, roleVariable+"="+roleSmallDisk)
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		return cmd
	}
	if err := server().Run(); err != nil {
		t.Skipf("cannot mount a small disk in a user namespace: %v", err)
	}
	c := start(t, server())
	other, big := c.open("other", create|openRead), c.open("big", create|openRead)
	c.expect(codeOK, typeWrite, other, zero, "keep")

	d := c.ask(typeStatus, typeWrite, big, zero, strings.Repeat("x", smallDisk))
	equal(c, status{d.uint32(), d.text()}, status{codeFailure, "Failure: no space left on device"})
	c.expect(codeFailure, typeExtended, "copy-data", big, zero, zero, c.open("copy", create), zero)
	equal(c, c.ask(typeData, typeRead, other, zero, 100).text(), "keep")

	c.expect(codeOK, typeFsetstat, big, attrSize, zero)
	c.expect(codeOK, typeWrite, big, zero, "fits")
}

func TestFileSizeLimitDoesNotEndTheServer(t *testing.T) {
	c := connect(t)
	h := c.open("f", create)
	var old unix.Rlimit
	check(unix.Prlimit(c.pid, unix.RLIMIT_FSIZE, nil, &old))
	check(unix.Prlimit(c.pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 4, Max: old.Max}, nil))
	c.expect(codeFailure, typeWrite, h, zero, "too long")
	check(unix.Prlimit(c.pid, unix.RLIMIT_FSIZE, &old, nil))
	c.expect(codeOK, typeWrite, h, zero, "too long")
}
