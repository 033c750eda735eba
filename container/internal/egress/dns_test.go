package egress

import (
	"net/netip"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

func question(t testing.TB, name string, kind dnsmessage.Type) []byte {
	t.Helper()
	packet, err := (&dnsmessage.Message{
		Header: dnsmessage.Header{ID: 7}, Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName(name), Type: kind, Class: dnsmessage.ClassINET}},
	}).Pack()
	if err != nil {
		t.Fatal(err)
	}
	return packet
}

func TestOnlyAListedNameIsLookedUp(t *testing.T) {
	g, p := New(), policyOf(t, Allowlist, "*.example.com k.example.org")
	defer g.Close()
	for _, c := range []struct {
		name   string
		kind   dnsmessage.Type
		code   dnsmessage.RCode
		lookUp bool
	}{
		{"WWW.Example.com.", dnsmessage.TypeA, dnsmessage.RCodeSuccess, true},
		{"www.example.com.", dnsmessage.TypeAAAA, dnsmessage.RCodeSuccess, false},
		{"www.example.com.", dnsmessage.TypeTXT, dnsmessage.RCodeSuccess, false},
		{"example.org.", dnsmessage.TypeA, dnsmessage.RCodeNameError, false},
		{"example.org.", dnsmessage.TypeTXT, dnsmessage.RCodeNameError, false},
		{"\u212a.example.org.", dnsmessage.TypeA, dnsmessage.RCodeNameError, false},
		{"\x1b[2J\".example.com.", dnsmessage.TypeA, dnsmessage.RCodeNameError, false},
	} {
		q, ok := parseQuery(question(t, c.name, c.kind))
		if code, lookUp := g.screen(p, q); !ok || code != c.code || lookUp != c.lookUp {
			t.Errorf("%+v: got %v, %v", c, code, lookUp)
		}
	}
	if d := g.Denied(); len(d) != 2 || d[0].Refusal != (Refusal{Reason: BadName}) || d[1].Entry != "example.org" || d[1].Count != 1 {
		t.Errorf("denied: %+v", d)
	}
}

func FuzzQuery(f *testing.F) {
	f.Add(question(f, "www.example.com.", dnsmessage.TypeA))
	f.Add(question(f, strings.Repeat("a.", 126), dnsmessage.TypeAAAA))
	f.Fuzz(func(t *testing.T, packet []byte) {
		q, ok := parseQuery(packet)
		if !ok {
			return
		}
		if strings.ContainsFunc(q.name, func(r rune) bool { return r < '-' || r > 'z' || r == '\\' }) {
			t.Errorf("the name %q is not plain text", q.name)
		}
		reply, err := q.reply(dnsmessage.RCodeSuccess, netip.AddrFrom4([4]byte{198, 18, 0, 1}))
		if err != nil {
			return
		}
		var message dnsmessage.Message
		if err := message.Unpack(reply); err != nil || len(reply) > maxQuery || message.ID != q.header.ID {
			t.Errorf("a reply of %d bytes: %v", len(reply), err)
		}
		if _, ok := parseQuery(reply); ok {
			t.Error("a reply would be answered")
		}
	})
}
