package sshd

import (
	"context"
	"errors"
	"io"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/bulk"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/sshd/internal/payload"
)

// Channel types with which a client connects to something in the workspace.
const (
	directTCP  = "direct-tcpip"
	directUnix = "direct-streamlocal@openssh.com"
)

func isProhibited(err error) bool { return problem.Code(err) == session.ExitRefused }

// prohibited words a refusal where the protocol has no code for one.
func prohibited(err error) string {
	if isProhibited(err) {
		return "administratively prohibited: " + err.Error()
	}
	return err.Error()
}

// localForward serves -L, -D and -W.
func (c *connection) localForward(request ssh.NewChannel) {
	var socket backend.Conn
	endpoint, err := payload.Forward(request.ExtraData(), request.ChannelType() == directUnix)
	if c.login == nil {
		err = c.refusal
	} else if err == nil {
		socket, err = c.login.Dial(endpoint.Address())
	}
	switch inside := new(backend.SocketError); {
	case errors.As(err, &inside):
		_ = request.Reject(ssh.ConnectionFailed, err.Error())
	case isProhibited(err):
		_ = request.Reject(ssh.Prohibited, "berth: "+err.Error())
	case err != nil:
		_ = request.Reject(ssh.ConnectionFailed, "berth: "+err.Error())
	default:
		defer socket.Close()
		if channel, requests, err := request.Accept(); err == nil {
			c.splice(channel, requests, socket)
		}
	}
}

// splice joins a channel to a socket. Each direction ends by itself, and the channel closes when both have.
func (c *connection) splice(channel ssh.Channel, requests <-chan *ssh.Request, socket backend.Conn) {
	input := c.budget.Input(channel)
	defer input.Close()
	defer context.AfterFunc(c.ctx, func() { socket.Close() })()

	var copies sync.WaitGroup
	sent := make(chan struct{})
	copies.Go(func() {
		_ = bulk.Copy(socket, input)
		_ = socket.CloseWrite()
		close(sent)
		_, _ = io.Copy(io.Discard, input) // if the socket takes no more
	})
	copies.Go(func() {
		err := bulk.Copy(channel, socket)
		_ = channel.CloseWrite()
		if err == nil {
			<-sent
		}
		_ = channel.Close()
	})

	ssh.DiscardRequests(requests) // until the client has closed the channel
	<-sent                        // what it sent before that must still arrive
	socket.Close()
	copies.Wait()
}
