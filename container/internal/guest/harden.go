package guest

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/seccomp"
)

// harden sets up what every session inherits from the calling thread.
func harden() error {
	if err := finishNesting(); err != nil {
		return fmt.Errorf("become the workspace's user: %w", err)
	}
	if err := resetSignals(); err != nil {
		return fmt.Errorf("reset signals: %w", err)
	}
	if err := dropBoundingSet(); err != nil {
		return fmt.Errorf("drop the capability bounding set: %w", err)
	}
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("forbid tracing the guest: %w", err)
	}
	if err := seccomp.InstallBelowGate(); err != nil {
		return fmt.Errorf("install the seccomp filter: %w", err)
	}
	if os.Getenv(NoSetID) != "" {
		if err := seccomp.ForbidSetID(); err != nil {
			return fmt.Errorf("forbid setuid files: %w", err)
		}
	}
	return nil
}

// dropBoundingSet leaves the thread's effective set alone; a child loses that at setuid.
func dropBoundingSet() error {
	for capability := uintptr(0); ; capability++ {
		err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
		if errors.Is(err, unix.EINVAL) && capability > 0 {
			return nil // past the last one that this kernel knows
		}
		if err != nil {
			return err
		}
	}
}

// resetSignals undoes what the daemon's own parent (nohup, make, a shell's &)
// ignored or blocked, since both survive exec.
func resetSignals() error {
	// Go's default for these is to exit, which would end the whole container.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM)

	const lastSignal, maskBytes, ignored = 64, 8, 1
	type sigaction struct{ handler, flags, restorer, mask uintptr }
	for sig := uintptr(1); sig <= lastSignal; sig++ {
		var current, standard sigaction
		_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, sig, 0, uintptr(unsafe.Pointer(&current)), maskBytes, 0, 0)
		if errno == 0 && current.handler == ignored {
			_, _, errno = unix.RawSyscall6(unix.SYS_RT_SIGACTION, sig, uintptr(unsafe.Pointer(&standard)), 0, maskBytes, 0, 0)
		}
		if errno != 0 {
			return errno
		}
	}
	return unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{}, nil)
}
