package sshd

import (
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/sshd/internal/payload"
)

const (
	// near is the longest round trip that is worth spending on a faster cipher. Farther away, the link sets the pace.
	near = 2 * time.Millisecond
	// helloPatience bounds the wait for a client's offer, and maxHello its size.
	helloPatience = 250 * time.Millisecond
	maxHello      = 4 << 10
)

// chooseCiphers returns those to offer. The client's order decides, and up to version 9 OpenSSH puts AES-CTR
// before AES-GCM, which is far cheaper. So a near client makes its offer first, and gets no CTR if it has GCM.
func (c *connection) chooseCiphers() []string {
	ours := c.config.Ciphers
	isCTR := func(name string) bool { return strings.HasSuffix(name, "-ctr") }
	isGCM := func(name string) bool { return strings.Contains(name, "-gcm@") && slices.Contains(ours, name) }
	if slices.ContainsFunc(ours, isCTR) && slices.ContainsFunc(ours, isGCM) && c.socket.roundTrip() <= near &&
		slices.ContainsFunc(c.socket.greet("SSH-2.0-"+c.server.glider.Version+"\r\n"), isGCM) {
		return slices.DeleteFunc(slices.Clone(ours), isCTR)
	}
	return ours
}

// roundTrip is the time that TCP's handshake took.
func (s *socket) roundTrip() (took time.Duration) {
	control(s.in.conn, func(fd int) {
		if info, err := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO); err == nil {
			took = time.Duration(info.Rtt) * time.Microsecond
		}
	})
	return took
}

// greet sends the version line ahead of the library, and returns the ciphers that the client offers, if it does so by itself.
// The library sees every byte later, and any error again.
func (s *socket) greet(version string) (ciphers []string) {
	if _, err := s.Write([]byte(version)); err != nil {
		return nil
	}
	s.sentAhead = len(version)
	_ = s.SetReadDeadline(time.Now().Add(helloPatience))
	defer s.SetReadDeadline(time.Time{}) //nolint:errcheck // it fails only once closed
	hello, length := make([]byte, maxHello), 0
	for more := true; more && length < maxHello; {
		n, err := wire{s}.Read(hello[length:])
		if err != nil {
			break
		}
		length += n
		ciphers, more = payload.Ciphers(hello[:length])
	}
	s.readAhead = hello[:length]
	return ciphers
}
