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
	// Request is the ID of the request in the inbox that it is about, if any, and how is what became of that.
	Request, how string
}

const exitInterrupted = 130

// Open reports whether the request is still there for a person to answer.
func (e *Error) Open() bool { return e.how == unanswered }

// Reason is the word for why nothing ran.
func (e *Error) Reason() string {
	if e.Code == session.ExitFailed {
		return session.StartFailed
	}
	return session.Refused
}

func (e *Error) Error() string { return e.Message }

func refused(format string, args ...any) error {
	return &Error{Code: session.ExitRefused, Message: fmt.Sprintf(format, args...)}
}

func failed(format string, args ...any) error {
	return &Error{Code: session.ExitFailed, Message: fmt.Sprintf(format, args...)}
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
