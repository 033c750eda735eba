package guest

// #include "nest.h"
import "C"

import (
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/wire"
)

// Variables that the daemon sets for the guest.
const (
	// Nest is for a container with one host uid.
	Nest = C.NEST_VARIABLE
	// NoSetID is for a container that can write to a directory of the host.
	NoSetID = "BERTH_GUEST_NO_SETID"
)

// isUser reports whether the guest shares its uid with the sessions.
func isUser() bool { return os.Getuid() == wire.UID }

// finishNesting says how nest.c fared.
func finishNesting() error {
	if C.nest_error != 0 {
		return syscall.Errno(C.nest_error)
	}
	if isUser() { // a session may then send it these, and Go would end the whole container
		signal.Notify(make(chan os.Signal, 1), unix.SIGABRT, unix.SIGILL, unix.SIGTRAP, unix.SIGSYS, unix.SIGSTKFLT, unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE)
	}
	return nil
}
