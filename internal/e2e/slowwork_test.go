package e2e

import (
	"os"
	"syscall"
	"testing"
)

// The making of a disk does not end until the test lets it, so whatever waits for it fails the test.
func TestRevocationAndShutdownWaitForNoMoveIntoADiskCap(t *testing.T) {
	t.Parallel()
	const capped = "[workspaces.slow]\ndisk = \"64MiB\"\n"
	s := prepare(t, capped)
	must(t, os.WriteFile(s.path("stand-in"), []byte("#!/bin/sh\n: >"+s.path("begun")+"\n"+
		"for i in $(seq 2000); do test -e "+s.path("begun")+" && sleep .05; done; exit 1\n"), 0o755))
	cmd := s.command("serve") // which alone sees the stand-in, in a mount namespace of its own
	cmd.Path = "/usr/bin/unshare"
	cmd.Args = append([]string{"unshare", "--mount", "sh", "-c", `mount --bind stand-in /usr/sbin/mkfs.ext4 && exec "$@"`, "sh"}, cmd.Args...)
	s.startWith(cmd)
	s.berth("user", "add", "sam", "--role", "member", "--key", "stranger.pub", "--workspaces", "shop").ok()
	sam, slow := s.hold("stranger", "shop"), launch(t, s.client("ada", "slow", "true"))
	eventually(t, "the making of the disk", func() bool {
		_, err := os.Stat(s.path("begun"))
		return err == nil
	})

	s.reload(team + capped)
	s.berth("user", "remove", "sam").ok()
	contains(t, sam.wait().stderr, "revoked")
	s.ssh("stranger", "shop", "true").fails(255, "Permission denied")
	s.stop(syscall.SIGTERM).ok()
	contains(t, slow.wait().stderr, "the server is stopping")

	must(t, os.Remove(s.path("begun")))
	s.start()
	s.ssh("ada", "slow", "true").ok()
	s.stop(syscall.SIGINT)
	s.balanced()
}
