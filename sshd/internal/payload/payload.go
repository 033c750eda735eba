// Package payload parses and builds the channel requests of RFC 4254, section 6.
package payload

import (
	"encoding/binary"
	"errors"
	"math"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/berth-ssh/berth/internal/backend"
)

const maxTermName = 256

// PTY parses "pty-req".
func PTY(payload []byte) (name string, terminal backend.Terminal, err error) {
	var request struct {
		Name                      string
		Cols, Rows, Width, Height uint32
		Modes                     []byte
	}
	if err := ssh.Unmarshal(payload, &request); err != nil {
		return "", terminal, err
	}
	if len(request.Name) > maxTermName || strings.Contains(request.Name, "\x00") {
		return "", terminal, errors.New("not a terminal's name")
	}
	terminal.Size = size(request.Cols, request.Rows, request.Width, request.Height)
	terminal.Modes, err = modes(request.Modes)
	return request.Name, terminal, err
}

// modes parses section 8: an opcode and a uint32, up to an opcode of 0, or of 160 and above, whose length is not defined.
func modes(encoded []byte) (map[uint8]uint32, error) {
	const end, undefined, entry = 0, 160, 5
	modes := map[uint8]uint32{}
	for ; len(encoded) > 0 && encoded[0] != end && encoded[0] < undefined; encoded = encoded[entry:] {
		if len(encoded) < entry {
			return nil, errors.New("a terminal mode is cut short")
		}
		modes[encoded[0]] = binary.BigEndian.Uint32(encoded[1:])
	}
	return modes, nil
}

// WindowChange parses "window-change".
func WindowChange(payload []byte) (backend.Size, error) {
	var request struct{ Cols, Rows, Width, Height uint32 }
	err := ssh.Unmarshal(payload, &request)
	return size(request.Cols, request.Rows, request.Width, request.Height), err
}

func size(cols, rows, width, height uint32) backend.Size {
	fit := func(n uint32) uint16 { return uint16(min(n, math.MaxUint16)) }
	return backend.Size{Rows: fit(rows), Cols: fit(cols), Width: fit(width), Height: fit(height)}
}

// Env parses "env".
func Env(payload []byte) (name, value string, err error) {
	var request struct{ Name, Value string }
	if err := ssh.Unmarshal(payload, &request); err != nil {
		return "", "", err
	}
	if strings.ContainsAny(request.Name, "=\x00") || strings.Contains(request.Value, "\x00") {
		return "", "", errors.New("not a variable")
	}
	return request.Name, request.Value, nil
}

// Text parses a request of one string: "exec" or "signal".
func Text(payload []byte) (string, error) {
	var request struct{ Text string }
	err := ssh.Unmarshal(payload, &request)
	return request.Text, err
}

// ExitStatus builds "exit-status".
func ExitStatus(code int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(code)) }

// ExitSignal builds "exit-signal".
func ExitSignal(name string, coreDumped bool) []byte {
	return ssh.Marshal(struct {
		Name              string
		CoreDumped        bool
		Message, Language string
	}{Name: name, CoreDumped: coreDumped})
}
