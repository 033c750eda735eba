package sftpserver

import (
	"errors"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// maxLinks is how many links one path may go through, as in the kernel.
const maxLinks = 40

func (s *server) realpath(r *request) error { return s.replyResolved(r.id, r.path) }

// expandPath is realpath with a leading ~ or ~user. As in OpenSSH, a bare ~ is
// the directory in which the session started.
func (s *server) expandPath(r *request) error {
	first, _, _ := strings.Cut(r.path, "/")
	user, tilde := strings.CutPrefix(first, "~")
	if !tilde {
		return s.replyResolved(r.id, r.path)
	}
	home := "."
	if user != "" {
		home = s.users.home(user)
		if home == "" {
			return errNoSuchUser
		}
	}
	return s.replyResolved(r.id, home+r.path[len(first):])
}

func (s *server) replyResolved(id uint32, name string) error {
	resolved, err := resolve(name)
	if err != nil {
		return err
	}
	s.reply.path(id, resolved)
	return nil
}

// resolve makes a path absolute and free of links. Unlike realpath(3) it lets
// the last component be missing: clients resolve a name before they create it.
func resolve(rest string) (resolved string, err error) {
	if len(rest) >= unix.PathMax {
		return "", unix.ENAMETOOLONG
	}
	if path.IsAbs(rest) {
		resolved = "/"
	} else if resolved, err = unix.Getwd(); err != nil { // os.Getwd may answer with $PWD, links and all.
		return "", err
	}
	for links := 0; rest != ""; {
		component, after, slash := strings.Cut(rest, "/")
		// No link is left in resolved, so joining ".." to it lexically is right.
		next := path.Join(resolved, component)
		if component == "" || component == "." || component == ".." {
			resolved, rest = next, after
			continue
		}
		target, err := os.Readlink(next)
		switch {
		case errors.Is(err, unix.EINVAL), errors.Is(err, unix.ENOENT) && !slash:
			resolved, rest = next, after
			continue
		case err != nil:
			return "", err
		}
		links++
		if links > maxLinks {
			return "", unix.ELOOP
		}
		if path.IsAbs(target) {
			resolved = "/"
		}
		rest = target + rest[len(component):]
	}
	return resolved, nil
}
