package payload

import (
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/berth-ssh/berth/internal/backend"
)

func ptyRequest(modes string) []byte {
	return ssh.Marshal(struct {
		Name                      string
		Cols, Rows, Width, Height uint32
		Modes                     string
	}{"xterm", 1 << 20, 24, 3, 4, modes})
}

func TestPTY(t *testing.T) {
	name, terminal, err := PTY(ptyRequest("\x03\x00\x00\x00\x08\xa0 anything may follow an undefined opcode"))
	want := backend.Size{Rows: 24, Cols: 65535, Width: 3, Height: 4}
	if err != nil || name != "xterm" || terminal.Size != want || len(terminal.Modes) != 1 || terminal.Modes[3] != 8 {
		t.Errorf("%q, %+v, %v", name, terminal, err)
	}
	if _, _, err := PTY(ptyRequest("\x03\x00")); err == nil {
		t.Error("half a mode was accepted")
	}
	whole := ptyRequest("\x00")
	for n := range whole {
		if _, _, err := PTY(whole[:n]); err == nil {
			t.Errorf("the first %d bytes were accepted", n)
		}
	}
}

func TestEnvCannotSmuggleAnotherVariable(t *testing.T) {
	for _, pair := range []struct{ Name, Value string }{{"LC_A=1\x00PATH", "x"}, {"LC_A", "1\x00PATH=x"}, {"LC_A=", ""}} {
		if _, _, err := Env(ssh.Marshal(pair)); err == nil {
			t.Errorf("%q was accepted", pair)
		}
	}
}
