package payload

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net"
	"strings"

	"golang.org/x/crypto/ssh"
)

// maxAddress is above any host name or socket path.
const maxAddress = 1024

// Endpoint is where a forward connects or listens: a host and port (RFC 4254,
// section 7), or a Unix socket's path (OpenSSH's PROTOCOL, section 2.4).
type Endpoint struct {
	Unix bool
	// Name is the host or the path.
	Name string
	Port uint32
}

// Address gives the endpoint as package net takes it.
func (e Endpoint) Address() (network, address string) {
	if e.Unix {
		return "unix", e.Name
	}
	return "tcp", net.JoinHostPort(e.Name, fmt.Sprint(e.Port))
}

// Forward parses a request to connect, to listen, or to cancel. All start with
// the endpoint; the client's own address, which may follow, is of no use here.
func Forward(payload []byte, unix bool) (Endpoint, error) {
	var name struct {
		Name string
		Rest []byte `ssh:"rest"`
	}
	if err := ssh.Unmarshal(payload, &name); err != nil {
		return Endpoint{}, err
	}
	e := Endpoint{Unix: unix, Name: name.Name}
	if !unix {
		if len(name.Rest) < 4 {
			return Endpoint{}, errors.New("the port is missing")
		}
		e.Port = binary.BigEndian.Uint32(name.Rest)
	}
	if len(e.Name) > maxAddress || strings.Contains(e.Name, "\x00") || e.Port > math.MaxUint16 || unix && e.Name == "" {
		return Endpoint{}, errors.New("not an address")
	}
	return e, nil
}

// Forwarded builds the opening of a channel for a connection that arrived at e from origin.
func Forwarded(e Endpoint, origin net.Addr) (channelType string, payload []byte) {
	if e.Unix {
		return "forwarded-streamlocal@openssh.com", ssh.Marshal(struct{ Path, Reserved string }{Path: e.Name})
	}
	from, _ := origin.(*net.TCPAddr)
	return "forwarded-tcpip", ssh.Marshal(struct {
		Host       string
		Port       uint32
		Origin     string
		OriginPort uint32
	}{e.Name, e.Port, from.AddrPort().Addr().String(), uint32(from.AddrPort().Port())})
}

// BoundPort builds the reply to a request to listen on port 0.
func BoundPort(port uint32) []byte { return binary.BigEndian.AppendUint32(nil, port) }
