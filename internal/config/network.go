package config

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/internal/netrule"
)

// defaultConnections is twice what the most eager package managers open.
const defaultConnections = 512

func profiles() []string { return []string{"none", "allowlist", "public"} }

// Network is what a workspace may reach.
type Network struct {
	// Profile is "none", "allowlist" or "public". Unless something sets it, it is "", which means "none".
	Profile    string
	AllowHosts []string
	// PublicHosts are like AllowHosts, but open no address that is not public.
	PublicHosts []string
}

// Open reports whether the profile has any way out.
func (n Network) Open() bool { return n.Profile != "" && n.Profile != "none" }

// Egress is how the daemon reaches the network on behalf of workspaces.
type Egress struct {
	// Default is for a workspace that no table says otherwise of.
	Default Network
	// Connections is for each workspace.
	Connections int
	// Resolver is not valid, and Proxy is nil, unless one is set.
	Resolver      netip.AddrPort
	Proxy         *url.URL
	ProxyResolves bool
	// HostAddresses lead to this host, though none of its interfaces has them.
	HostAddresses []netip.Addr
	// Roots verify the hosts of credentials. With nil, the system's do.
	Roots *x509.CertPool
	// CAFile is the text that ParseRoots has made them of.
	CAFile []byte
}

func (c *Config) readEgress(table value) {
	e := &c.Egress
	table.table(fields{
		"ca_file": func(v value) {
			e.Roots, _ = keyFile(c, v, func(data []byte) (*x509.CertPool, error) {
				e.CAFile = data
				return ParseRoots(data)
			})
		},
		"connections":    func(v value) { e.Connections = v.count(1, 65536) },
		"resolver":       func(v value) { e.Resolver = parsed(v, parseResolver) },
		"proxy":          func(v value) { e.Proxy = parsed(v, parseProxy) },
		"host_addresses": func(v value) { e.HostAddresses = parsedList(v, parseAddress) },
		"proxy_resolves": func(v value) {
			e.ProxyResolves = v.flag()
			if _, ok := table.child("proxy"); e.ProxyResolves && !ok {
				v.fail("there is no proxy; set egress.proxy")
			}
		},
	})
}

// setProfile applies `serve --network`, which wins over [defaults], and completes the network's defaults.
func (c *Config) setProfile(given string) error {
	if c.Egress.Connections == 0 {
		c.Egress.Connections = defaultConnections
	}
	if public, _, err := net.SplitHostPort(c.PublicAddress); err == nil {
		if address, err := parseAddress(public); err == nil {
			c.Egress.HostAddresses = append(c.Egress.HostAddresses, address)
		}
	}
	if given == "" {
		return nil
	}
	profile := strings.ToLower(strings.TrimSpace(given))
	if !slices.Contains(profiles(), profile) {
		return fmt.Errorf(`--network: %.70q is not available; use "%s"`, given, strings.Join(profiles(), `" or "`))
	}
	c.Egress.Default.Profile = profile
	c.defaults.changes = append(c.defaults.changes, func(w *Workspace) { w.Network.Profile = profile })
	return nil
}

func (c *Config) networkFields(l *layer) fields {
	return fields{
		"network": setting(l, func(v value) string { return v.choice(profiles()...) },
			func(w *Workspace, profile string) { w.Network.Profile = profile }),
		"allow_hosts": setting(l, func(v value) []string { return parsedList(v, parseAllowedHost) },
			func(w *Workspace, hosts []string) { w.Network.AllowHosts = hosts }),
	}
}

func parseAllowedHost(text string) (string, error) {
	_, err := netrule.Parse(text)
	return text, err
}

func parseAddress(text string) (netip.Addr, error) {
	address, err := netip.ParseAddr(strings.TrimSpace(text))
	if err != nil {
		return address, fmt.Errorf(`%.70q is not an address such as "192.0.2.10"`, text)
	}
	return address, nil
}

func parseResolver(text string) (netip.AddrPort, error) {
	const dnsPort = 53
	if resolver, err := netip.ParseAddrPort(strings.TrimSpace(text)); err == nil && resolver.Port() != 0 {
		return resolver, nil
	}
	address, err := parseAddress(text)
	return netip.AddrPortFrom(address, dnsPort), err
}

// parseProxy does not repeat the text, which may hold a password.
func parseProxy(text string) (*url.URL, error) {
	proxy, err := url.Parse(strings.TrimSpace(text))
	if err != nil || proxy.Scheme != "http" || proxy.Hostname() == "" || strings.Trim(proxy.Path, "/") != "" {
		return nil, errors.New(`not an HTTP proxy such as "http://proxy.example.com:3128" or "http://USER:PASSWORD@proxy.example.com:3128"`)
	}
	if proxy.Port() == "" {
		proxy.Host = net.JoinHostPort(proxy.Hostname(), "80")
	}
	return proxy, nil
}
