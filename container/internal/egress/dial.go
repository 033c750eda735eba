package egress

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-ssh/berth/internal/netrule"
)

// maxProxyAnswer bounds the head of the proxy's answer.
const maxProxyAnswer = 8 << 10

// dial opens a route that has been judged. What is not public is near, and so is not the proxy's to carry.
func (p *Policy) dial(ctx context.Context, to route, own []netip.Addr) (*net.TCPConn, error) {
	host := to.name
	if to.address.IsValid() {
		host = to.address.Unmap().String()
	}
	target := net.JoinHostPort(host, strconv.Itoa(int(to.port)))
	dialer := net.Dialer{Resolver: p.resolver()}
	if p.Proxy == nil || to.address.IsValid() && !netrule.ScopeOf(netrule.Canonical(to.address), slices.Concat(own, p.Own)).Public {
		conn, err := dialer.DialContext(ctx, "tcp", target)
		tcp, _ := conn.(*net.TCPConn)
		return tcp, err
	}
	conn, err := dialer.DialContext(ctx, "tcp", p.Proxy.Host)
	if err != nil {
		return nil, errors.Join(errProxy, err)
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	if err := p.tunnel(conn, target); !stop() || err != nil {
		conn.Close()
		return nil, errors.Join(errProxy, err)
	}
	return conn.(*net.TCPConn), nil
}

var errProxy = errors.New("the proxy did not connect")

// tunnel asks the proxy for a connection (RFC 9110, section 9.3.6).
func (p *Policy) tunnel(conn net.Conn, target string) error {
	request := fmt.Sprintf("CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n", target)
	if user := p.Proxy.User; user != nil {
		password, _ := user.Password()
		request += "Proxy-Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)) + "\r\n"
	}
	if _, err := conn.Write([]byte(request + "\r\n")); err != nil {
		return err
	}
	// Byte by byte, since a server that speaks first, as SSH's does, follows at once.
	var head strings.Builder
	for b := make([]byte, 1); !strings.HasSuffix(head.String(), "\n\r\n") && !strings.HasSuffix(head.String(), "\n\n"); head.Write(b) {
		if head.Len() == maxProxyAnswer {
			return errors.New("its answer is too long")
		}
		if _, err := conn.Read(b); err != nil {
			return err
		}
	}
	status, _, _ := strings.Cut(head.String(), "\n")
	if words := strings.Fields(status); len(words) < 2 || !strings.HasPrefix(words[0], "HTTP/1.") || !strings.HasPrefix(words[1], "2") {
		return fmt.Errorf("it answered %.80q", status)
	}
	return nil
}
