//go:build clients

package e2e

import (
	"strings"
	"testing"
)

func TestClientProgramsOfTheHost(t *testing.T) {
	s := serve(t, "")
	sshd := openSSH(t, s, 61000, "")
	for line := range strings.Lines(readFile(t, "testdata/programs.txt")) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		name, command, _ := strings.Cut(line, ": ")
		command = `export PATH=/usr/bin:/bin LANG=C.UTF-8; cd "$(mktemp -d -p ~)" || exit; ` + command
		t.Run(name, func(t *testing.T) {
			want := run(t, sshd.client(command))
			got := run(t, s.client("mia", "shop", command))
			equal(t, "the output", got.ok(), want.ok())
			equal(t, "the error output", got.stderr, want.stderr)
		})
	}
}

func TestClientPostgreSQLWithItsDefaultSocket(t *testing.T) {
	const script = `PATH=$PATH:$(echo /usr/lib/postgresql/*/bin); initdb -N data >/dev/null && pg_ctl -s -D data -l log -w start &&
		psql -At postgres -c 'show unix_socket_directories' && pg_ctl -s -D data stop`
	equal(t, "the socket's place", serve(t, "").ssh("mia", "shop", script).ok(), "/var/run/postgresql")
}
