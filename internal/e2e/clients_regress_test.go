//go:build clients

package e2e

import (
	"strings"
	"testing"
)

// TestClientOpenSSHRegress runs those of OpenSSH's own tests that need no control over the server.
func TestClientOpenSSHRegress(t *testing.T) {
	t.Parallel()
	for _, name := range strings.Fields(`
		connect connect-uri exit-status exit-status-signal transfer stderr-data stderr-after-eof yes-head
		sftp sftp-batch sftp-badcmds sftp-cmds sftp-glob sftp-uri scp scp-uri scp3`) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLaptop(t)
			// The client runs as the workspace's user, and can read nothing of the test's directory.
			for file, source := range map[string]string{"key": l.path("mia"), "known_hosts": l.knownHosts} {
				run(t, withInput(l.client("mia", "shop", "umask 077; cat >"+file), readFile(t, source))).ok()
			}
			sessions := func() int { return len(having(l.trail(), "event", "session.open")) }
			before := sessions()

			cmd := l.isolated("regress/enter.sh", t.TempDir(), l.home("shop"), l.fetched("openssh/usr/lib/openssh/regress"), name)
			cmd.Env = append(cmd.Env, "USER=shop", "PORT="+l.port)
			contains(t, launch(t, cmd).waitLong().ok(), "ok ")
			equal(t, "the script reached the server", sessions() > before, true)
			l.nothingRefused()
		})
	}
}
