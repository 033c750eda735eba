// Package problem is the error that the core's parts give to a user: a sentence, and an exit code.
package problem

import (
	"errors"
	"fmt"
	"log/slog"
	"syscall"

	"github.com/berth-ssh/berth/internal/session"
)

// Unanswered is the Answer of a request that is still open.
const Unanswered = "unanswered"

// Error is a sentence with the cause and the next step, and the exit code that goes with it.
type Error struct {
	Code    int
	Message string
	// Request is the ID of the request in the inbox that it is about, if any, and Answer is what became of that.
	Request, Answer string
}

func (e *Error) Error() string { return e.Message }

// Open reports whether the request is still there for a person to answer.
func (e *Error) Open() bool { return e.Answer == Unanswered }

// IsOpen is Open for any error.
func IsOpen(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Open()
}

// Reason is the word for why nothing ran.
func (e *Error) Reason() string {
	if e.Code == session.ExitFailed {
		return session.StartFailed
	}
	return session.Refused
}

// New returns an *Error with any exit code.
func New(code int, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Refused is for what the user may not do.
func Refused(format string, args ...any) error { return New(session.ExitRefused, format, args...) }

// Failed is for what berth could not do.
func Failed(format string, args ...any) error { return New(session.ExitFailed, format, args...) }

// Closing is for what comes while the daemon stops.
func Closing() error { return Failed("the server is stopping; try again when it is back") }

// Fault logs a failure of berth or the host in full. The user's sentence leaves out the host's paths.
func Fault(log *slog.Logger, action, workspace string, err error) error {
	if errors.Is(err, syscall.ENOSPC) {
		// Not logged: the log may be on the same disk, and every attempt would add a line.
		return Failed("cannot %s: the server's disk is full; a person can still log in to delete files or a workspace", action)
	}
	log.Error("cannot "+action, "workspace", workspace, "error", err)
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return Failed("cannot %s: %v; an operator finds more in the server's log", action, errno)
	}
	return Failed("cannot %s; an operator finds the cause in the server's log", action)
}

// Code is the exit code for any error that kept a session from starting.
func Code(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return session.ExitFailed
}
