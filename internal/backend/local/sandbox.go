package local

import (
	"errors"
	"fmt"

	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/intercept"
	"github.com/berth-ssh/berth/internal/state"
)

// sandbox is a backend.Container.
type sandbox struct {
	*container.Container
	backend *Backend
	dir     *state.Dir
	name    string
	// seal is what its checkpoints said of the files before it started.
	seal string
	// installing is full during an installation, which alone may change the package note.
	installing chan struct{}
}

func (b *Backend) wrap(name, seal string, box *container.Container, err error) (backend.Container, error) {
	if err != nil {
		return nil, translate(err)
	}
	return &sandbox{Container: box, backend: b, dir: b.dir, name: name, seal: seal, installing: make(chan struct{}, 1)}, nil
}

func (s *sandbox) Image() string        { return s.Container.Image().Name }
func (s *sandbox) Usage() backend.Usage { return backend.Usage(s.Container.Usage()) }

func (*sandbox) Refresh()    {}
func (*sandbox) Loss() error { return nil }

func (s *sandbox) SetNetwork(network config.Network, egress config.Egress, broker intercept.Broker) error {
	return translate(s.Container.SetNetwork(container.Network{
		Profile: network.Profile, AllowHosts: network.AllowHosts, PublicHosts: network.PublicHosts,
		Connections: egress.Connections, HostAddresses: egress.HostAddresses,
		Resolver: egress.Resolver, Proxy: egress.Proxy, ProxyResolves: egress.ProxyResolves, Credentials: broker,
	}))
}

func (s *sandbox) Denied() (all []backend.Denial) {
	for _, d := range s.Container.Denied() {
		all = append(all, backend.Denial(d))
	}
	return all
}

func (s *sandbox) Dial(network, address string) (backend.Conn, error) {
	conn, err := s.Container.Dial(network, address)
	if err != nil {
		return nil, translate(err)
	}
	return conn, nil
}

func (s *sandbox) Listen(network, address string, handle func(backend.Listener, backend.Conn)) (backend.Listener, error) {
	listener, err := s.Container.Listen(network, address, func(l *container.Listener, conn *container.Conn) { handle(l, conn) })
	if err != nil {
		return nil, translate(err)
	}
	return listener, nil
}

// translate turns package container's errors into package backend's.
func translate(err error) error {
	if e, ok := errors.AsType[*container.SpecError](err); ok {
		return &backend.UnmetError{Reason: e.Reason}
	}
	if e, ok := errors.AsType[*container.LimitError](err); ok {
		return (*backend.LimitError)(e)
	}
	if e, ok := errors.AsType[*container.DirError](err); ok {
		return (*backend.DirError)(e)
	}
	if e, ok := errors.AsType[*container.SocketError](err); ok {
		return &backend.SocketError{Reason: e.Error()}
	}
	switch {
	case errors.Is(err, container.ErrStopped):
		return backend.ErrStopped
	case errors.Is(err, container.ErrInterrupted):
		return backend.ErrInterrupted
	case errors.Is(err, container.ErrInstallFailed):
		return backend.ErrInstallFailed
	case errors.Is(err, container.ErrDead):
		return fmt.Errorf("%w (%w)", backend.ErrDead, err)
	}
	return err
}

func (s *sandbox) Activity() (a backend.Activity) {
	a.Processes, a.CPU, a.Written, a.Marked = s.Container.Activity()
	return a
}
