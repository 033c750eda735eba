package backend

import (
	"errors"
	"fmt"
	"syscall"
)

// Errors that the core tells apart.
var (
	// ErrStopped is for a container that has ended or been released.
	ErrStopped = errors.New("the container has stopped")
	// ErrDead is for an orphan that no daemon will ever be able to take over.
	ErrDead = errors.New("the container is dead")
	// ErrInterrupted ends a wait that someone has interrupted, as with Ctrl-C.
	ErrInterrupted = errors.New("interrupted")
	// ErrInstallFailed says that the package manager failed. Its output says why.
	ErrInstallFailed = errors.New("the package manager failed")
)

// UnmetError says why a workspace's settings cannot be met, or what they rule out.
// Its text is for the workspace's user: it has the next step, and no path of the host.
type UnmetError struct{ Reason string }

func (e *UnmetError) Error() string { return e.Reason }

// LostError says what has taken a container away, in words that follow "because". It is an ErrStopped.
type LostError struct{ Reason string }

func (e *LostError) Error() string { return e.Reason }
func (e *LostError) Unwrap() error { return ErrStopped }

// LimitError says that a container's sessions have used up one of its limits.
type LimitError struct {
	// Name is "memory", "pids", "terminals" or "held programs".
	Name string
	// Value is the limit, for people to read.
	Value string
}

func (e *LimitError) Error() string { return fmt.Sprintf("the %s limit of %s", e.Name, e.Value) }

// DirError says that a Command could not start in its directory.
type DirError struct {
	Dir string
	// Errno is 0 if Dir leads out of the directory that it must be within.
	Errno syscall.Errno
}

func (e *DirError) Error() string { return fmt.Sprintf("cannot start in %q", e.Dir) }

// SocketError is a dial or listen that failed inside the container, such as a refused connection.
type SocketError struct{ Reason string }

func (e *SocketError) Error() string { return e.Reason }
