package sshd

import (
	"errors"
	"fmt"

	"golang.org/x/crypto/ssh"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/sshd/internal/payload"
)

// Global requests with which a client has the workspace listen for it.
const (
	listenTCP  = "tcpip-forward"
	cancelTCP  = "cancel-tcpip-forward"
	listenUnix = "streamlocal-forward@openssh.com"
	cancelUnix = "cancel-streamlocal-forward@openssh.com"
)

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

// listen is called for one request at a time.
func (c *connection) listen(conn *ssh.ServerConn, requested payload.Endpoint) (payload.Endpoint, error) {
	l := &c.listeners
	if limit := c.config.Limits.Listeners; l.count() >= limit {
		return requested, fmt.Errorf("this connection already has %d listeners (limits.listeners); cancel some", limit)
	}
	boundBy := func(listener backend.Listener) payload.Endpoint {
		bound := requested
		bound.Port = uint32(listener.Port())
		return bound
	}
	network, address := requested.Address()
	listener, err := c.login.Listen(network, address, func(listener backend.Listener, socket backend.Conn) {
		channelType, opening := payload.Forwarded(boundBy(listener), socket.RemoteAddr())
		c.toClient(conn, channelType, opening, socket)
	})
	if err != nil {
		return requested, err
	}
	bound := boundBy(listener)
	replaced, ok := l.put(bound, listener)
	if !ok {
		listener.Close()
		return requested, errEnded
	}
	if replaced != nil { // its socket's file was removed inside
		replaced.Close()
	}
	go func() {
		// A client cannot be told that a listener went with its workspace, except by ending the connection.
		<-listener.Done()
		if l.has(bound, listener) {
			c.windDown()
		}
	}()
	return bound, nil
}

// toClient carries a connection from inside the workspace to the client, within the limit on forwards.
func (c *connection) toClient(conn *ssh.ServerConn, channelType string, opening []byte, socket backend.Conn) {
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
