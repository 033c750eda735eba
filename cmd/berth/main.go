// The C library's resolver loads modules at run time, which a static binary cannot.
//go:debug netdns=go
// Go would listen with Multipath TCP. WSL's mirrored networking, and other tools that watch for TCP listeners, do not see those.
//go:debug multipathtcp=0

// Berth is an SSH server that hands out sandboxed workspace shells.
package main

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/backend/kubernetes"
	"github.com/berth-ssh/berth/internal/control"
	"github.com/berth-ssh/berth/internal/mcp"
)

// version is set by the Makefile. Other builds take the module's.
var version string

func main() {
	handled, err := container.Init()
	switch {
	case handled:
	case len(os.Args) == 3 && os.Args[1] == kubernetes.PodCommand:
		err = serveWorkspace(os.Args[2])
	default:
		os.Exit(commands().Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "berth:", err)
		os.Exit(1)
	}
}

func commands() control.Commands {
	return control.Commands{Version: buildVersion(), Serve: serve, MCP: mcp.Serve}
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "devel"
}
