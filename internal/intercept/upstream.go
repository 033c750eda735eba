package intercept

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"
)

// firstFresh is how long the first handshake is used for. Servers soon close a connection that stays silent, as it does while a request waits.
const firstFresh = time.Second

// upstream is a connection's way to its host. That is one connection too, which is replaced if the host closes it.
type upstream struct {
	*http.Transport
	// protocols are what both the client and the host speak.
	protocols []string
	began     time.Time

	mu sync.Mutex
	// first and firstErr are the outcome of the first handshake, until a request takes it.
	first    net.Conn
	firstErr error
}

// unreachable is a failure to connect. Its text comes from before any value was sent, so the client may read it.
type unreachable struct{ error }

// connect shakes hands over the link's own connection. If that fails, the first request hears why.
func (c *connection) connect(ctx context.Context, offered []string) *upstream {
	u := &upstream{protocols: offered}
	first, err := c.secure(ctx, c.Outside, offered)
	u.began, u.firstErr = time.Now(), err
	if err == nil {
		u.first, u.protocols = first, nil
		if chosen := first.ConnectionState().NegotiatedProtocol; chosen != "" {
			u.protocols = []string{chosen}
		}
	}
	u.Transport = &http.Transport{
		DialTLSContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			switch conn, err := u.takeFirst(); {
			case err != nil, conn != nil && time.Since(u.began) < firstFresh:
				return conn, err
			case conn != nil:
				conn.Close()
			}
			conn, err := c.Redial(ctx)
			if err != nil {
				return nil, unreachable{errors.New("it cannot be reached; `berth network denied` says whether berth refused that")}
			}
			return c.secure(ctx, conn, u.protocols)
		},
		ForceAttemptHTTP2: true, DisableCompression: true, MaxConnsPerHost: 2, MaxResponseHeaderBytes: maxAnswerHeaders,
		HTTP2: &http.HTTP2Config{StrictMaxConcurrentRequests: true, MaxReadFrameSize: chunk, MaxReceiveBufferPerStream: window},
	}
	return u
}

func (c *connection) secure(ctx context.Context, conn net.Conn, protocols []string) (*tls.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	secured := tls.Client(newSocket(conn, time.Second), &tls.Config{ServerName: c.Host, RootCAs: c.broker.Roots(), NextProtos: protocols, ClientSessionCache: c.tickets})
	err := secured.HandshakeContext(ctx)
	if err == nil {
		return secured, nil
	}
	conn.Close()
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		err = fmt.Errorf("%.300w; if it has a private authority, an operator can name that in egress.ca_file", err)
	}
	return nil, unreachable{err}
}

func (u *upstream) takeFirst() (conn net.Conn, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	conn, err, u.first, u.firstErr = u.first, u.firstErr, nil, nil
	return conn, err
}

func (u *upstream) close() {
	u.CloseIdleConnections()
	if conn, _ := u.takeFirst(); conn != nil {
		conn.Close()
	}
}
