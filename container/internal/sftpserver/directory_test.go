package sftpserver

import (
	"fmt"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// list returns the long names in a directory that has the given number of entries.
func (c *client) list(dir string, entries int) map[string]string {
	c.Helper()
	h := string(c.ask(typeHandle, typeOpendir, dir).bytes())
	lines := map[string]string{}
	for len(lines) < entries {
		d := c.ask(typeName, typeReaddir, h)
		for range d.uint32() {
			name := d.text()
			equal(c, lines[name], "")
			lines[name] = d.text()
			equal(c, d.attributes().size, c.lstat(dir+"/"+name).Size)
		}
	}
	equal(c, len(lines), entries)
	c.expect(codeEOF, typeReaddir, h)
	c.expect(codeOK, typeClose, h)
	return lines
}

func TestListingSpansReplies(t *testing.T) {
	onBoth(t, func(c *client) {
		const files = 300
		for i := range files {
			c.put(fmt.Sprintf("%0*d", i%255, i), "")
		}
		lines := c.list(".", files+2)
		equal(c, lines["."] != "" && lines[".."] != "", true)
		c.expect(codeNoSuchFile, typeOpendir, "0")
	})
}

func TestLongNames(t *testing.T) {
	onBoth(t, func(c *client) {
		old, lately := time.Date(2001, 2, 3, 4, 5, 6, 0, time.Local), time.Now().Add(-time.Hour)
		c.put("file", "12345")
		check(unix.Chmod(c.path("file"), 0o4751))
		check(os.Chtimes(c.path("file"), old, old))
		check(unix.Mkfifo(c.path("pipe"), 0o1640))
		check(os.Chtimes(c.path("pipe"), lately, lately))
		c.link("missing", "link")

		st := c.lstat("file")
		users, groups := accounts{path: "/etc/passwd"}, accounts{path: "/etc/group"}
		owner := fmt.Sprintf("%-8s %-8s", users.label(st.Uid), groups.label(st.Gid))
		lines := c.list(".", 5)
		equal(c, lines["file"], "-rwsr-x--x    1 "+owner+"        5 Feb  3  2001 file")
		equal(c, lines["pipe"], "prw-r----T    1 "+owner+"        0 "+lately.Format("Jan _2 15:04")+" pipe")
		equal(c, lines["link"][:1]+lines["."][:1], "ld")
	})
}
