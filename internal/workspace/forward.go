package workspace

import (
	"errors"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/registry"
)

// Dial connects to an address inside the login's workspace. network is "tcp" or "unix".
func (l *Login) Dial(network, address string) (conn backend.Conn, err error) {
	if !l.Restrictions().MayOpen(network, address) {
		return nil, problem.Refused("this key may not forward there; an operator can add the address to its permitopen option")
	}
	err = l.forward(access.LocalForward, func(box backend.Container) error {
		conn, err = box.Dial(network, address)
		return err
	})
	return conn, err
}

// Listen listens inside the login's workspace, until the listener is closed or the workspace stops.
func (l *Login) Listen(network, address string, handle func(backend.Listener, backend.Conn)) (backend.Listener, error) {
	if !l.Restrictions().MayListen(network, address) {
		return nil, problem.Refused("this key may not listen there; an operator can add the address to its permitlisten option")
	}
	return l.listen(access.RemoteForward, network, address, handle)
}

// AgentSocket is where the sessions of a connection look for its client's SSH agent.
func AgentSocket(connection string) string { return "/tmp/ssh-agent." + connection }

// ListenForAgent is Listen for the client's SSH agent, at a connection's AgentSocket.
func (l *Login) ListenForAgent(connection string, handle func(backend.Listener, backend.Conn)) (backend.Listener, error) {
	return l.listen(access.AgentForward, "unix", AgentSocket(connection), handle)
}

func (l *Login) listen(kind, network, address string, handle func(backend.Listener, backend.Conn)) (listener backend.Listener, err error) {
	err = l.forward(kind, func(box backend.Container) error {
		listener, err = box.Listen(network, address, handle)
		return err
	})
	return listener, err
}

// forward authorizes and records a forward, and calls open with the running container.
func (l *Login) forward(kind string, open func(backend.Container) error) error {
	if _, err := l.MayForward(kind); err != nil { // before anything is started for it
		return err
	}
	lease, err := l.acquire(l.Context(), lifecycle.Errand, nil)
	if err != nil {
		return err
	}
	defer lease.Release()
	if err := l.connection.Forward(kind); err != nil {
		return err
	}
	if kind != access.AgentForward {
		l.forwarded.Do(func() { l.keepAwake(true) })
	}
	err = open(lease.Container)
	if err == nil || errors.As(err, new(*backend.SocketError)) { // such as a connection that was refused inside
		return err
	}
	return registry.StartError(l.core.log, "forward", lease.Run, err)
}
