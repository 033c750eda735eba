//go:build kubernetes

package e2e

import (
	"strings"
	"testing"
)

func TestClusterNetworkProfiles(t *testing.T) {
	t.Parallel()
	sayAddress(newInternet(t).listen(80))
	s := prepare(t, "")
	reaches := func(profile, want string) {
		t.Helper()
		s.reload(team + useResolver + "[defaults]\n" + profile)
		const probe = "for to in www.example.com other.example.org db.example.com " + metadataSite + "; do curl -so /dev/null $to && echo $to; done; true"
		equal(t, profile, strings.Join(strings.Fields(s.ssh("mia", "shop", probe).ok()), " "), want)
	}
	s.start()
	reaches(`network = "none"`, "")
	reaches("network = \"allowlist\"\nallow_hosts = [\"www.example.com\"]", "www.example.com")
	contains(t, s.ssh("mia", "shop", "berth network denied").ok(), "other.example.org")
	reaches(`network = "public"`, "www.example.com other.example.org")
	reaches(`network = "none"`, "")
}
