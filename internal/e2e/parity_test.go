package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestSessionParity(t *testing.T)  { parity(t, "testdata/sessions.txt", 24) }
func TestTransferParity(t *testing.T) { parity(t, "testdata/transfers.txt", 11) }

// clientPrograms returns an environment in which ssh, scp and sftp, also under
// rsync or git, take the host "w" to mean mia's login to shop.
func clientPrograms(s *server) []string {
	s.t.Helper()
	bin := s.t.TempDir()
	host, port, _ := net.SplitHostPort(s.address)
	writeFile(s.t, bin+"/config", fmt.Sprintf(
		"Host w\nHostName %s\nPort %s\nUser shop\nIdentityFile %s\nIdentitiesOnly yes\nBatchMode yes\nUserKnownHostsFile %s/known_hosts\n",
		host, port, s.path("mia"), s.state))
	for _, name := range []string{"ssh", "scp", "sftp"} {
		program, err := exec.LookPath(name)
		must(s.t, err)
		must(s.t, os.WriteFile(filepath.Join(bin, name), fmt.Appendf(nil, "#!/bin/sh\nexec %s -F %s/config \"$@\"\n", program, bin), 0o755))
	}
	return []string{"PATH=" + bin + ":/usr/bin:/bin", "HOME=" + bin, "SHELL=/bin/bash", "TERM=xterm", "PORT=" + port, "KEY=" + s.path("mia")}
}

// quickExit spares the SFTP server the second that a race-detecting binary sleeps at its end.
const quickExit = "[defaults]\nenv = { GORACE = \"atexit_sleep_ms=0\" }\n"

// parity runs shell scripts around OpenSSH's clients, and expects what they
// print against OpenSSH's server. The scripts sleep, so nothing runs beside them.
func parity(t *testing.T, file string, count int) {
	s := serve(t, quickExit+"ssh_agent = true\n")
	s.ssh("mia", "shop", "true").ok()
	env := clientPrograms(s)
	cases := strings.Split(readFile(t, file), "\n## ")[1:]
	equal(t, "cases", len(cases), count)
	for _, text := range cases {
		name, body, _ := strings.Cut(text, "\n")
		var script, want strings.Builder
		for line := range strings.Lines(body) {
			if command, ok := strings.CutPrefix(line, "$ "); ok {
				script.WriteString(command)
			} else {
				want.WriteString(line)
			}
		}
		t.Run(name, func(t *testing.T) {
			shell := exec.Command("bash", "-c", "exec >output 2>&1\n"+script.String())
			shell.Dir = t.TempDir()
			shell.Env = env
			shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
			run(t, shell)
			equal(t, "output", tidy(readFile(t, filepath.Join(shell.Dir, "output"))), tidy(want.String()))
		})
	}
}

func tidy(text string) string {
	var lines []string
	for line := range strings.Lines(strings.NewReplacer("\r", "", "\x00", "").Replace(text)) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}
