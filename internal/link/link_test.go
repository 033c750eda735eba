package link

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const (
	double Method[int, int]     = "double"
	ask    Method[None, int]    = "ask"
	answer Method[None, int]    = "answer"
	block  Method[None, None]   = "block"
	echo   Method[uint32, None] = "echo"
)

type plainErrors struct{}

func (plainErrors) Pack(err error) Failure { return Failure{Message: err.Error()} }
func (plainErrors) Unpack(f Failure) error { return errors.New(f.Message) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// pod listens on loopback, with the identity of "shop".
type pod struct {
	address   string
	authority *Authority
	linked    chan *Peer
	calls     atomic.Int64

	mu    sync.Mutex
	conns []net.Conn
	down  bool
}

func newPod(t *testing.T) *pod {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	p := &pod{address: listener.Addr().String(), authority: must(NewAuthority([]byte("secret"))), linked: make(chan *Peer, 8)}
	acceptor := &Acceptor{TLS: must(PodTLS(must(p.authority.Identity("shop")))), Errors: plainErrors{}, Linked: p.serve}
	var accepting sync.WaitGroup
	accepting.Go(func() { acceptor.Accept(listener) })
	t.Cleanup(func() {
		listener.Close()
		accepting.Wait()
	})
	return p
}

func (p *pod) serve(server *Peer) {
	server.Serve(
		double.Handle(func(_ context.Context, n int) (int, error) {
			p.calls.Add(1)
			return 2 * n, nil
		}),
		ask.Handle(func(ctx context.Context, _ None) (int, error) { return answer.Call(ctx, server, None{}) }),
		block.Handle(func(ctx context.Context, _ None) (None, error) {
			<-ctx.Done()
			return None{}, errors.New("cancelled in the pod")
		}),
		echo.Handle(func(_ context.Context, id uint32) (None, error) {
			stream := must(server.Take(id))
			defer stream.Close()
			_, err := io.Copy(stream, stream)
			return None{}, err
		}))
	p.linked <- server
}

func (p *pod) connect(context.Context) (net.Conn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.down {
		return nil, errors.New("no route")
	}
	conn, err := net.Dial("tcp", p.address)
	p.conns = append(p.conns, conn)
	return conn, err
}

// cut breaks the connections. With down, no new one can be made.
func (p *pod) cut(down bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		conn.Close()
	}
	p.conns, p.down = nil, down
}

func (p *pod) dialWith(t *testing.T, config *tls.Config) (*Peer, error) {
	peer, err := Dialer{Connect: p.connect, TLS: config, Errors: plainErrors{}}.Dial(t.Context())
	if err == nil {
		t.Cleanup(peer.Close)
	}
	return peer, err
}

func (p *pod) dial(t *testing.T) *Peer { return must(p.dialWith(t, p.authority.ServerTLS("shop"))) }

func TestOnlyThePodsOwnServerGetsALink(t *testing.T) {
	p := newPod(t)
	server := p.dial(t)
	otherPod, otherServer, anonymous := p.authority.ServerTLS("shop"), p.authority.ServerTLS("shop"), p.authority.ServerTLS("shop")
	otherPod.Certificates = must(PodTLS(must(p.authority.Identity("blog")))).Certificates
	otherServer.Certificates = must(NewAuthority([]byte("other"))).ServerTLS("shop").Certificates
	anonymous.Certificates = nil
	for name, config := range map[string]*tls.Config{
		"another pod": otherPod, "another server": otherServer, "no certificate": anonymous, "a server that wants another pod": p.authority.ServerTLS("blog"),
	} {
		if _, err := p.dialWith(t, config); err == nil {
			t.Errorf("%s got a link", name)
		}
	}
	if got, err := double.Call(t.Context(), server, 2); got != 4 {
		t.Errorf("the server's own link gave %d, %v", got, err)
	}
}

func TestBrokenConnectionsLoseAndRepeatNothing(t *testing.T) {
	p := newPod(t)
	server := p.dial(t)
	sent := make([]byte, 8<<20)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(sent)
	stream := must(server.Open())
	var work sync.WaitGroup
	work.Go(func() { must(echo.Call(t.Context(), server, stream.ID())) })
	work.Go(func() {
		must(stream.Write(sent))
		_ = stream.CloseWrite()
	})
	const calls = 200
	work.Go(func() {
		for n := range calls {
			if got, err := double.Call(t.Context(), server, n); got != 2*n {
				t.Errorf("twice %d is %d, %v", n, got, err)
			}
		}
	})
	var got bytes.Buffer
	for random := rand.New(rand.NewPCG(1, 2)); got.Len() < len(sent); p.cut(false) {
		must(got.ReadFrom(io.LimitReader(stream, random.Int64N(1<<20))))
	}
	work.Wait()
	if !bytes.Equal(got.Bytes(), sent) || p.calls.Load() != calls {
		t.Errorf("the bytes differ, or %d of %d calls were carried out", p.calls.Load(), calls)
	}
}

func TestWhoCannotWaitIsToldAndTheOrderStillArrives(t *testing.T) {
	p := newPod(t)
	server := p.dial(t)
	<-p.linked
	p.cut(true)
	<-server.Broken()
	if _, err := double.Try(server, time.Hour, 1); !errors.Is(err, ErrNoAnswer) || server.Up() {
		t.Fatalf("got %v", err)
	}
	p.cut(false)
	must(double.Call(t.Context(), server, 1))
	for p.calls.Load() != 2 {
		runtime.Gosched()
	}
}

func TestCallbacksLastAsLongAsTheirCall(t *testing.T) {
	server := newPod(t).dial(t)
	got, err := ask.Call(t.Context(), server, None{}, answer.Handle(func(context.Context, None) (int, error) { return 42, nil }))
	if got != 42 {
		t.Errorf("got %d, %v", got, err)
	}
	if _, err := ask.Call(t.Context(), server, None{}); err == nil || !strings.Contains(err.Error(), `does not take "answer"`) {
		t.Errorf("without the callback: %v", err)
	}
}

func TestANewServerEndsTheLastOnesLink(t *testing.T) {
	p := newPod(t)
	first := p.dial(t)
	inPod := <-p.linked
	p.cut(true)
	ended := make(chan error)
	go func() {
		_, err := block.Call(t.Context(), first, None{})
		ended <- err
	}()
	second := must(Dialer{
		Connect: func(context.Context) (net.Conn, error) { return net.Dial("tcp", p.address) }, TLS: p.authority.ServerTLS("shop"), Errors: plainErrors{},
	}.Dial(t.Context()))
	defer second.Close()
	<-inPod.Context().Done()
	p.cut(false)
	if err := <-ended; !errors.Is(err, ErrEnded) {
		t.Errorf("the first one's call gave %v", err)
	}
	must(double.Call(t.Context(), second, 1))
}
