package payload

import (
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

// What is accepted must be fit for an environment, a command line or a dial.
func FuzzRequests(f *testing.F) {
	f.Add(ptyRequest("\x03\x00\x00\x00\x08\x00"))
	f.Add([]byte{0xff, 0xff, 0xff, 0xff})
	f.Add(ssh.Marshal(struct{ Name, Value string }{"LC_A", "1"}))
	f.Add(ssh.Marshal(struct {
		Host string
		Port uint32
	}{"localhost", 80}))
	f.Add([]byte(OpenSSH + "\r\n\x00\x00\x00\x24\x00\x14" + strings.Repeat("\x00", 24) + "\x00\x00\x00\x01a\x00\x00\x00\x01a"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if ciphers, more := Ciphers(data); len(ciphers) > 0 && (more || !strings.Contains(string(data), ciphers[0])) {
			t.Errorf("the ciphers %q", ciphers)
		}
		if term, _, err := PTY(data); err == nil && strings.Contains(term, "\x00") {
			t.Errorf("the terminal %q", term)
		}
		if name, value, err := Env(data); err == nil && (strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00")) {
			t.Errorf("the variable %q=%q", name, value)
		}
		if text, err := Text(data); err == nil && len(text) > len(data)-4 {
			t.Errorf("the text %q", text)
		}
		if _, err := WindowChange(data); err == nil && len(data) < 16 {
			t.Error("a short change of size")
		}
		for _, unix := range []bool{false, true} {
			if endpoint, err := Forward(data, unix); err == nil {
				if network, _ := endpoint.Address(); (network == "unix") != unix {
					t.Errorf("a forward to %s", network)
				}
			}
		}
	})
}
