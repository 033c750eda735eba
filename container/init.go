// Package container runs workspaces in runc containers. A Container starts
// processes, stops, and can be taken over by a later daemon. No host PID, cgroup
// path or libcontainer type crosses its interface.
package container

// The binary is also the guest, which must run whatever C library the image has.

// #cgo LDFLAGS: -static
import "C"

import (
	"fmt"
	"os"

	_ "github.com/opencontainers/cgroups/devices" // without it, every device is allowed
	"github.com/opencontainers/runc/libcontainer"
	_ "github.com/opencontainers/runc/libcontainer/nsenter" // enters the namespaces before Go starts

	"github.com/berth-ssh/berth/container/internal/guest"
)

const guestArgument = "guest"

// Init must be the first call in main. If this process was started to set up a
// container or to be its guest, Init does that work and returns true.
func Init() (handled bool, err error) {
	switch {
	case len(os.Args) != 2:
	case os.Args[1] == "init" && os.Getenv("_LIBCONTAINER_INITPIPE") != "":
		libcontainer.Init() // ends in exec or exit
	case os.Args[1] == guestArgument && os.Getpid() == 1:
		if err := guest.Run(); err != nil {
			return true, fmt.Errorf("guest: %w", err)
		}
		return true, nil
	}
	return false, nil
}
