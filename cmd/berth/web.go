package main

import (
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"

	"golang.org/x/term"

	"github.com/berth-ssh/berth/internal/control"
	"github.com/berth-ssh/berth/internal/web"
	"github.com/berth-ssh/berth/internal/workspace"
)

// serveWeb opens the web door if it is configured, and gives tree its links. stop returns when no request is under way.
func serveWeb(core *workspace.Core, tree *control.Commands, log *slog.Logger, stdout io.Writer) (stop func(), err error) {
	address := core.Config().Web.Listen
	if address == "" {
		return func() {}, nil
	}
	listener, err := net.Listen(network(address), address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --web or web.listen", err)
	}
	server, err := web.Serve(listener, core, log)
	if err != nil {
		listener.Close()
		return nil, err
	}
	tree.WebLink, tree.PreviewURL = server.Link, server.PreviewURL
	log.Info("serving the dashboard and the HTTP API", "url", server.URL())

	// Anything but a terminal may be a log, where no link belongs.
	if file, ok := stdout.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		if link, err := server.Link(core.Host()); err == nil {
			fmt.Fprintf(stdout, "Open the dashboard with this one-time link; `berth web` prints another:\n\n%s\n\n", link)
		}
	}
	return server.Close, nil
}
