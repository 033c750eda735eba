package egress

import (
	"net/netip"
	"net/url"
	"slices"
)

// The profiles. Any other is None.
const (
	None      = "none"
	Allowlist = "allowlist"
	Public    = "public"
)

// anyPort stands for the port at a lookup, when it is not yet known.
const anyPort = 0

// Policy is what one workspace may reach, and how. The zero value refuses everything.
type Policy struct {
	Profile string
	Rules   []Rule
	// Connections is how many may be open at once.
	Connections int
	// Own are addresses of the host that none of its interfaces has, such as one before a NAT.
	Own []netip.Addr
	// Resolver takes the place of the host's, if it is valid.
	Resolver netip.AddrPort
	// Proxy, if set, carries what goes to public addresses. With ProxyResolves it gets names unresolved.
	Proxy         *url.URL
	ProxyResolves bool
}

// Open reports whether there is any way out.
func (p *Policy) Open() bool { return p.Profile == Allowlist || p.Profile == Public }

// route is where a connection goes.
type route struct {
	// name is "" if the workspace gave an address. address is not valid if the proxy resolves the name.
	name    string
	address netip.Addr
	port    uint16
}

// allowsName reports whether a name may be looked up, and used with this port.
func (p *Policy) allowsName(name string, port uint16) bool {
	if name == HostName {
		return slices.ContainsFunc(loopbacks(), func(a netip.Addr) bool { return p.allows(route{name, a, port}, nil) })
	}
	return p.Profile == Public || p.Open() && slices.ContainsFunc(p.Rules, func(r Rule) bool { return r.hasName(name) && r.hasPort(port) })
}

func loopbacks() []netip.Addr {
	return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
}

// allows is the one judgement of a connection. Whoever runs a name's zone chooses its
// addresses, so a name opens only public ones: any other must itself be listed.
func (p *Policy) allows(to route, own []netip.Addr) bool {
	if !p.Open() || to.name != "" && to.name != HostName && !p.allowsName(to.name, to.port) {
		return false
	}
	if !to.address.IsValid() {
		return to.name != "" && to.name != HostName && p.ProxyResolves
	}
	address := canonical(to.address)
	s := scopeOf(address, slices.Concat(own, p.Own))
	if s.public && (p.Profile == Public || to.name != "") {
		return true
	}
	return slices.ContainsFunc(p.Rules, func(r Rule) bool {
		if r.name == HostName {
			return to.name == HostName && r.hasPort(to.port)
		}
		return r.network.Contains(address) && r.hasPort(to.port) && (s.public || s.within.IsValid() && r.network.Bits() >= s.within.Bits())
	})
}
