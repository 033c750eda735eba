// Package netrule reads the entries of allow_hosts, and tells public addresses from the others.
package netrule

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// HostName is how a workspace names the host's loopback, since its localhost is its own.
const HostName = "host.berth.internal"

// AnyPort stands for the port at a lookup, when it is not yet known.
const AnyPort = 0

const (
	maxName  = 253
	maxLabel = 63
)

// Rule is one entry of allow_hosts.
type Rule struct {
	// One of Name and Network is set. With Wildcard, the rule is for every name below Name.
	Name     string
	Wildcard bool
	Network  netip.Prefix
	// Port is AnyPort unless the rule names one.
	Port uint16
	// PublicOnly keeps it from opening an address that is not public, which can include one of the host's own.
	PublicOnly bool
}

// Parse reads a name, "*." and a name, an address or a network, each with or without a port.
func Parse(given string) (Rule, error) {
	r, err := parseRule(strings.ToLower(strings.TrimSpace(given)))
	if err != nil {
		return Rule{}, fmt.Errorf("%.80q %w", given, err)
	}
	return r, nil
}

// ParsePublic is Parse for one name or public address. It returns the entry in its usual spelling.
func ParsePublic(given string) (string, error) {
	r, err := Parse(given)
	host := r.Name
	switch {
	case err != nil:
		return "", err
	case r.Wildcard && !strings.Contains(r.Name, "."):
		return "", fmt.Errorf("%.80q is a whole top-level domain; name a host", given)
	case r.Name == HostName || strings.HasSuffix(r.Name, ".localhost") || r.Name == "" && !ScopeOf(r.Network.Addr(), nil).Public:
		return "", fmt.Errorf("%.80q is not public; only an operator can open it, with allow_hosts in the configuration", given)
	case r.Name == "" && !r.Network.IsSingleIP():
		return "", fmt.Errorf("%.80q is a network; name a host, or have an operator put it in allow_hosts", given)
	case r.Name == "":
		host = r.Network.Addr().String()
	case r.Wildcard:
		host = "*." + host
	}
	if r.Port == AnyPort {
		return host, nil
	}
	return net.JoinHostPort(host, fmt.Sprint(r.Port)), nil
}

func parseRule(text string) (r Rule, err error) {
	if strings.Contains(text, "://") {
		return r, errors.New(`is a URL; give only its host, as in "example.com" or "example.com:443"`)
	}
	host := text
	if h, port, err := net.SplitHostPort(text); err == nil {
		n, err := strconv.ParseUint(port, 10, 16)
		host, r.Port = h, uint16(n)
		if err != nil || n == 0 {
			return r, errors.New("has no port from 1 to 65535 after its colon")
		}
	} else if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		host = text[1 : len(text)-1]
	}
	r.Network, err = netip.ParsePrefix(host)
	if err == nil {
		return r.checkNetwork()
	}
	if address, err := netip.ParseAddr(host); err == nil && address.Zone() == "" {
		r.Network = netip.PrefixFrom(address, address.BitLen())
		return r.checkNetwork()
	}
	r.Name, r.Wildcard = strings.CutPrefix(strings.TrimSuffix(host, "."), "*.")
	switch {
	case host == "*":
		return r, errors.New(`would allow every name; use network = "public" for that`)
	case !IsHostName(r.Name):
		return r, errors.New(`is not a host such as "example.com", "*.example.com:443", "192.0.2.10:5432", "10.1.0.0/16" or "[2001:db8::1]:22"`)
	case r.Name == "localhost" || r.Name == HostName && (r.Port == 0 || r.Wildcard):
		return r, errLoopback
	}
	return r, nil
}

var errLoopback = errors.New(`does not name one port of the host's loopback; write that as in "` + HostName + `:5000"`)

func (r Rule) checkNetwork() (Rule, error) {
	if r.Network != r.Network.Masked() {
		return r, fmt.Errorf("has bits set past its length; the network is %q", r.Network.Masked())
	}
	if address := Canonical(r.Network.Addr()); address != r.Network.Addr() {
		r.Network = netip.PrefixFrom(address, r.Network.Bits()-96)
		if !r.Network.IsValid() {
			return r, errors.New("mixes IPv4 and IPv6; give the IPv4 network")
		}
	}
	switch s := ScopeOf(r.Network.Addr(), nil); {
	case r.Network.Addr().IsLoopback() && r.Port == 0:
		return r, errLoopback
	case r.Network.IsSingleIP() && !s.Public && !s.Within.IsValid():
		return r, errors.New("is not an address that a workspace can be given")
	}
	return r, nil
}

// IsHostName takes a name in lower case, without its last dot. It refuses
// what some resolver or proxy would read as an address, such as 127.1 or 0x7f000001.
func IsHostName(name string) bool {
	var last string
	for last = range strings.SplitSeq(name, ".") {
		if last == "" || len(last) > maxLabel || strings.Trim(last, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return false
		}
	}
	return len(name) <= maxName && strings.Trim(last, "0123456789") != "" && !strings.HasPrefix(last, "0x")
}

// HasPort reports whether the rule covers a port.
func (r Rule) HasPort(port uint16) bool { return r.Port == 0 || port == AnyPort || r.Port == port }

// HasName reports whether the rule covers a name, which is in lower case.
func (r Rule) HasName(name string) bool {
	if r.Wildcard {
		return strings.HasSuffix(name, "."+r.Name)
	}
	return r.Name != "" && r.Name == name
}
