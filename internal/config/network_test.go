package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func loadWithProfile(t *testing.T, text, profile string) (*Config, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "berth.toml")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(Source{File: file, Network: profile})
}

func TestTheNetworkFlagWinsOverDefaultsOnly(t *testing.T) {
	c, err := loadWithProfile(t, `public_address = "192.0.2.1"
[defaults]
network = "Allowlist"
allow_hosts = ["example.com"]
image = "registry.example.com/dev:1"
[workspaces.vault]
network = "none"
allow_hosts = []
image = "dir:tree"
`, "public")
	if err != nil {
		t.Fatal(err)
	}
	shop, vault := c.Workspace("shop").Network, c.Workspace("vault").Network
	if shop.Profile != "public" || len(shop.AllowHosts) != 1 || vault.Profile != "none" || len(vault.AllowHosts) != 0 || len(c.Egress.HostAddresses) != 1 {
		t.Errorf("%+v, %+v, %+v", shop, vault, c.Egress)
	}
	if want := []string{"registry.example.com/dev:1", "dir:" + filepath.Join(filepath.Dir(c.File), "tree")}; !slices.Equal(c.Images(), want) {
		t.Errorf("images: %v", c.Images())
	}
	if _, err := loadWithProfile(t, "", "open"); err == nil {
		t.Error("an unknown profile was taken")
	}
}

func TestBadNetworkAndImageSettings(t *testing.T) {
	for text, words := range map[string]string{
		"[defaults]\nallow_hosts = ['a.example.com', 'http://b']": ":2: defaults.allow_hosts: item 2",
		"[defaults]\nimage = './tree'":                            `put "dir:"`,
		"[egress]\nproxy = 'socks5://ada:hunter2@example.com'":    "not an HTTP proxy",
		"[egress]\nproxy_resolves = true":                         "there is no proxy",
		"[egress]\nresolver = 'dns.example.com'":                  "not an address",
		"[egress]\nconnections = 0":                               "from 1 to",
	} {
		if _, err := loadWithProfile(t, text, ""); err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", text, err, words)
		}
	}
}
