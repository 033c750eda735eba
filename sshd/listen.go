package sshd

import (
	"errors"
	"fmt"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/sshd/internal/payload"
)

// Global requests with which a client has the workspace listen for it.
const (
	listenTCP  = "tcpip-forward"
	cancelTCP  = "cancel-tcpip-forward"
	listenUnix = "streamlocal-forward@openssh.com"
	cancelUnix = "cancel-streamlocal-forward@openssh.com"
)

// listeners are one connection's, so no connection can cancel another's.
type listeners struct {
	// mu is held while one is opened or closed.
	mu     sync.Mutex
	remote map[payload.Endpoint]*container.Listener // by the port that was bound
	agent  *container.Listener
	closed bool
}

var errEnded = errors.New("the connection has ended")

// remoteForward serves -R and its cancellation.
func (c *connection) remoteForward(conn *ssh.ServerConn, request *ssh.Request) (ok bool, reply []byte) {
	endpoint, err := payload.Forward(request.Payload, request.Type == listenUnix || request.Type == cancelUnix)
	if err != nil {
		return false, nil
	}
	if request.Type == cancelTCP || request.Type == cancelUnix {
		return c.listeners.cancel(endpoint), nil
	}
	bound, err := c.listen(conn, endpoint)
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.notice = "remote forward failed: " + prohibited(err)
		return false, nil
	}
	if bound != endpoint {
		reply = payload.BoundPort(bound.Port)
	}
	return true, reply
}

func (c *connection) takeNotice() (notice string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	notice, c.notice = c.notice, ""
	return notice
}

func (c *connection) listen(conn *ssh.ServerConn, requested payload.Endpoint) (payload.Endpoint, error) {
	l := &c.listeners
	l.mu.Lock()
	defer l.mu.Unlock()
	switch limit := c.config.Limits.Listeners; {
	case l.closed:
		return requested, errEnded
	case len(l.remote) >= limit:
		return requested, fmt.Errorf("this connection already has %d listeners (limits.listeners); cancel some", limit)
	}
	boundBy := func(listener *container.Listener) payload.Endpoint {
		bound := requested
		bound.Port = uint32(listener.Port())
		return bound
	}
	network, address := requested.Address()
	listener, err := c.login.Listen(network, address, func(listener *container.Listener, socket *container.Conn) {
		channelType, opening := payload.Forwarded(boundBy(listener), socket.RemoteAddr())
		c.toClient(conn, channelType, opening, socket)
	})
	if err != nil {
		return requested, err
	}
	bound := boundBy(listener)
	if l.remote == nil {
		l.remote = map[payload.Endpoint]*container.Listener{}
	}
	if replaced, ok := l.remote[bound]; ok { // its socket's file was removed inside
		replaced.Close()
	}
	l.remote[bound] = listener
	go func() {
		// A client cannot be told that a listener went with its workspace, except by ending the connection.
		<-listener.Done()
		l.mu.Lock()
		lost := l.remote[bound] == listener
		l.mu.Unlock()
		if lost {
			c.windDown()
		}
	}()
	return bound, nil
}

func (l *listeners) cancel(bound payload.Endpoint) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	listener, ok := l.remote[bound]
	if ok {
		delete(l.remote, bound)
		listener.Close()
	}
	return ok
}

// forwardAgent makes sure of the one agent socket, which lasts as long as the connection.
func (c *connection) forwardAgent(conn *ssh.ServerConn) (err error) {
	l := &c.listeners
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return errEnded
	}
	if l.agent != nil {
		select {
		case <-l.agent.Done(): // the workspace has stopped since
		default:
			return nil
		}
	}
	l.agent, err = c.login.ListenForAgent(func(_ *container.Listener, socket *container.Conn) {
		c.toClient(conn, "auth-agent@openssh.com", nil, socket)
	})
	return err
}

// toClient carries a connection from inside the workspace to the client, within the limit on forwards.
func (c *connection) toClient(conn *ssh.ServerConn, channelType string, opening []byte, socket *container.Conn) {
	if !c.enter(&c.forwards, c.config.Limits.Forwards) {
		socket.Close()
		return
	}
	go func() {
		defer c.leave(&c.forwards)
		defer socket.Close()
		defer c.contain()
		if channel, requests, err := conn.OpenChannel(channelType, opening); err == nil {
			c.splice(channel, requests, socket)
		}
	}()
}

func (l *listeners) closeAll() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, listener := range l.remote {
		listener.Close()
	}
	if l.agent != nil {
		l.agent.Close()
	}
	l.remote, l.agent, l.closed = nil, nil, true
}
