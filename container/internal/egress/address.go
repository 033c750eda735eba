package egress

import (
	"fmt"
	"net"
	"net/netip"

	"github.com/berth-ssh/berth/internal/netrule"
)

// hostAddresses is asked at each connection, because interfaces come and go.
func hostAddresses() (own []netip.Addr, err error) {
	all, err := net.InterfaceAddrs()
	if err != nil {
		return nil, fmt.Errorf("list the host's addresses: %w", err)
	}
	for _, a := range all {
		if network, ok := a.(*net.IPNet); ok {
			address, _ := netip.AddrFromSlice(network.IP)
			own = append(own, netrule.Canonical(address))
		}
	}
	return own, nil
}
