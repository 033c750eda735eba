package main

import (
	"io"
	"log/slog"

	"github.com/berth-ssh/berth/internal/control"
	"github.com/berth-ssh/berth/internal/workspace"
)

// serveWeb opens the web door if it is configured, and gives tree its links. stop returns when no request is under way.
func serveWeb(*workspace.Core, *control.Commands, *slog.Logger, io.Writer) (stop func(), err error) {
	return func() {}, nil
}
