package control

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/workspace"
)

// acceptPause keeps a shortage of descriptors from turning into a busy loop.
const acceptPause = 100 * time.Millisecond

// adminRequest is the first JSON object that a client sends on admin.sock, which only root can reach.
type adminRequest struct {
	Args []string `json:"args"`
	// Stdin is all of the input, unless Live says that adminEvents follow.
	Stdin string `json:"stdin,omitempty"`
	Live  bool   `json:"live,omitempty"`
	// Size is set when the client has put its terminal in raw mode.
	Size *backend.Size `json:"size,omitempty"`
}

// adminEvent is something that happens at a live client.
type adminEvent struct {
	Stdin  []byte        `json:"stdin,omitempty"`
	EOF    bool          `json:"eof,omitempty"`
	Size   *backend.Size `json:"size,omitempty"`
	Signal string        `json:"signal,omitempty"`
}

// adminReply is one of the JSON objects that answer a request. The last has Exit.
type adminReply struct {
	Stdout []byte `json:"stdout,omitempty"`
	Stderr []byte `json:"stderr,omitempty"`
	Exit   *int   `json:"exit,omitempty"`
}

// sender lets several goroutines send on one connection.
type sender struct {
	mu      sync.Mutex
	encoder *json.Encoder
}

func (s *sender) send(message any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.encoder.Encode(message)
}

type writerFunc func([]byte) error

func (send writerFunc) Write(p []byte) (int, error) {
	if err := send(p); err != nil {
		return 0, err
	}
	return len(p), nil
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
	var workers sync.WaitGroup
	defer workers.Wait()
	defer conn.Close()
	// A command under way may still send its result, but no client holds up the daemon's end.
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now().Add(time.Second)) })()
	var request adminRequest
	events := json.NewDecoder(conn)
	if events.Decode(&request) != nil {
		return
	}
	ctx, gone := context.WithCancel(ctx)
	defer gone()
	live, feed := io.Pipe()
	context.AfterFunc(ctx, func() { feed.CloseWithError(context.Canceled) })

	replies := &sender{encoder: json.NewEncoder(conn)}
	streams := console.Streams{
		In: strings.NewReader(request.Stdin), Connected: ctx, Decline: func() {}, Go: workers.Go,
		Out: writerFunc(func(p []byte) error { return replies.send(adminReply{Stdout: p}) }),
		Err: writerFunc(func(p []byte) error { return replies.send(adminReply{Stderr: p}) }),
	}
	if request.Live {
		streams.In = live
	}
	var terminal *backend.Terminal
	if request.Size != nil {
		terminal = &backend.Terminal{Size: *request.Size}
	}
	con := console.New(streams, terminal)
	workers.Go(func() {
		defer gone()
		hear(events, con, feed)
	})
	outcome := c.run(ctx, core.Host(), request.Args, con)
	con.Say(outcome.Message)
	con.Close()
	_ = replies.send(adminReply{Exit: new(outcome.Code())})
}

// hear passes on a client's events until it has gone.
func hear(events *json.Decoder, con *console.Console, stdin io.WriteCloser) {
	for {
		var event adminEvent
		switch err := events.Decode(&event); {
		case err != nil:
			return
		case event.EOF:
			stdin.Close()
		case event.Size != nil:
			con.Resize(*event.Size)
		case event.Signal != "":
			con.Signal(event.Signal)
		default:
			_, _ = stdin.Write(event.Stdin) // fails once the command is over
		}
	}
}
