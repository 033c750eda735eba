package web

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/coder/websocket"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/registry"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/workspace"
)

const (
	// maxMessage bounds what a client sends at once, and typeAhead how many such wait for a program that is not reading.
	maxMessage = 64 << 10
	typeAhead  = 32
	// window is the output that may be on its way to a client that acknowledges. A browser takes
	// from a WebSocket all that comes, however far behind its terminal is.
	window = 512 << 10
)

// message is a text message, either way. Binary ones are keys and output.
type message struct {
	// Type is "resize" or "ack" from the client, and "notice", "skipped", "end" or "interrupted" to it.
	Type    string           `json:"type"`
	Rows    uint16           `json:"rows,omitempty"`
	Cols    uint16           `json:"cols,omitempty"`
	Bytes   int64            `json:"bytes,omitempty"`
	Text    string           `json:"text,omitempty"`
	Session *registry.Status `json:"session,omitempty"`
}

// attach joins a terminal over a WebSocket.
func (c *call) attach() (none, error) {
	dimension := func(name string) uint16 { return uint16(min(max(c.number(name), 0), 1<<16-1)) }
	terminal := &backend.Terminal{Size: backend.Size{Rows: dimension("rows"), Cols: dimension("cols")}}
	if terminal.Size.Rows == 0 || terminal.Size.Cols == 0 {
		terminal.Size = backend.Size{}
	}
	readOnly, paced := c.flag("read_only"), c.flag("ack")
	return on(c, func(h *workspace.Handle) (none, error) {
		return none{}, c.upgrade(func(conn *websocket.Conn) {
			(&socket{conn: conn, paced: paced, acked: make(chan struct{}, 1)}).serve(c.ctx, h, terminal, readOnly)
		})
	})
}

// probe is a WebSocket that closes at once. It tells a client whether those get through, without joining a terminal.
func (c *call) probe() (none, error) {
	return none{}, c.upgrade(func(conn *websocket.Conn) { _ = conn.Close(websocket.StatusNormalClosure, "") })
}

func (c *call) upgrade(serve func(*websocket.Conn)) error {
	if !strings.EqualFold(c.r.Header.Get("Upgrade"), "websocket") {
		return failuref(http.StatusUpgradeRequired, "this is a WebSocket; without one, use output and write")
	}
	c.status = 0
	// guard has checked the origin, and knows the one that a proxy stands for.
	conn, err := websocket.Accept(c.w, c.r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err == nil { // else Accept has answered
		conn.SetReadLimit(maxMessage)
		serve(conn)
	}
	return nil
}

// socket is a terminal's client, and the frame around its terminal.
type socket struct {
	conn *websocket.Conn
	// visit ends when the client has gone or lost its right, and wire a moment later, so that it can be told why.
	visit, wire context.Context

	paced   bool
	unacked atomic.Int64
	acked   chan struct{}
}

func (s *socket) serve(ctx context.Context, h *workspace.Handle, terminal *backend.Terminal, readOnly bool) {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer func() { _ = s.conn.CloseNow() }()
	var leave, cut context.CancelFunc
	s.wire, cut = context.WithCancel(context.WithoutCancel(ctx))
	defer cut()
	s.visit, leave = context.WithCancel(ctx)
	defer leave()
	helpers.Go(func() {
		<-s.visit.Done()
		sleep(s.wire, farewell)
		cut()
	})

	keys := &keyQueue{visit: s.visit, messages: make(chan []byte, typeAhead)}
	con := console.New(console.Streams{In: keys, Out: s, Err: io.Discard, Connected: s.visit, Go: helpers.Go}, terminal)
	helpers.Go(func() {
		defer leave()
		s.listen(con, keys)
	})
	helpers.Go(func() {
		defer leave()
		s.ping()
	})

	_, err := h.Attach(s.visit, con, readOnly, s)
	leave()
	if status := h.Status(); status.State == "ended" && ctx.Err() == nil && status.Reason != session.Disconnected {
		s.send(message{Type: "end", Session: &status})
	} else if err != nil {
		s.send(message{Type: "interrupted", Text: describe(cause(ctx, err)).Message})
	}
	_ = s.conn.Close(websocket.StatusNormalClosure, "") // the end of wire bounds this
}

// listen reads until the connection ends.
func (s *socket) listen(con *console.Console, keys *keyQueue) {
	for {
		kind, data, err := s.conn.Read(s.wire)
		var m message
		switch {
		case err != nil:
			return
		case kind == websocket.MessageBinary:
			keys.add(data)
		case json.Unmarshal(data, &m) != nil:
			return
		case m.Type == "resize" && m.Rows > 0 && m.Cols > 0:
			con.Resize(backend.Size{Rows: m.Rows, Cols: m.Cols})
		case m.Type == "ack":
			s.unacked.Add(-m.Bytes)
			select {
			case s.acked <- struct{}{}:
			default:
			}
		}
	}
}

func (s *socket) ping() {
	for sleep(s.visit, heartbeat) {
		ctx, cancel := context.WithTimeout(s.wire, writePatience)
		err := s.conn.Ping(ctx)
		cancel()
		if err != nil {
			return
		}
	}
}

// Write sends output.
func (s *socket) Write(output []byte) (int, error) {
	for s.paced && s.unacked.Load() >= window {
		select {
		case <-s.acked:
		case <-s.visit.Done():
			return 0, context.Cause(s.visit)
		}
	}
	if len(output) == 0 {
		return 0, nil
	}
	s.unacked.Add(int64(len(output)))
	if err := s.conn.Write(s.wire, websocket.MessageBinary, output); err != nil {
		return 0, err
	}
	return len(output), nil
}

func (s *socket) send(m message) {
	data, _ := json.Marshal(m)                            // nothing in it can fail
	_ = s.conn.Write(s.wire, websocket.MessageText, data) // listen finds a dead connection too
}

func (s *socket) Notice(line string)  { s.send(message{Type: "notice", Text: line}) }
func (s *socket) Skipped(bytes int64) { s.send(message{Type: "skipped", Bytes: bytes}) }

// keyQueue lets acknowledgements and resizes pass keys that the terminal has not taken yet.
type keyQueue struct {
	visit    context.Context
	messages chan []byte
	unread   []byte
}

func (q *keyQueue) add(keys []byte) {
	select {
	case q.messages <- keys:
	case <-q.visit.Done():
	}
}

func (q *keyQueue) Read(p []byte) (int, error) {
	for len(q.unread) == 0 {
		select {
		case q.unread = <-q.messages:
		case <-q.visit.Done():
			return 0, io.EOF
		}
	}
	n := copy(p, q.unread)
	q.unread = q.unread[n:]
	return n, nil
}
