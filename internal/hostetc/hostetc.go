// Package hostetc chooses what a workspace sees of the host's /etc, and keeps a copy of that.
//
// The host's programs need their settings, but /etc also holds the host's secrets. A file that a package brought and
// nobody has edited is public, so those come in. So do a few that the host generates from public facts, and the
// paths that an operator names. No file comes in that others may not read.
package hostetc

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/internal/names"
)

// Programs are the host's trees that a workspace has whole. All but the first are links into that on most hosts.
var Programs = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"}

// Indexes are the parts of /var that packages generate from their own files, and without which their programs fail or crawl.
var Indexes = []string{
	"/var/cache/fontconfig", "/var/cache/man", "/var/lib/aspell", "/var/lib/ca-certificates", "/var/lib/gems", "/var/lib/ghc",
	"/var/lib/ghostscript", "/var/lib/ispell", "/var/lib/sgml-base", "/var/lib/texmf",
}

// servers are settings of the host's own doors, which no program in a workspace reads.
var servers = []string{"/etc/berth", "/etc/ssh/sshd_config*", "/etc/ssh/moduli"}

// own are the files that berth writes for each workspace.
var own = []string{
	"/etc/passwd", "/etc/group", "/etc/hostname", "/etc/hosts", "/etc/machine-id", "/etc/mtab", "/etc/nsswitch.conf", "/etc/resolv.conf",
	"/etc/profile", "/etc/bash.bashrc",
}

// Entry is a file, a directory or a link, whose Data is then its target.
type Entry struct {
	Mode fs.FileMode
	Data string
}

// Tree is entries by their absolute paths below /etc. Each one's directories are in it too.
type Tree map[string]Entry

// Put adds an entry, in place of whatever was there or in its way. A directory keeps its content.
func (t Tree) Put(name string, entry Entry) {
	if name == "/etc" {
		return
	}
	if t[name].Mode.IsDir() && !entry.Mode.IsDir() {
		for other := range t {
			if names.Within(other, name) {
				delete(t, other)
			}
		}
	}
	t[name] = entry
	if dir := path.Dir(name); !t[dir].Mode.IsDir() {
		t.Put(dir, Directory)
	}
}

// Directory is the entry for any directory.
var Directory = Entry{Mode: fs.ModeDir | 0o755}

// File is the entry for a file that is not a program.
func File(text string) Entry { return Entry{0o644, text} }

// Link is the entry for a symbolic link.
func Link(target string) Entry { return Entry{fs.ModeSymlink, target} }

// ParseNamed checks a path that an operator names, and returns it clean.
func ParseNamed(name string) (string, error) {
	clean := path.Clean(name)
	switch {
	case !strings.HasPrefix(clean, "/etc/") || strings.Contains(name, "\x00"):
		return "", errors.New(`must be a file or directory below /etc, such as "/etc/gitconfig"; for other directories, use mounts`)
	case strings.ContainsAny(name, "*?["):
		return "", errors.New("takes no patterns; name each file, or their directory")
	case slices.ContainsFunc(own, func(file string) bool { return names.Within(clean, file) }):
		return "", fmt.Errorf("each workspace has a %s of its own; leave it out", clean)
	}
	return clean, nil
}

func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}
