package identity

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Restrictions are what a key's options, or a certificate, take away from a user. The zero value takes nothing.
type Restrictions struct {
	// Command, if not nil, runs in place of whatever is asked for.
	Command                      *string
	NoPTY, NoForwarding, NoAgent bool
	// NoTouch accepts a security key's signature without a touch.
	NoTouch bool
	// Open and Listen, if not empty, are the only host:port pairs to forward to and to listen on. * stands for any.
	Open, Listen []string
}

// MayOpen reports whether permitopen allows a forward to this address.
func (r Restrictions) MayOpen(network, address string) bool { return permits(r.Open, network, address) }

// MayListen reports whether permitlisten allows listening on this address.
func (r Restrictions) MayListen(network, address string) bool {
	return permits(r.Listen, network, address)
}

func permits(list []string, network, address string) bool {
	host, port, err := net.SplitHostPort(address)
	return len(list) == 0 || network == "tcp" && err == nil && slices.ContainsFunc(list, func(permitted string) bool {
		permittedHost, permittedPort, _ := net.SplitHostPort(permitted)
		return (permittedHost == "*" || strings.EqualFold(permittedHost, host)) && (permittedPort == "*" || permittedPort == port)
	})
}

// terms are all that an authorized_keys line says about its key.
type terms struct {
	Restrictions
	// from has a list of address patterns for each from option. All of them must match.
	from   []string
	expiry time.Time
}

// parseOptions reads the options of sshd(8). The error names one that berth cannot enforce.
func parseOptions(options []string) (t terms, err error) {
	for _, option := range options {
		name, quoted, hasValue := strings.Cut(option, "=")
		name = strings.ToLower(name)
		switch {
		case !hasValue:
			err = t.setFlag(name)
		case len(quoted) < 2 || quoted[0] != '"' || quoted[len(quoted)-1] != '"':
			err = errors.New("its value needs double quotes")
		default:
			err = t.setValue(name, strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`))
		}
		if err != nil {
			return terms{}, fmt.Errorf("berth cannot enforce the key option %.40q: %w", name, err)
		}
	}
	return t, nil
}

var errUnsupported = errors.New("it is not supported")

func (t *terms) setFlag(name string) error {
	feature, off := strings.CutPrefix(name, "no-")
	switch feature {
	case "pty":
		t.NoPTY = off
	case "port-forwarding":
		t.NoForwarding = off
	case "agent-forwarding":
		t.NoAgent = off
	case "touch-required":
		t.NoTouch = off
	case "x11-forwarding", "user-rc": // berth has neither
	default:
		if name != "restrict" {
			return errUnsupported
		}
		t.NoPTY, t.NoForwarding, t.NoAgent = true, true, true
	}
	return nil
}

func (t *terms) setValue(name, value string) error {
	switch name {
	case "command":
		if t.Command != nil {
			return errors.New("it is given twice")
		}
		t.Command = &value
	case "from":
		t.from = append(t.from, value)
		_, err := matchesAddress(value, netip.IPv6Unspecified())
		return err
	case "expiry-time":
		expiry, err := parseExpiry(value)
		if t.expiry.IsZero() || expiry.Before(t.expiry) {
			t.expiry = expiry
		}
		return err
	case "permitopen":
		return addEndpoint(&t.Open, value)
	case "permitlisten":
		if !strings.Contains(value, ":") {
			value = "*:" + value
		}
		return addEndpoint(&t.Listen, value)
	default:
		return errUnsupported
	}
	return nil
}

func addEndpoint(list *[]string, value string) error {
	host, port, err := net.SplitHostPort(value)
	if number, numberErr := strconv.ParseUint(port, 10, 16); numberErr == nil {
		port = fmt.Sprint(number)
	} else if port != "*" {
		err = numberErr
	}
	if err != nil {
		return errors.New(`its value must look like "localhost:8080"`)
	}
	*list = append(*list, net.JoinHostPort(host, port))
	return nil
}

// parseExpiry reads YYYYMMDD[HHMM[SS]], in the host's time zone unless Z or UTC follows.
func parseExpiry(value string) (time.Time, error) {
	const layout = "20060102150405"
	digits, zone := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(value), "Z"), "UTC"), time.Local
	if len(digits) < len(value) {
		zone = time.UTC
	}
	if slices.Contains([]int{8, 12, 14}, len(digits)) {
		if expiry, err := time.ParseInLocation(layout[:len(digits)], digits, zone); err == nil {
			return expiry, nil
		}
	}
	return time.Time{}, errors.New(`its value must look like "20301231" or "203012312359Z"`)
}

// matchesAddress applies a comma-separated list of addresses, networks and
// wildcards, in which ! excludes. berth looks up no names, so a host name is an error.
func matchesAddress(patterns string, address netip.Addr) (matched bool, err error) {
	address = address.Unmap().WithZone("")
	excluded := false
	for pattern := range strings.SplitSeq(patterns, ",") {
		pattern, negated := strings.CutPrefix(strings.ToLower(strings.TrimSpace(pattern)), "!")
		var hit bool
		if network, err := netip.ParsePrefix(pattern); err == nil && network == network.Masked() {
			hit = network.Contains(address)
		} else if single, err := netip.ParseAddr(pattern); err == nil {
			hit = single.Unmap() == address
		} else if isAddressWildcard(pattern) {
			hit, _ = path.Match(pattern, address.String())
		} else {
			return false, fmt.Errorf("%.70q is not an address, a network or a wildcard over addresses", pattern)
		}
		matched, excluded = matched || hit && !negated, excluded || hit && negated
	}
	return matched && !excluded, nil
}

func isAddressWildcard(pattern string) bool {
	characters := "0123456789.*?"
	if strings.Contains(pattern, ":") {
		characters += ":abcdef"
	}
	return strings.ContainsAny(pattern, "*?") && strings.Trim(pattern, characters) == ""
}
