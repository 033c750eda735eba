package egress

import (
	"net/netip"
	"net/url"
	"slices"

	"github.com/berth-ssh/berth/internal/netrule"
)

// The profiles. Any other is None.
const (
	None      = "none"
	Allowlist = "allowlist"
	Public    = "public"
)

// Policy is what one workspace may reach, and how. The zero value refuses everything.
type Policy struct {
	Profile string
	Rules   []netrule.Rule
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
	if name == netrule.HostName {
		return slices.ContainsFunc(loopbacks(), func(a netip.Addr) bool { return p.allows(route{name, a, port}, nil) })
	}
	return p.Profile == Public || p.Open() && slices.ContainsFunc(p.Rules, func(r netrule.Rule) bool { return r.HasName(name) && r.HasPort(port) })
}

func loopbacks() []netip.Addr {
	return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
}

// allows is the one judgement of a connection. Whoever runs a name's zone chooses its
// addresses, so a name opens only public ones: any other must itself be listed.
func (p *Policy) allows(to route, own []netip.Addr) bool {
	if !p.Open() || to.name != "" && to.name != netrule.HostName && !p.allowsName(to.name, to.port) {
		return false
	}
	if !to.address.IsValid() {
		return to.name != "" && to.name != netrule.HostName && p.ProxyResolves
	}
	address := netrule.Canonical(to.address)
	s := netrule.ScopeOf(address, slices.Concat(own, p.Own))
	if s.Public && (p.Profile == Public || to.name != "") {
		return true
	}
	return slices.ContainsFunc(p.Rules, func(r netrule.Rule) bool {
		if r.PublicOnly && !s.Public {
			return false
		}
		if r.Name == netrule.HostName {
			return to.name == netrule.HostName && r.HasPort(to.port)
		}
		return r.Network.Contains(address) && r.HasPort(to.port) && (s.Public || s.Within.IsValid() && r.Network.Bits() >= s.Within.Bits())
	})
}
