package sftpserver

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// These requests make and remove names. Most use system calls directly, since
// os.Remove takes files and directories alike and os.Rename adds checks.

func (*server) remove(r *request) error { return unix.Unlink(r.path) }

func (*server) rmdir(r *request) error { return unix.Rmdir(r.path) }

func (*server) mkdir(r *request) error { return unix.Mkdir(r.path, r.attrs.modeOr(0o777)) }

func (*server) posixRename(r *request) error { return unix.Rename(r.path, r.newPath) }

// rename never replaces a file (section 6.5 of the draft).
func (*server) rename(r *request) error {
	err := unix.Renameat2(unix.AT_FDCWD, r.path, unix.AT_FDCWD, r.newPath, unix.RENAME_NOREPLACE)
	if !errors.Is(err, unix.EINVAL) && !errors.Is(err, unix.ENOSYS) {
		return err
	}
	// NFS and many FUSE file systems lack the flag. There the check and the
	// rename have to be two steps.
	if _, err := os.Lstat(r.newPath); err == nil {
		return unix.EEXIST
	}
	return unix.Rename(r.path, r.newPath)
}

func (*server) hardlink(r *request) error { return unix.Link(r.path, r.newPath) }

// symlink takes the target first. The draft has it second, but clients follow
// OpenSSH (PROTOCOL, section 4.1).
func (*server) symlink(r *request) error { return unix.Symlink(r.path, r.newPath) }

func (s *server) readlink(r *request) error {
	target, err := os.Readlink(r.path)
	if err != nil {
		return err
	}
	s.reply.path(r.id, target)
	return nil
}
