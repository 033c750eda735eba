package egress

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/berth-ssh/berth/internal/netrule"
)

func policyOf(t testing.TB, profile, entries string) *Policy {
	t.Helper()
	p := &Policy{Profile: profile}
	for entry := range strings.FieldsSeq(entries) {
		rule, err := netrule.Parse(entry)
		if err != nil {
			t.Fatal(err)
		}
		p.Rules = append(p.Rules, rule)
	}
	return p
}

func hostsOwn() []netip.Addr {
	return []netip.Addr{netip.MustParseAddr("203.0.113.1"), netip.MustParseAddr("2001:db8::1"), netip.MustParseAddr("10.0.0.1")}
}

func TestWhatIsNotPublic(t *testing.T) {
	public, wide := policyOf(t, Public, ""), policyOf(t, Allowlist, "example.com 0.0.0.0/0 ::/0")
	for want, addresses := range map[bool]string{
		true: "192.0.2.1 203.0.113.2 172.32.0.1 100.128.0.1 2001:db8::2 ::ffff:192.0.2.1 64:ff9b::192.0.2.1",
		false: `0.0.0.0 0.1.2.3 127.0.0.1 127.9.9.9 10.1.2.3 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 169.254.169.254 169.254.1.1
			168.63.129.16 100.100.100.200 192.0.0.192 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 203.0.113.1 2001:db8::1
			:: ::1 fe80::1 fe80::1%eth0 fec0::1 fd00:ec2::254 fc00::1 ff02::1 100::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:203.0.113.1 ::ffff:0:10.0.0.1
			64:ff9b::169.254.169.254 64:ff9b::203.0.113.1 64:ff9b:1::a00:1 2002:7f00:1:: 2002:a9fe:a9fe::1 2001:0:c000:201::80ff:fffe`,
	} {
		for text := range strings.FieldsSeq(addresses) {
			for _, p := range []*Policy{public, wide} {
				for _, name := range []string{"", "example.com"} {
					if p.allows(route{name, netip.MustParseAddr(text), 80}, hostsOwn()) != want {
						t.Errorf("%s, as %q under %s: want %v", text, name, p.Profile, want)
					}
				}
			}
		}
	}
}

func TestWhatEntriesAllow(t *testing.T) {
	for _, c := range []struct {
		entries, name, address string
		port                   uint16
		want                   bool
	}{
		{"Example.COM.", "example.com", "192.0.2.1", 22, true},
		{"example.com", "a.example.com", "192.0.2.1", 22, false},
		{"example.com", "", "192.0.2.1", 22, false},
		{"example.com:443", "example.com", "192.0.2.1", 80, false},
		{"*.example.com:443", "a.b.example.com", "192.0.2.1", 443, true},
		{"*.example.com", "example.com", "192.0.2.1", 443, false},
		{"*.example.com", "badexample.com", "192.0.2.1", 443, false},
		{"192.0.2.1:5432", "", "192.0.2.1", 5432, true},
		{"192.0.2.1:5432", "", "192.0.2.1", 22, false},
		{"192.0.2.1", "example.com", "192.0.2.1", 22, false},
		{"[::ffff:192.0.2.1]:22", "", "192.0.2.1", 22, true},
		{"[2001:db8::/32]:22", "", "2001:db8::2", 22, true},
		{"db.example.com", "db.example.com", "10.0.0.5", 22, false},
		{"db.example.com 10.0.0.5:22", "db.example.com", "10.0.0.5", 22, true},
		{"10.0.0.0/8", "", "10.0.0.5", 22, true},
		{"10.0.0.0/8", "", "10.0.0.1", 22, false},
		{"10.0.0.1", "", "10.0.0.1", 22, true},
		{"169.254.0.0/16", "", "169.254.169.254", 80, false},
		{"169.254.169.254:80", "", "169.254.169.254", 80, true},
		{netrule.HostName + ":5000", netrule.HostName, "127.0.0.1", 5000, true},
		{netrule.HostName + ":5000", netrule.HostName, "127.0.0.1", 22, false},
		{netrule.HostName + ":5000 example.com", "example.com", "127.0.0.1", 5000, false},
		{"127.0.0.1:5000", netrule.HostName, "127.0.0.1", 5000, true},
		{"*.internal", netrule.HostName, "127.0.0.1", 5000, false},
	} {
		to := route{c.name, netip.MustParseAddr(c.address), c.port}
		p := policyOf(t, Allowlist, c.entries)
		if p.allows(to, hostsOwn()) != c.want || policyOf(t, None, c.entries).allows(to, hostsOwn()) {
			t.Errorf("%+v", c)
		}
		if entry := p.refusal(to, hostsOwn()).Entry; !c.want && !policyOf(t, Allowlist, c.entries+" "+entry).allows(to, hostsOwn()) {
			t.Errorf("%+v: the advice %q does not help", c, entry)
		}
	}
}

func TestBadEntries(t *testing.T) {
	for entry, words := range map[string]string{
		"": "not a host", "a b": "not a host", "a.*.com": "not a host", "*example.com": "not a host", "127.1": "not a host", "0x7f000001": "not a host",
		"example.com/path": "not a host", "fe80::1%eth0": "not a host", "*": `"public"`, "https://example.com": "URL",
		"example.com:0": "no port", "example.com:70000": "no port", "example.com:": "no port", "10.0.0.1/8": `"10.0.0.0/8"`,
		"127.0.0.1": "one port", "localhost:5000": netrule.HostName, netrule.HostName: "one port", "0.0.0.0:80": "not an address", "224.0.0.1": "not an address",
	} {
		if _, err := netrule.Parse(entry); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%q: got %v, want %q", entry, err, words)
		}
	}
}

func TestWhatAWorkspaceFillsIsBounded(t *testing.T) {
	g := New()
	defer g.Close()
	kept := g.aliases.assign("kept.example.com", nil)
	for i := range 2 * maxAliases {
		name := fmt.Sprintf("n%d.example.com", i)
		g.denials.add(Refusal{Host: name})
		if a, _ := g.aliases.find(g.aliases.assign(name, nil)); a.name != name || !isAlias(a.address) {
			t.Fatalf("%s has the alias %+v", name, a)
		}
		if a, _ := g.aliases.find(kept); a.name != "kept.example.com" {
			t.Fatal("an alias in use was given up")
		}
	}
	if len(g.Denied()) != maxDenials || len(g.aliases.byName) != maxAliases || len(g.aliases.byAddress) != maxAliases {
		t.Errorf("%d denials, %d aliases", len(g.Denied()), len(g.aliases.byName))
	}
}

func FuzzParseRule(f *testing.F) {
	for _, entry := range []string{"*.example.com:443", "192.0.2.0/24:22", "[::ffff:10.0.0.0/104]:1", "::/0", "64:ff9b::/96", netrule.HostName + ":1"} {
		f.Add(entry)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		rule, err := netrule.Parse(entry)
		if err != nil {
			return
		}
		if rule.Network.IsValid() == netrule.IsHostName(rule.Name) {
			t.Errorf("%+v is not just one of a name and a network", rule)
		}
		p := Policy{Profile: Public, Rules: []netrule.Rule{rule}}
		for _, text := range []string{"169.254.169.254", "203.0.113.1"} {
			if address := netip.MustParseAddr(text); p.allows(route{"example.com", address, 80}, hostsOwn()) && rule.Network != netip.PrefixFrom(address, 32) {
				t.Errorf("%q opens %s", entry, text)
			}
		}
	})
}
