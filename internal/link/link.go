// Package link connects the server to one workspace's pod. It carries calls in both directions, and streams of bytes.
//
// The layers are TCP, mutual TLS, a wire that outlasts any one connection, and yamux. While the network is broken, calls and
// streams only wait. They end when one of the two ends says so.
package link

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"net"
	"sync"
	"time"
)

const (
	// greetingPatience bounds one attempt to connect.
	greetingPatience = 3 * time.Second
	// The pause between attempts grows from firstPause to lastPause.
	firstPause = 20 * time.Millisecond
	lastPause  = time.Second
	// maxStrangers bounds the connections that have yet to prove that they are the server's.
	maxStrangers = 64
)

var errForgotten = errors.New("the pod no longer knows this link")

// greeting is each end's first message on a connection. The pod answers one for a link that it does not know with a zero ID.
type greeting struct {
	ID       [16]byte
	Resumes  bool
	Received int64
}

func (s secured) greet(g greeting) error {
	return errors.Join(binary.Write(s, binary.BigEndian, g), s.Flush())
}

func (s secured) hear(ctx context.Context) (g greeting, err error) {
	stop := context.AfterFunc(ctx, func() { s.Close() })
	err = binary.Read(s, binary.BigEndian, &g)
	if !stop() {
		err = context.Cause(ctx)
	}
	return g, err
}

// Dialer is the server's end.
type Dialer struct {
	Connect func(context.Context) (net.Conn, error)
	TLS     *tls.Config
	Errors  Errors
}

// Dial makes a new link, which takes the place of any that the pod had. ctx bounds only this first connection.
func (d Dialer) Dial(ctx context.Context) (*Peer, error) {
	w, g := newWire(), greeting{}
	rand.Read(g.ID[:])
	if err := d.attach(ctx, w, g); err != nil {
		return nil, err
	}
	p, err := newPeer(w, true, d.Errors)
	if err != nil {
		return nil, err
	}
	p.Serve()
	g.Resumes = true
	go d.mend(p, g) // it ends with the link
	return p, nil
}

func (d Dialer) attach(ctx context.Context, w *wire, g greeting) error {
	ctx, cancel := context.WithTimeout(ctx, greetingPatience)
	defer cancel()
	g.Received = w.detach()
	conn, err := d.Connect(ctx)
	if err != nil {
		return err
	}
	s, err := secure(ctx, conn, tls.Client, d.TLS)
	if err != nil {
		return err
	}
	_ = s.greet(g) // hear fails then too
	answer, err := s.hear(ctx)
	if err == nil && answer.ID != g.ID {
		err = errForgotten
	}
	if err == nil {
		err = w.attach(s, answer.Received)
	}
	if err != nil {
		s.Close()
	}
	return err
}

// mend connects again whenever the connection has broken.
func (d Dialer) mend(p *Peer, g greeting) {
	defer p.Close()
	for pause := firstPause; ; {
		broken, _ := p.wire.state()
		<-broken
		select {
		case <-p.ctx.Done():
			return
		case <-time.After(pause):
		}
		switch err := d.attach(p.ctx, p.wire, g); {
		case errors.Is(err, errForgotten), errors.Is(err, errOutOfStep):
			return
		case err != nil:
			pause = min(2*pause, lastPause)
		default:
			pause = firstPause
		}
	}
}

// Acceptor is the pod's end. It has one link at a time.
type Acceptor struct {
	TLS    *tls.Config
	Errors Errors
	// Linked is called with each new link, once the last one has ended. It calls Serve.
	Linked func(*Peer)

	mu   sync.Mutex
	id   [16]byte
	peer *Peer
}

// Accept serves a listener until that is closed, and then ends the link.
func (a *Acceptor) Accept(listener net.Listener) {
	ctx, cancel := context.WithCancel(context.Background())
	var greeters sync.WaitGroup
	strangers := make(chan struct{}, maxStrangers)
	for {
		strangers <- struct{}{}
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			break
		}
		greeters.Go(func() {
			defer func() { <-strangers }()
			if err != nil { // such as a lack of descriptors
				time.Sleep(lastPause)
			} else if a.admit(ctx, conn) != nil {
				conn.Close()
			}
		})
	}
	cancel()
	greeters.Wait()
	if a.peer != nil {
		a.peer.Close()
	}
}

func (a *Acceptor) admit(ctx context.Context, conn net.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, greetingPatience)
	defer cancel()
	s, err := secure(ctx, conn, tls.Server, a.TLS)
	if err != nil {
		return err
	}
	g, err := s.hear(ctx)
	if err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case g.Resumes && (a.peer == nil || g.ID != a.id || a.peer.ctx.Err() != nil):
		return errors.Join(errForgotten, s.greet(greeting{}))
	case g.Resumes:
		return resume(a.peer.wire, s, g)
	case a.peer != nil:
		a.peer.Close()
	}
	w := newWire()
	if err := resume(w, s, g); err != nil {
		return err
	}
	peer, err := newPeer(w, false, a.Errors)
	if err == nil {
		a.id, a.peer = g.ID, peer
		a.Linked(peer)
	}
	return err
}

func resume(w *wire, s secured, g greeting) error {
	if err := s.greet(greeting{ID: g.ID, Received: w.detach()}); err != nil {
		return err
	}
	return w.attach(s, g.Received)
}
