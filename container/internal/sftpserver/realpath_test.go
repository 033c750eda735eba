package sftpserver

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestRealpath(t *testing.T) {
	onBoth(t, func(c *client) {
		c.mkdir("a/b")
		c.put("a/f", "")
		c.link("a/b", "relative")
		c.link(c.path("a"), "absolute")
		c.link("../f", "a/b/up")
		c.link("a/new", "dangling")
		c.link("loop", "loop")
		for name, want := range map[string]string{
			"":                   c.home,
			".":                  c.home,
			"/../.":              "/",
			"a//b/./":            c.path("a/b"),
			"relative/..":        c.path("a"),
			"relative/up":        c.path("a/f"),
			"relative/missing":   c.path("a/b/missing"),
			c.path("absolute/b"): c.path("a/b"),
			"dangling":           c.path("a/new"),
			"~":                  c.path("~"),
		} {
			equal(c, c.name(typeRealpath, name), want)
		}
		for _, name := range []string{"missing/f", "missing/", "missing/..", "a/f/g", "loop"} {
			c.expect(codeNoSuchFile, typeRealpath, name)
		}
		c.expect(codeBadMessage, typeRealpath, strings.Repeat("./", 4096))
	})
}

func TestExpandPath(t *testing.T) {
	onBoth(t, func(c *client) {
		const expand = "expand-path@openssh.com"
		users := accounts{path: "/etc/passwd"}
		for name, want := range map[string]string{
			"":      c.home,
			"~":     c.home,
			"~/":    c.home,
			"~/new": c.path("new"),
			"~//f":  c.path("f"),
			"./~":   c.path("~"),
			"~root": must(filepath.EvalSymlinks(users.home("root"))),
		} {
			equal(c, c.name(typeExtended, expand, name), want)
		}
		c.expect(codeNoSuchFile, typeExtended, expand, "~no-such-user/f")
		c.expect(codeNoSuchFile, typeExtended, expand, "~/missing/f")
	})
}
