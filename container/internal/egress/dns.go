package egress

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/berth-ssh/berth/internal/netrule"
)

const (
	// maxQuery holds any header and question (RFC 1035, section 4.2.1). What follows them is not read.
	maxQuery = 512
	// answerTTL is short, so that programs that honour it notice a reload. It is in seconds.
	answerTTL     = 10
	lookupTimeout = 15 * time.Second
	// maxAddresses bounds what is kept, and tried, of one name.
	maxAddresses = 16
)

// query is a workspace's question. It is never passed on: the daemon asks its own.
type query struct {
	header   dnsmessage.Header
	question dnsmessage.Question
	// name is "" unless it is a host name.
	name string
}

func parseQuery(packet []byte) (q query, ok bool) {
	var parser dnsmessage.Parser
	var err error
	if q.header, err = parser.Start(packet); err != nil || q.header.Response {
		return q, false
	}
	if q.question, err = parser.Question(); err != nil {
		return q, false
	}
	// Only ASCII is folded (RFC 4343): Unicode would turn the Kelvin sign into a k.
	name := strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, strings.TrimSuffix(q.question.Name.String(), "."))
	if netrule.IsHostName(name) {
		q.name = name
	}
	return q, true
}

// reply has at most one record, so it never needs TCP.
func (q query) reply(code dnsmessage.RCode, address netip.Addr) ([]byte, error) {
	message := dnsmessage.Message{
		Header: dnsmessage.Header{
			ID: q.header.ID, Response: true, OpCode: q.header.OpCode, RecursionDesired: q.header.RecursionDesired, RecursionAvailable: true, RCode: code,
		},
		Questions: []dnsmessage.Question{q.question},
	}
	header := dnsmessage.ResourceHeader{Name: q.question.Name, Class: dnsmessage.ClassINET, TTL: answerTTL}
	switch {
	case address.Is4():
		message.Answers = []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AResource{A: address.As4()}}}
	case address.Is6():
		message.Answers = []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AAAAResource{AAAA: address.As16()}}}
	}
	return message.Pack()
}

// loopback answers for localhost and every name below it, which mean the workspace itself (RFC 6761, section 6.3).
func (q query) loopback() (address netip.Addr, ok bool) {
	switch q.question.Type {
	case dnsmessage.TypeA:
		address = loopbacks()[0]
	case dnsmessage.TypeAAAA:
		address = loopbacks()[1]
	}
	return address, strings.HasSuffix("."+q.name, ".localhost")
}

func (g *Gateway) takeQuery(socket *net.UDPConn) error {
	var packet [maxQuery]byte
	n, from, err := socket.ReadFromUDPAddrPort(packet[:])
	if err != nil {
		return err
	}
	q, ok := parseQuery(packet[:n])
	if !ok {
		return nil
	}
	answer := func(code dnsmessage.RCode, address netip.Addr) {
		if reply, err := q.reply(code, address); err == nil {
			_, _ = socket.WriteToUDPAddrPort(reply, from) // the asker tries again
		}
	}
	if address, ok := q.loopback(); ok {
		answer(dnsmessage.RCodeSuccess, address)
		return nil
	}
	p := g.policy.Load()
	switch code, lookUp := g.screen(p, q); {
	case !lookUp:
		answer(code, netip.Addr{})
	case g.lookups.Load() >= maxLookups || !reserve():
		answer(dnsmessage.RCodeServerFailure, netip.Addr{})
	default:
		g.lookups.Add(1)
		g.workers.Go(func() {
			defer unreserve()
			defer g.lookups.Add(-1)
			answer(g.lookUp(p, q.name))
		})
	}
	return nil
}

// screen answers what needs no lookup. A refusal is "no such name", which no resolver tries again.
func (g *Gateway) screen(p *Policy, q query) (code dnsmessage.RCode, lookUp bool) {
	// Programs ask for A and AAAA together, so only one of them is counted.
	forAlias := q.question.Type == dnsmessage.TypeA
	switch {
	case q.header.OpCode != 0 || q.question.Class != dnsmessage.ClassINET:
		return dnsmessage.RCodeNotImplemented, false
	case q.name != "" && p.allowsName(q.name, netrule.AnyPort):
		return dnsmessage.RCodeSuccess, forAlias
	case forAlias && q.name == "":
		g.denials.add(Refusal{Reason: BadName})
	case forAlias:
		g.denials.add(p.refusal(route{name: q.name}, nil))
	}
	return dnsmessage.RCodeNameError, false
}

func (g *Gateway) lookUp(p *Policy, name string) (dnsmessage.RCode, netip.Addr) {
	addresses, err := p.resolve(g.ctx, name)
	if failure := new(net.DNSError); errors.As(err, &failure) && failure.IsNotFound {
		return dnsmessage.RCodeNameError, netip.Addr{}
	}
	own, ownErr := hostAddresses()
	if err != nil || ownErr != nil {
		return dnsmessage.RCodeServerFailure, netip.Addr{}
	}
	if !slices.ContainsFunc(addresses, func(a netip.Addr) bool { return p.allows(route{name, a, netrule.AnyPort}, own) }) {
		g.denials.add(p.refusal(route{name, addresses[0], netrule.AnyPort}, own))
		return dnsmessage.RCodeNameError, netip.Addr{}
	}
	return dnsmessage.RCodeSuccess, g.aliases.assign(name, addresses)
}

// resolve returns at least one address, best first, at the end of any CNAMEs. If the proxy resolves names, that one is not valid.
func (p *Policy) resolve(ctx context.Context, name string) ([]netip.Addr, error) {
	switch {
	case name == netrule.HostName:
		return loopbacks(), nil
	case p.ProxyResolves:
		return []netip.Addr{{}}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	addresses, err := lookUpDotless(ctx, name)
	if err != nil {
		// The last dot keeps the host's search domains out: with them, another name than the listed one would be looked up.
		addresses, err = p.resolver().LookupNetIP(ctx, "ip", name+".")
	}
	if err == nil && len(addresses) == 0 {
		err = &net.DNSError{IsNotFound: true}
	}
	addresses = alternate(addresses)
	return slices.Clone(addresses[:min(len(addresses), maxAddresses)]), err
}

// lookUpDotless looks only in the host's /etc/hosts, where Go finds a name of one label only without a last dot.
func lookUpDotless(ctx context.Context, name string) ([]netip.Addr, error) {
	if strings.Contains(name, ".") {
		return nil, errors.ErrUnsupported
	}
	noServer := func(context.Context, string, string) (net.Conn, error) { return nil, errors.ErrUnsupported }
	return (&net.Resolver{PreferGo: true, Dial: noServer}).LookupNetIP(ctx, "ip", name)
}

// resolver is Go's own, since the C library's does not work in a static binary.
func (p *Policy) resolver() *net.Resolver {
	r := &net.Resolver{PreferGo: true}
	if p.Resolver.IsValid() {
		r.Dial = func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, p.Resolver.String())
		}
	}
	return r
}
