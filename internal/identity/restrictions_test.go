package identity

import (
	"net/netip"
	"strings"
	"testing"
	"time"
)

func TestAddressPatterns(t *testing.T) {
	for _, c := range []struct {
		patterns, address string
		want              bool
	}{
		{"192.0.2.1", "::ffff:192.0.2.1", true},
		{"192.0.2.1", "192.0.2.10", false},
		{"192.0.2.?", "192.0.2.10", false},
		{"192.0.2.*, 2001:DB8::/32", "2001:db8::1", true},
		{"2001:db8::*", "2001:db8::f", true},
		{"!192.0.2.1,*", "192.0.2.1", false},
		{"!192.0.2.1", "192.0.2.2", false},
		{"*,!*.example.com", "192.0.2.1", false},
	} {
		if got, _ := matchesAddress(c.patterns, netip.MustParseAddr(c.address)); got != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func TestOptionsThatCannotBeEnforcedAreNamed(t *testing.T) {
	for _, option := range []string{
		`from="*.example.com"`, `from="192.0.2.1/24"`, `from=""`, `expiry-time="2030"`, `expiry-time="20301301"`, `command=ls`, `command`,
		`permitopen="localhost"`, `permitlisten="http"`, `principals="a"`, `no-restrict`, `no-pty="yes"`, `verify-required`,
	} {
		name, _, _ := strings.Cut(option, "=")
		if _, err := parseOptions([]string{"no-pty", option}); err == nil || !strings.Contains(err.Error(), `"`+name+`"`) {
			t.Errorf("%s: %v", option, err)
		}
	}
}

func TestOptionsSurviveBeingStored(t *testing.T) {
	key, _, err := GenerateKey("laptop")
	if err != nil {
		t.Fatal(err)
	}
	key.Options = []string{`command="echo \"a, b\""`, "RESTRICT", `expiry-time="203001020304Z"`, `expiry-time="20400101Z"`}
	text, _ := key.MarshalText()
	var stored Key
	if err := stored.UnmarshalText(text); err != nil {
		t.Fatal(err)
	}
	got, err := parseOptions(stored.Options)
	if err != nil || *got.Command != `echo "a, b"` || !got.NoPTY || !got.expiry.Equal(time.Date(2030, 1, 2, 3, 4, 0, 0, time.UTC)) {
		t.Errorf("%+v, %v", got, err)
	}
}
