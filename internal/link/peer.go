package link

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"io"
	"math"
	"reflect"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

// What one end can make the other hold.
const (
	maxMessage = 64 << 20
	maxServed  = 8192
	// window is for each stream.
	window = 2 << 20
)

var (
	// ErrEnded is for a link that one of its ends has closed.
	ErrEnded = errors.New("the link has ended")
	// ErrNoAnswer is for a call that gave up on a broken or silent link. The other end may still carry it out.
	ErrNoAnswer = errors.New("the link is broken")
)

// Failure is an error on its way.
type Failure struct {
	Kind, Message string
	Details       []string
	Number        int
}

// Errors lets the two ends agree on what a Failure means.
type Errors interface {
	Pack(error) Failure
	Unpack(Failure) error
}

// The kinds of message.
const (
	request = iota
	notification
	reply
	cancellation
)

// header comes before each message's body. Both are gobs, in which either end may add fields.
type header struct {
	Kind int
	// ID is that of the caller's call. Within is the other end's call, to which this one is a callback.
	ID, Within uint64
	Method     string
	Failure    *Failure
}

// Peer is the other end of a link. It is safe for concurrent use.
type Peer struct {
	wire    *wire
	mux     *yamux.Session
	control *yamux.Stream
	errors  Errors
	// ctx ends with the link.
	ctx context.Context
	end context.CancelFunc

	sending sync.Mutex
	unsent  bytes.Buffer
	encoder *gob.Encoder

	mu       sync.Mutex
	handlers map[string]Handler
	lastID   uint64
	// calls are this end's, and served the other's.
	calls  map[uint64]*call
	served map[uint64]context.CancelFunc
	// streams are by ID. arrived is closed when one is added.
	streams map[uint32]*Stream
	arrived chan struct{}
}

func newPeer(w *wire, dials bool, errs Errors) (*Peer, error) {
	// Nothing here has a time limit, since a broken link may be mended at any time.
	config := &yamux.Config{
		AcceptBacklog: 256, KeepAliveInterval: math.MaxInt64, ConnectionWriteTimeout: math.MaxInt64, MaxStreamWindowSize: window, LogOutput: io.Discard,
	}
	p := &Peer{
		wire: w, errors: errs, handlers: map[string]Handler{}, calls: map[uint64]*call{}, served: map[uint64]context.CancelFunc{},
		streams: map[uint32]*Stream{}, arrived: make(chan struct{}),
	}
	p.ctx, p.end = context.WithCancel(context.Background())
	p.encoder = gob.NewEncoder(&p.unsent)
	side, first := yamux.Server, (*yamux.Session).AcceptStream
	if dials {
		side, first = yamux.Client, (*yamux.Session).OpenStream
	}
	p.mux, _ = side(w, config) // it refuses only a bad configuration
	giveUp := time.AfterFunc(greetingPatience, p.Close)
	defer giveUp.Stop()
	var err error
	p.control, err = first(p.mux)
	if err != nil {
		p.Close()
		return nil, err
	}
	p.Handle(refuseStream.InOrder(p.refused))
	go p.acceptStreams(dials) // it ends with the link
	return p, nil
}

// Handle adds handlers for the other end's calls.
func (p *Peer) Handle(handlers ...Handler) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, h := range handlers {
		p.handlers[h.method] = h
	}
}

// Serve adds handlers, and begins to read the other end's messages.
func (p *Peer) Serve(handlers ...Handler) {
	p.Handle(handlers...)
	go func() {
		defer p.Close()
		budget := &io.LimitedReader{R: p.control}
		decoder := gob.NewDecoder(budget)
		for err := error(nil); err == nil; {
			budget.N = maxMessage
			err = p.receive(decoder)
		}
	}()
}

// Context ends with the link.
func (p *Peer) Context() context.Context { return p.ctx }

// Broken returns a channel that is closed once the present connection has broken, or now if there is none.
func (p *Peer) Broken() <-chan struct{} {
	broken, _ := p.wire.state()
	return broken
}

// Up reports whether the other end can be reached, as far as is known.
func (p *Peer) Up() bool {
	select {
	case <-p.Broken():
		return false
	default:
		return p.ctx.Err() == nil
	}
}

// Close ends the link, with its calls and streams. It is safe twice.
func (p *Peer) Close() {
	p.end()
	p.mux.Close()
}

func (p *Peer) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

// send ends the link if it fails, since the two ends' gobs are then out of step.
func (p *Peer) send(h header, body any) {
	if p.ctx.Err() != nil { // what is tidied up after Close must not reach a pod that is left to the next server
		return
	}
	p.sending.Lock()
	defer p.sending.Unlock()
	err := errors.Join(p.encoder.Encode(h), p.encoder.Encode(body))
	if err == nil {
		_, err = p.unsent.WriteTo(p.control)
	}
	if p.unsent.Cap() > blockSize {
		p.unsent = bytes.Buffer{}
	}
	if err != nil {
		go p.Close()
	}
}

func (p *Peer) receive(decoder *gob.Decoder) error {
	var h header
	if err := decoder.Decode(&h); err != nil {
		return err
	}
	switch h.Kind {
	case reply:
		return p.takeReply(h, decoder)
	case cancellation:
		p.locked(func() {
			if cancel := p.served[h.ID]; cancel != nil {
				cancel()
			}
		})
		return skip(decoder)
	}
	return p.serve(h, decoder)
}

// skip passes over a message's body.
func skip(decoder *gob.Decoder) error { return decoder.DecodeValue(reflect.Value{}) }
