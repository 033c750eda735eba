// Package container runs workspaces in runc containers. A Container starts
// processes, dials, listens, stops, and can be taken over by a later daemon. No host PID, cgroup
// path or libcontainer type crosses its interface.
package container

// The binary is also the guest, which must run whatever C library the image has.

// #cgo LDFLAGS: -static
import "C"

import (
	"fmt"
	"os"
	"runtime"
	"slices"

	_ "github.com/opencontainers/cgroups/devices" // without it, every device is allowed
	"github.com/opencontainers/runc/libcontainer"
	_ "github.com/opencontainers/runc/libcontainer/nsenter" // enters the namespaces before Go starts
	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/guest"
	"github.com/berth-ssh/berth/container/internal/relay"
	"github.com/berth-ssh/berth/container/internal/router"
	"github.com/berth-ssh/berth/container/internal/sftpserver"
	"github.com/berth-ssh/berth/container/internal/wire"
	"github.com/berth-ssh/berth/internal/filetool"
)

// probeArgument starts a process that ends at once, for the sake of its namespaces.
const probeArgument = "namespace-probe"

// guestArgs start the guest. libcontainer has sealed this file against the container (CVE-2019-5736).
func guestArgs() []string { return []string{"/proc/self/exe", guest.Argument} }

// init keeps the main thread for the main goroutine. Other goroutines, ours and runc's, enter a container's mount
// namespace and count on their thread to end with them. The main thread cannot end. It would stay there, keep
// the container's disk mounted, and make /proc/self show the container's mounts.
func init() { runtime.LockOSThread() }

// Init must be the first call in main. If this process was started to set up a
// container or to work inside one, Init does that work and returns true. A guest never gets this far.
func Init() (handled bool, err error) {
	switch {
	case len(os.Args) == 1 && slices.Contains([]string{wire.SFTP, wire.ReadOnlySFTP, wire.FileTool, wire.Relay}, os.Args[0]):
		return true, runBuiltin(os.Args[0])
	case len(os.Args) == 1 && os.Args[0] == wire.Router:
		return true, router.Run()
	case len(os.Args) > 2 && os.Args[1] == installerArgument && os.Getpid() == 1:
		return true, runInstaller(os.Args[2:])
	case len(os.Args) != 2:
	case os.Args[1] == probeArgument:
		return true, nil
	case os.Args[1] == "init" && os.Getenv("_LIBCONTAINER_INITPIPE") != "":
		libcontainer.Init() // ends in exec or exit
	}
	return false, nil
}

func runBuiltin(name string) error {
	runtime.UnlockOSThread() // a locked goroutine is slower to wake
	// Otherwise a key that may only use SFTP could write to /proc/self/mem, and a session could trace the relay.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("forbid tracing: %w", err)
	}
	switch name {
	case wire.Relay:
		return relay.Run()
	case wire.FileTool:
		dir, err := unix.Getwd()
		if err != nil {
			return err
		}
		return filetool.Serve(dir, os.Stdin, os.Stdout)
	}
	return sftpserver.Serve(os.Stdin, os.Stdout, name == wire.ReadOnlySFTP)
}
