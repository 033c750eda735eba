package netrule

import (
	"net/netip"
	"slices"
	"strings"
	"sync"
)

func prefixes(list string) (all []netip.Prefix) {
	for text := range strings.FieldsSeq(list) {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

// ranges are parsed at first use, since this binary's start-up is paid for in every workspace.
var ranges = sync.OnceValue(func() addressRanges {
	return addressRanges{
		restricted: prefixes(`
			169.254.169.254/32 169.254.170.0/24 100.100.100.200/32 168.63.129.16/32 fd00:ec2::/32 fd20:ce::254/128
			127.0.0.0/8 10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 169.254.0.0/16 192.0.0.0/24 192.88.99.0/24
			198.18.0.0/15 240.0.0.0/4 ::1/128 fc00::/7 64:ff9b:1::/48 2002::/16 2001::/23`),
		never:  prefixes("0.0.0.0/8 224.0.0.0/4 255.255.255.255/32"),
		global: netip.MustParsePrefix("2000::/3"),
		nat64:  netip.MustParsePrefix("64:ff9b::/96"),
	}
})

type addressRanges struct {
	// restricted is what is not the internet. It starts with the clouds' metadata services, so that a wide
	// entry does not open them. 6to4 and Teredo are there whole, since they can hide any IPv4 address.
	restricted []netip.Prefix
	// never is IPv4 that no entry opens. To the kernel, 0.0.0.0 means this host.
	never         []netip.Prefix
	global, nat64 netip.Prefix
}

// Canonical gives the IPv4 address that an IPv6 one only spells differently (RFC 4291, section 2.5.5.2; RFC 6052).
func Canonical(address netip.Addr) netip.Addr {
	address = address.WithZone("").Unmap()
	if ranges().nat64.Contains(address) {
		bytes := address.As16()
		return netip.AddrFrom4([4]byte(bytes[12:]))
	}
	return address
}

// Scope is how near to the host an address is.
type Scope struct {
	Public bool
	// Within is the widest entry that opens an address that is not public. If it is not valid, none does.
	Within netip.Prefix
}

// ScopeOf judges a canonical address. own lists the host's.
func ScopeOf(address netip.Addr, own []netip.Addr) Scope {
	r := ranges()
	holds := func(p netip.Prefix) bool { return p.Contains(address) }
	if !address.IsValid() || slices.ContainsFunc(r.never, holds) || address.IsLinkLocalUnicast() && address.Is6() {
		return Scope{}
	}
	if !address.IsLoopback() && slices.Contains(own, address) {
		return Scope{Within: netip.PrefixFrom(address, address.BitLen())}
	}
	if i := slices.IndexFunc(r.restricted, holds); i >= 0 {
		return Scope{Within: r.restricted[i]}
	}
	return Scope{Public: address.Is4() || r.global.Contains(address)}
}
