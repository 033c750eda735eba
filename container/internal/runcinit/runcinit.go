// Package runcinit is runc's first process in a container, which sets the container up and then becomes the guest
// or the installer. Like the guest it runs from init, so that a start does not wait for the tables of later libraries.
package runcinit

import (
	"os"

	"github.com/opencontainers/runc/libcontainer"
	_ "github.com/opencontainers/runc/libcontainer/nsenter" // enters the namespaces before Go starts
)

func init() {
	if len(os.Args) == 2 && os.Args[1] == "init" && os.Getenv("_LIBCONTAINER_INITPIPE") != "" {
		libcontainer.Init() // ends in exec or exit
	}
}
