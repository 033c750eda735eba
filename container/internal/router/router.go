// Package router sets a container's addresses, routes and nftables rules, and ends. It is
// a process of its own, with CAP_NET_ADMIN, so that the guest does without these libraries.
package router

import (
	"errors"
	"fmt"
	"net"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/wire"
)

// loopback is that interface's index in every namespace.
const loopback = 1

// Run answers the guest's one request on standard input.
func Run() error {
	guest, err := wire.Open(unix.Stdin)
	if err != nil {
		return err
	}
	var request wire.Route
	if _, err := guest.Receive(&request); err != nil {
		return err
	}
	var result wire.Routed
	if err := apply(request, &result); err != nil {
		result.Error = err.Error()
	}
	return guest.Send(result)
}

func apply(request wire.Route, result *wire.Routed) (err error) {
	if len(request.Ports) > 0 {
		if err := lookConnected(request.IPv6); err != nil {
			return fmt.Errorf("add an address: %w", err)
		}
		if result.Queued, err = redirect(request.Ports); err != nil {
			return fmt.Errorf("redirect connections, for which the kernel needs nf_tables, nft_chain_nat and nft_redir: %w", err)
		}
		result.Redirected = true
	}
	return route(request.Open, request.IPv6)
}

// lookConnected gives each family a second address. With only 127.0.0.1 and ::1, glibc takes a family
// for unusable (AI_ADDRCONFIG). Programs that look for their own address pass over both of these.
func lookConnected(ipv6 bool) error {
	addresses := []string{"127.0.0.53/32"}
	if ipv6 {
		addresses = append(addresses, "fe80::1/128")
	}
	for _, text := range addresses {
		address, err := netlink.ParseAddr(text)
		if err != nil {
			return err
		}
		if address.IP.IsLoopback() {
			address.Scope = unix.RT_SCOPE_HOST
		}
		if err := netlink.AddrReplace(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: loopback}}, address); err != nil {
			return err
		}
	}
	return nil
}

// route sends every address to the loopback. Without that, connect itself fails.
func route(open, ipv6 bool) error {
	sources := []net.IP{net.IPv4(127, 0, 0, 1).To4()}
	if ipv6 {
		sources = append(sources, net.IPv6loopback)
	}
	change := netlink.RouteDel
	if open {
		change = netlink.RouteReplace
	}
	for _, source := range sources {
		everywhere := &net.IPNet{IP: make(net.IP, len(source)), Mask: make(net.IPMask, len(source))}
		if err := change(&netlink.Route{LinkIndex: loopback, Dst: everywhere, Src: source}); err != nil && !errors.Is(err, unix.ESRCH) {
			return fmt.Errorf("change the default route: %w", err)
		}
	}
	return nil
}
