package egress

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

const (
	maxName  = 253
	maxLabel = 63
)

// Rule is one entry of allow_hosts.
type Rule struct {
	// One of name and network is set. With wildcard, the rule is for every name below name.
	name     string
	wildcard bool
	network  netip.Prefix
	// port is 0 for any.
	port uint16
}

// ParseRule reads a name, "*." and a name, an address or a network, each with or without a port.
func ParseRule(given string) (Rule, error) {
	r, err := parseRule(strings.ToLower(strings.TrimSpace(given)))
	if err != nil {
		return Rule{}, fmt.Errorf("%.80q %w", given, err)
	}
	return r, nil
}

func parseRule(text string) (r Rule, err error) {
	if strings.Contains(text, "://") {
		return r, errors.New(`is a URL; give only its host, as in "example.com" or "example.com:443"`)
	}
	host := text
	if h, port, err := net.SplitHostPort(text); err == nil {
		n, err := strconv.ParseUint(port, 10, 16)
		host, r.port = h, uint16(n)
		if err != nil || n == 0 {
			return r, errors.New("has no port from 1 to 65535 after its colon")
		}
	} else if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		host = text[1 : len(text)-1]
	}
	if r.network, err = netip.ParsePrefix(host); err == nil {
		return r.checkNetwork()
	}
	if address, err := netip.ParseAddr(host); err == nil && address.Zone() == "" {
		r.network = netip.PrefixFrom(address, address.BitLen())
		return r.checkNetwork()
	}
	r.name, r.wildcard = strings.CutPrefix(strings.TrimSuffix(host, "."), "*.")
	switch {
	case host == "*":
		return r, errors.New(`would allow every name; use network = "public" for that`)
	case !isHostName(r.name):
		return r, errors.New(`is not a host such as "example.com", "*.example.com:443", "192.0.2.10:5432", "10.1.0.0/16" or "[2001:db8::1]:22"`)
	case r.name == "localhost" || r.name == HostName && (r.port == 0 || r.wildcard):
		return r, errLoopback
	}
	return r, nil
}

var errLoopback = errors.New(`does not name one port of the host's loopback; write that as in "` + HostName + `:5000"`)

func (r Rule) checkNetwork() (Rule, error) {
	if r.network != r.network.Masked() {
		return r, fmt.Errorf("has bits set past its length; the network is %q", r.network.Masked())
	}
	if address := canonical(r.network.Addr()); address != r.network.Addr() {
		r.network = netip.PrefixFrom(address, r.network.Bits()-96)
		if !r.network.IsValid() {
			return r, errors.New("mixes IPv4 and IPv6; give the IPv4 network")
		}
	}
	switch s := scopeOf(r.network.Addr(), nil); {
	case r.network.Addr().IsLoopback() && r.port == 0:
		return r, errLoopback
	case r.network.IsSingleIP() && !s.public && !s.within.IsValid():
		return r, errors.New("is not an address that a workspace can be given")
	}
	return r, nil
}

// isHostName takes a name in lower case, without its last dot. It refuses
// what some resolver or proxy would read as an address, such as 127.1 or 0x7f000001.
func isHostName(name string) bool {
	var last string
	for last = range strings.SplitSeq(name, ".") {
		if last == "" || len(last) > maxLabel || strings.Trim(last, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return false
		}
	}
	return len(name) <= maxName && strings.Trim(last, "0123456789") != "" && !strings.HasPrefix(last, "0x")
}

func (r Rule) hasPort(port uint16) bool { return r.port == 0 || port == anyPort || r.port == port }

func (r Rule) hasName(name string) bool {
	if r.wildcard {
		return strings.HasSuffix(name, "."+r.name)
	}
	return r.name != "" && r.name == name
}
