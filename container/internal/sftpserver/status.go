package sftpserver

import (
	"errors"
	"io"

	"golang.org/x/sys/unix"
)

// Status codes, from section 7 of the draft.
const (
	codeOK               = 0
	codeEOF              = 1
	codeNoSuchFile       = 2
	codePermissionDenied = 3
	codeFailure          = 4
	codeBadMessage       = 5
	codeUnsupported      = 8
)

type status struct {
	code    uint32
	message string
}

var errNoSuchUser = errors.New("no such user")

// statusOf sorts errors into the protocol's few codes as OpenSSH does. The
// messages are the customary ones, since some clients compare them; only a
// lack of space, which has no code in this version, gets its cause added.
func statusOf(err error) status {
	switch {
	case err == nil:
		return status{codeOK, "Success"}
	case errors.Is(err, io.EOF):
		return status{codeEOF, "End of file"}
	case errors.Is(err, errNoSuchUser):
		return status{codeNoSuchFile, err.Error()}
	}
	switch errno, _ := errors.AsType[unix.Errno](err); errno {
	case unix.ENOENT, unix.ENOTDIR, unix.EBADF, unix.ELOOP:
		return status{codeNoSuchFile, "No such file"}
	case unix.EPERM, unix.EACCES, unix.EFAULT:
		return status{codePermissionDenied, "Permission denied"}
	case unix.ENAMETOOLONG, unix.EINVAL:
		return status{codeBadMessage, "Bad message"}
	case unix.ENOSYS:
		return status{codeUnsupported, "Operation unsupported"}
	case unix.ENOSPC, unix.EDQUOT:
		return status{codeFailure, "Failure: " + errno.Error()}
	default:
		return status{codeFailure, "Failure"}
	}
}

func (e *encoder) status(id uint32, s status) {
	e.begin(typeStatus, id)
	e.uint32(s.code)
	e.string(s.message)
	e.string("") // the message's language
}
