package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/berth-ssh/berth/internal/netrule"
)

const (
	defaultLinkLifetime    = 5 * time.Minute // time to carry it to a phone
	defaultSessionLifetime = 12 * time.Hour  // a working day
	defaultRequestRate     = 50              // a page asks twice a second, and for each key when it has no WebSocket
	defaultWebConnections  = 1024
)

// Web is the dashboard and the HTTP API.
type Web struct {
	// Listen is "" while they are off.
	Listen string
	// URL is the origin that browsers use, if that is not the listener's.
	URL             string
	TLSCert, TLSKey string
	// Previews is the domain, with or without a port, below which each preview has a name. It is "" for localhost.
	Previews string
	// Proxies are the addresses of those that end TLS in berth's place.
	Proxies []netip.Prefix

	linkLifetime, sessionLifetime time.Duration
	requestRate, connections      int
}

// LinkLifetime is how long a link from `berth web` can be used.
func (w Web) LinkLifetime() time.Duration { return cmp.Or(w.linkLifetime, defaultLinkLifetime) }

// SessionLifetime is how long a browser stays signed in.
func (w Web) SessionLifetime() time.Duration {
	return cmp.Or(w.sessionLifetime, defaultSessionLifetime)
}

// RequestRate is the requests per second of one token or browser.
func (w Web) RequestRate() int { return cmp.Or(w.requestRate, defaultRequestRate) }

// Connections bounds the listener's open connections, signed in or not.
func (w Web) Connections() int { return cmp.Or(w.connections, defaultWebConnections) }

// OnLoopback reports whether only this machine can reach the listener.
func (w Web) OnLoopback() bool {
	host, _, _ := net.SplitHostPort(w.Listen)
	return IsLoopback(host)
}

// IsLoopback reports whether a host, without port or brackets, can only mean the machine that says it.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

func (w *Web) read(table value) {
	table.table(fields{
		"listen":              func(v value) { w.Listen = parsed(v, parseListen) },
		"url":                 func(v value) { w.URL = parsed(v, parseOrigin) },
		"previews":            func(v value) { w.Previews = parsed(v, parsePreviews) },
		"tls_cert":            func(v value) { w.TLSCert = v.path() },
		"tls_key":             func(v value) { w.TLSKey = v.path() },
		"proxies":             func(v value) { w.Proxies = parsedList(v, parseFrontProxy) },
		"link_lifetime":       func(v value) { w.linkLifetime = v.duration(time.Second) },
		"session_lifetime":    func(v value) { w.sessionLifetime = v.duration(time.Second) },
		"requests_per_second": func(v value) { w.requestRate = v.count(1, 100_000) },
		"connections":         func(v value) { w.connections = v.count(1, 1<<20) },
	})
	if err := w.check(); err != nil && len(table.problems) == 0 {
		table.fail("%v", err)
	}
}

// setListen applies `serve --web`.
func (w *Web) setListen(address string) (err error) {
	if address == "" {
		return nil
	}
	if w.Listen, err = parseListen(address); err == nil {
		err = w.check()
	}
	if err != nil {
		return fmt.Errorf("--web: %w", err)
	}
	return nil
}

// check keeps tokens and keys from crossing a network in the clear.
func (w *Web) check() error {
	host, _, _ := net.SplitHostPort(w.Listen)
	tls, proxied := w.TLSCert != "", len(w.Proxies) > 0
	switch {
	case tls != (w.TLSKey != ""):
		return errors.New("tls_cert and tls_key go together; give both")
	case w.Listen == "":
		return nil
	case !w.OnLoopback() && !tls && !proxied:
		return fmt.Errorf("%s is beyond loopback, which needs TLS; under [web], set tls_cert and tls_key, "+
			"or declare the proxy that ends TLS with `proxies` and `url`", w.Listen)
	case w.URL == "" && (proxied || host == "" || net.ParseIP(host).IsUnspecified()):
		return errors.New(`berth cannot tell what address browsers use; under [web], set url = "https://berth.example.com"`)
	case w.URL != "" && !tls && !proxied:
		return errors.New("url is https, so something must end TLS; set tls_cert and tls_key, or `proxies`")
	}
	return nil
}

// parseOrigin returns an origin as a browser spells it.
func parseOrigin(text string) (string, error) {
	u, err := url.Parse(strings.ToLower(strings.TrimSpace(text)))
	if err != nil || u.Scheme != "https" || u.Hostname() == "" || strings.TrimSuffix(u.String(), "/") != "https://"+u.Host {
		return "", fmt.Errorf(`%.70q is not an https address without a path, such as "https://berth.example.com"`, text)
	}
	return "https://" + strings.TrimSuffix(u.Host, ":443"), nil
}

func parsePreviews(text string) (string, error) {
	if strings.EqualFold(text, "*.localhost") {
		return "localhost", nil
	}
	rule, err := netrule.Parse(text)
	if err != nil || !rule.Wildcard {
		return "", fmt.Errorf(`%.70q is not a wildcard name such as "*.preview.example.com"`, text)
	}
	if rule.Port != netrule.AnyPort {
		return fmt.Sprint(rule.Name, ":", rule.Port), nil
	}
	return rule.Name, nil
}

func parseFrontProxy(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(strings.TrimSpace(text)); err == nil {
		return netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen()), nil
	}
	prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
	if err != nil {
		return prefix, fmt.Errorf(`%.70q is not an address such as "127.0.0.1", or a range such as "192.0.2.0/28"`, text)
	}
	return prefix, nil
}
