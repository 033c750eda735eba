package sftpserver

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAccountFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "passwd")
	missing := accounts{path: path}
	equal(t, missing.label(1000), "1000")
	equal(t, missing.home("ann"), "")

	check(os.WriteFile(path, []byte("\n#old:x:1000:\nbroken\n+::::::\n"+
		"crowd:x:50:"+strings.Repeat("member,", 20000)+"\n"+
		"ann:x:1000:1000:Ann:/home/ann:/bin/sh\nalias:x:1000:1000::/srv:"), 0o644))
	a := accounts{path: path}
	equal(t, a.label(1000)+" "+a.label(50)+" "+a.label(0), "ann crowd 0")
	equal(t, a.home("ann")+" "+a.home("alias"), "/home/ann /srv")
}

// OpenSSH 9.2 is no reference here: it returns the session's own home for any
// user that exists, and refuses the empty name.
func TestHomeDirectory(t *testing.T) {
	c := connect(t)
	users := accounts{path: "/etc/passwd"}
	equal(c, c.name(typeExtended, "home-directory", "root"), users.home("root"))
	equal(c, c.name(typeExtended, "home-directory", ""), c.home)
	c.expect(codeFailure, typeExtended, "home-directory", "no-such-user")
}

func TestUsersAndGroupsByID(t *testing.T) {
	const byID, root, unknown = "users-groups-by-id@openssh.com", "\x00\x00\x00\x00", "\x7f\x12\x34\x56"
	onBoth(t, func(c *client) {
		d := c.ask(typeExtendedReply, typeExtended, byID, unknown+root, root)
		equal(c, string(d.bytes()), "\x00\x00\x00\x00"+"\x00\x00\x00\x04root")
		equal(c, string(d.bytes()), "\x00\x00\x00\x04root")
	})
	connect(t).expect(codeFailure, typeExtended, byID, strings.Repeat(root, maxData/4), "")
}
