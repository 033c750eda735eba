package workspace

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/berth-ssh/berth/internal/session"
)

// Error is for the user: a sentence with the cause and the next step, and the exit code that goes with it.
type Error struct {
	Code    int
	Message string
}

func (e *Error) Error() string { return e.Message }

func refused(format string, args ...any) error {
	return &Error{session.ExitRefused, fmt.Sprintf(format, args...)}
}

func failed(format string, args ...any) error {
	return &Error{session.ExitFailed, fmt.Sprintf(format, args...)}
}

func errClosing() error { return failed("the server is stopping; try again when it is back") }

// fault logs a failure of berth or the host in full. The user's sentence leaves out the host's paths.
func (c *Core) fault(action, workspace string, err error) error {
	if errors.Is(err, syscall.ENOSPC) {
		// Not logged: the log may be on the same disk, and every attempt would add a line.
		return failed("cannot %s: the server's disk is full; a person can still log in to delete files or a workspace", action)
	}
	c.log.Error("cannot "+action, "workspace", workspace, "error", err)
	var errno syscall.Errno
	if errors.As(err, &errno) {
		return failed("cannot %s: %v; an operator finds more in the server's log", action, errno)
	}
	return failed("cannot %s; an operator finds the cause in the server's log", action)
}
