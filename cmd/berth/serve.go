package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	stdlog "log"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/heap"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/state"
	"github.com/berth-ssh/berth/internal/workspace"
	"github.com/berth-ssh/berth/sshd"
)

// serve wires the daemon together and runs it until a signal ends it.
func serve(source config.Source, stdout, stderr io.Writer) error {
	stops, reloads := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(stops, syscall.SIGTERM, syscall.SIGINT)
	signal.Notify(reloads, syscall.SIGHUP)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a log reader that goes away must not end the daemon

	if os.Getenv("HOME") == "" { // as under most service managers; a registry's credentials are found through it
		_ = os.Setenv("HOME", identity.HomeOf(os.Getuid()))
	}
	cfg, err := config.Load(source)
	if err != nil {
		return err
	}
	log := newLog(cfg, stderr)
	stdlog.SetOutput(io.Discard) // where net/http quotes what a server has sent out of turn, which could be a credential
	heap.Tend()
	dir, err := state.Open(cfg.StateDir)
	if err != nil {
		return err
	}
	defer dir.Close()
	listeners, err := listen(cfg.Listen)
	defer closeAll(listeners)
	if err != nil {
		return err
	}
	admin, err := dir.ListenAdmin()
	if err != nil {
		return err
	}
	defer admin.Close()
	tree := commands()
	reloader := &reloader{source: source, first: cfg, log: log}
	machine, tidy, err := openBackend(dir, reloader.config, log)
	if err != nil {
		return err
	}
	defer tidy()
	core, err := workspace.Open(workspace.Options{
		Dir: dir, Backend: machine, Config: cfg, Listener: listeners[0].Addr().String(), Inside: tree.Inside, Reload: reloader.reload, Log: log,
	})
	if err != nil {
		return err
	}
	reloader.core.Store(core)
	if what, why := machine.Unenforced(); why != nil {
		log.Warn("not enforced: "+what, "cause", why)
	}

	var closeWeb func()
	closeMetrics, err := serveMetrics(core, log)
	if err == nil {
		defer closeMetrics()
		closeWeb, err = serveWeb(core, &tree, log, stdout)
	}
	if err != nil {
		core.Close(false)
		return errors.Join(err, core.Finish())
	}

	var doors sync.WaitGroup
	ctx, closeAdmin := context.WithCancel(context.Background())
	doors.Go(func() { tree.ServeAdmin(ctx, admin, core) })
	server := sshd.New(core, tree, tree.Version, log)
	failures := make(chan error, len(listeners))
	for _, listener := range listeners {
		doors.Go(func() { failures <- server.Serve(listener) })
		log.Info("listening", "address", listener.Addr().String(), "state_dir", dir.Path, "version", tree.Version)
	}
	if line := core.Greeting(); line != "" {
		fmt.Fprintf(stdout, "berth is ready. Connect with:\n\n%s\n\n", line)
	}

	var stop os.Signal
	for stop == nil && err == nil {
		tellSystemd(daemon.SdNotifyReady, log)
		select {
		case <-reloads:
			tellSystemd(daemon.SdNotifyReloading, log)
			_, _, _ = reloader.begin("") // logged there
		case stop = <-stops:
		case err = <-failures:
		}
	}
	tellSystemd(daemon.SdNotifyStopping, log)
	closeAll(listeners)
	core.Close(stop == syscall.SIGINT) // first, so that clients are told why their sessions end
	closeAdmin()
	doors.Wait()
	server.Close()
	closeWeb()
	err = errors.Join(err, core.Finish())
	log.Info("stopped")
	return err
}

func listen(addresses []string) (listeners []net.Listener, err error) {
	for _, address := range addresses {
		listener, err := net.Listen(network(address), address)
		if err != nil {
			return listeners, fmt.Errorf("%w; choose another address with --listen or `listen`", err)
		}
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

// network keeps "0.0.0.0" and "[::]" to their own family, as OpenSSH does, so that both can be listed.
func network(address string) string {
	host, _, _ := net.SplitHostPort(address)
	switch ip := net.ParseIP(host); {
	case ip == nil:
		return "tcp"
	case ip.To4() != nil:
		return "tcp4"
	}
	return "tcp6"
}

func closeAll(listeners []net.Listener) {
	for _, listener := range listeners {
		listener.Close()
	}
}
