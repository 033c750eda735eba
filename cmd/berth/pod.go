package main

import (
	"context"
	"fmt"
	"io"
	stdlog "log"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/berth-ssh/berth/internal/backend/kubernetes"
	"github.com/berth-ssh/berth/internal/backend/local"
	"github.com/berth-ssh/berth/internal/backend/remote"
	"github.com/berth-ssh/berth/internal/gate"
	"github.com/berth-ssh/berth/internal/heap"
	"github.com/berth-ssh/berth/internal/link"
	"github.com/berth-ssh/berth/internal/state"
	"github.com/berth-ssh/berth/policy"
)

// serveWorkspace is the first process of a workspace's pod. It serves the server until Kubernetes tells it to end.
func serveWorkspace(name string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	stdlog.SetOutput(io.Discard) // where net/http could quote a credential
	heap.Tend()
	identity, err := os.ReadFile(kubernetes.IdentityFile)
	if err != nil {
		return fmt.Errorf("this command is for the pods that berth's server makes: %w", err)
	}
	tls, err := link.PodTLS(identity)
	if err != nil {
		return err
	}
	dir, err := state.Open(filepath.Join(kubernetes.VolumeDir, "state"))
	if err != nil {
		return err
	}
	defer dir.Close()
	machine, err := local.Open(dir, slog.New(slog.NewTextHandler(os.Stderr, nil)))
	if err != nil {
		return err
	}
	defer machine.Tidy()
	listener, err := net.Listen("tcp", fmt.Sprint(":", kubernetes.Port))
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	if guarded, err := policy.Named("guarded"); err == nil {
		go guarded.Check("") // loads the rules, so that the first command does not wait for that
	}
	host := &remote.Host{Name: name, Backend: machine, Dir: dir, Start: machine.StartEnclosed, Screen: gate.NewScreen}
	return host.Serve(listener, tls)
}
