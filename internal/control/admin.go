package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/state"
	"github.com/berth-ssh/berth/internal/workspace"
)

const (
	maxAdminRequest = 8 << 20
	// acceptPause keeps a shortage of descriptors from turning into a busy loop.
	acceptPause = 100 * time.Millisecond
)

// adminRequest is the one JSON object that a client sends on admin.sock.
type adminRequest struct {
	Args  []string `json:"args"`
	Stdin string   `json:"stdin,omitempty"`
}

// adminReply is one of the JSON objects that answer it. The last has Exit.
type adminReply struct {
	Stdout []byte `json:"stdout,omitempty"`
	Stderr []byte `json:"stderr,omitempty"`
	Exit   *int   `json:"exit,omitempty"`
}

// ServeAdmin answers the host's commands, as an operator, until ctx ends. It closes the listener.
func (c Commands) ServeAdmin(ctx context.Context, listener net.Listener, core *workspace.Core) {
	var clients sync.WaitGroup
	defer clients.Wait()
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	for ctx.Err() == nil {
		conn, err := listener.Accept()
		if err == nil {
			clients.Go(func() { c.answer(ctx, conn, core) })
		} else if ctx.Err() == nil {
			time.Sleep(acceptPause)
		}
	}
}

func (c Commands) answer(ctx context.Context, conn net.Conn, core *workspace.Core) {
	defer conn.Close()
	// A command under way may still send its result, but no client holds up the daemon's end.
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now().Add(time.Second)) })()
	var request adminRequest
	if json.NewDecoder(io.LimitReader(conn, maxAdminRequest)).Decode(&request) != nil {
		return
	}
	replies := json.NewEncoder(conn)
	in := &invocation{
		Commands: c, caller: core.Host(), args: request.Args, stdin: strings.NewReader(request.Stdin),
		stdout: replyWriter(func(p []byte) error { return replies.Encode(adminReply{Stdout: p}) }),
		stderr: replyWriter(func(p []byte) error { return replies.Encode(adminReply{Stderr: p}) }),
	}
	_ = replies.Encode(adminReply{Exit: new(in.execute(ctx))})
}

type replyWriter func([]byte) error

func (send replyWriter) Write(p []byte) (int, error) {
	if err := send(p); err != nil {
		return 0, err
	}
	return len(p), nil
}

// forward has the daemon run a command line, and passes on what it prints.
func (in *invocation) forward(args []string, stdin string) error {
	dir, err := config.StateDir(in.source)
	if err != nil {
		return err
	}
	conn, err := state.DialAdmin(dir)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := json.NewEncoder(conn).Encode(adminRequest{Args: args, Stdin: stdin}); err != nil {
		return fmt.Errorf("send the command to the daemon: %w", err)
	}
	for replies := json.NewDecoder(conn); ; {
		var reply adminReply
		if replies.Decode(&reply) != nil {
			return errors.New("the daemon went away before it answered; look at its log")
		}
		if reply.Exit != nil {
			return exitCode(*reply.Exit)
		}
		to, text := in.stdout, reply.Stdout
		if reply.Stderr != nil {
			to, text = in.stderr, reply.Stderr
		}
		if _, err := to.Write(text); err != nil {
			return err
		}
	}
}
