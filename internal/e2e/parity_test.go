package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// TestParity runs shell scripts around OpenSSH's client, and expects what they
// print against OpenSSH's server. The scripts sleep, so nothing runs beside them.
func TestParity(t *testing.T) {
	s := serve(t, "")
	s.ssh("mia", "shop", "true").ok()
	bin := t.TempDir()
	client := s.client("mia", "shop")
	options := client.Args[1 : len(client.Args)-3] // without the log level, which the cases choose, and the host
	must(t, os.WriteFile(filepath.Join(bin, "ssh"),
		fmt.Appendf(nil, "#!/bin/sh\nexec %s '%s' -o HostName=127.0.0.1 \"$@\"\n", client.Path, strings.Join(options, "' '")), 0o755))

	cases := strings.Split(readFile(t, "testdata/sessions.txt"), "\n## ")[1:]
	equal(t, "cases", len(cases), 24)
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
			shell.Env = []string{"PATH=" + bin + ":/usr/bin:/bin", "HOME=" + bin, "SHELL=/bin/bash", "TERM=xterm"}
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
