package link

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// cancelPatience is how long a call that has been cancelled waits for the other end to give up.
const cancelPatience = 5 * time.Second

// None is the question or the answer of a method that has none.
type None struct{}

// Method is something that one end does for the other. Its name stays the same in every release.
type Method[Question, Answer any] string

// Handler carries out a Method.
type Handler struct {
	method  string
	inOrder bool
	// read decodes a question, and returns the work.
	read func(*gob.Decoder) (func(context.Context) (any, error), error)
}

// Handle answers each call in a goroutine of its own. A call that f makes with its context can reach the caller's callbacks.
func (m Method[Question, Answer]) Handle(f func(context.Context, Question) (Answer, error)) Handler {
	return Handler{method: string(m), read: func(decoder *gob.Decoder) (func(context.Context) (any, error), error) {
		var q Question
		err := decoder.Decode(&q)
		return func(ctx context.Context) (any, error) { return f(ctx, q) }, err
	}}
}

// InOrder answers before the next message is read, so f must not wait for the other end.
func (m Method[Question, Answer]) InOrder(f func(Question) error) Handler {
	h := m.Handle(func(_ context.Context, q Question) (a Answer, err error) { return a, f(q) })
	h.inOrder = true
	return h
}

// call is one that waits for its reply.
type call struct {
	id        uint64
	callbacks []Handler
	// ctx is that of the callbacks, and running counts them.
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	// answer and err are set before done is closed.
	answer any
	err    error
	done   chan struct{}
}

// serving is the key under which a handler's context has the ID of its call.
type serving struct{ peer *Peer }

func (p *Peer) within(ctx context.Context) uint64 {
	id, _ := ctx.Value(serving{p}).(uint64)
	return id
}

// Notify sends a question to a handler that is InOrder, and waits for nothing.
func (m Method[Question, Answer]) Notify(ctx context.Context, p *Peer, q Question) {
	p.send(header{Kind: notification, Method: string(m), Within: p.within(ctx)}, q)
}

// Call returns the other end's answer and error, however long the link is broken. The end of ctx is passed on.
// callbacks answer what the other end asks meanwhile, and none runs after Call has returned.
func (m Method[Question, Answer]) Call(ctx context.Context, p *Peer, q Question, callbacks ...Handler) (a Answer, err error) {
	if ctx.Err() != nil {
		return a, context.Cause(ctx)
	}
	c := p.begin(string(m), p.within(ctx), q, new(Answer), callbacks)
	defer p.finish(c)
	select {
	case <-c.done:
	case <-p.ctx.Done():
	case <-ctx.Done():
		p.send(header{Kind: cancellation, ID: c.id}, None{})
		p.await(c, cancelPatience)
	}
	a, err = result[Answer](p, c)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return a, err
}

// Try is Call for someone who cannot wait. It returns ErrNoAnswer once the link is broken, or after some time. The question arrives all the same.
func (m Method[Question, Answer]) Try(p *Peer, patience time.Duration, q Question) (Answer, error) {
	c := p.begin(string(m), 0, q, new(Answer), nil)
	defer p.finish(c)
	p.await(c, patience)
	return result[Answer](p, c)
}

func (p *Peer) await(c *call, patience time.Duration) {
	select {
	case <-c.done:
	case <-p.Broken():
	case <-time.After(patience):
	}
}

func result[Answer any](p *Peer, c *call) (a Answer, err error) {
	select {
	case <-c.done:
		return *c.answer.(*Answer), c.err
	default:
	}
	if _, closed := p.wire.state(); closed || p.ctx.Err() != nil {
		return a, ErrEnded
	}
	return a, ErrNoAnswer
}

func (p *Peer) begin(method string, within uint64, q, answer any, callbacks []Handler) *call {
	c := &call{callbacks: callbacks, answer: answer, done: make(chan struct{})}
	if callbacks != nil {
		c.ctx, c.stop = context.WithCancel(p.ctx)
	}
	p.locked(func() {
		p.lastID++
		c.id, p.calls[p.lastID] = p.lastID, c
	})
	p.send(header{Kind: request, ID: c.id, Within: within, Method: method}, q)
	return c
}

func (p *Peer) finish(c *call) {
	p.locked(func() { delete(p.calls, c.id) })
	if c.callbacks != nil {
		c.stop()
		c.running.Wait()
	}
}

func (p *Peer) takeReply(h header, decoder *gob.Decoder) error {
	var c *call
	p.locked(func() {
		c = p.calls[h.ID]
		delete(p.calls, h.ID)
	})
	if c == nil {
		return skip(decoder)
	}
	answer := c.answer
	if h.Method == "" { // it was not carried out
		answer = nil
	}
	if err := decoder.Decode(answer); err != nil {
		return err
	}
	if h.Failure != nil {
		c.err = p.errors.Unpack(*h.Failure)
	}
	close(c.done)
	return nil
}

// admit finds the handler of a call, among the callbacks first. Call done when it has returned.
func (p *Peer) admit(h header) (_ Handler, ctx context.Context, done func(), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	handler, known := p.handlers[h.Method]
	ctx, running := p.ctx, new(sync.WaitGroup)
	if c := p.calls[h.Within]; c != nil {
		if i := slices.IndexFunc(c.callbacks, func(callback Handler) bool { return callback.method == h.Method }); i >= 0 {
			handler, known, ctx, running = c.callbacks[i], true, c.ctx, &c.running
		}
	}
	switch {
	case !known:
		return handler, nil, nil, fmt.Errorf("the other end does not take %.40q now: %w", h.Method, errors.ErrUnsupported)
	case handler.inOrder:
	case h.Kind != request || p.served[h.ID] != nil || len(p.served) >= maxServed:
		return handler, nil, nil, errors.New("too many calls are under way")
	}
	running.Add(1)
	if handler.inOrder {
		return handler, ctx, running.Done, nil
	}
	ctx, cancel := context.WithCancel(context.WithValue(ctx, serving{p}, h.ID))
	p.served[h.ID] = cancel
	return handler, ctx, func() {
		cancel()
		p.locked(func() { delete(p.served, h.ID) })
		running.Done()
	}, nil
}

func (p *Peer) serve(h header, decoder *gob.Decoder) error {
	respond := func(method string, answer any, err error) {
		if h.Kind != request {
			return
		}
		r := header{Kind: reply, ID: h.ID, Method: method}
		if err != nil {
			r.Failure = new(p.errors.Pack(err))
		}
		p.send(r, answer)
	}
	handler, ctx, done, err := p.admit(h)
	if err != nil {
		respond("", None{}, err)
		return skip(decoder)
	}
	work, err := handler.read(decoder)
	if err != nil {
		done()
		return err
	}
	run := func() {
		defer done()
		answer, err := work(ctx)
		respond(h.Method, answer, err)
	}
	if handler.inOrder {
		run()
	} else {
		go run() // its context ends with the link
	}
	return nil
}
