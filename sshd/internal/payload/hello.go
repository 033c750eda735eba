package payload

import (
	"bytes"
	"encoding/binary"
	"slices"

	"golang.org/x/crypto/ssh"
)

// OpenSSH starts the version line of OpenSSH's client.
const OpenSSH = "SSH-2.0-OpenSSH"

// Ciphers finds those that a client offers for both directions in its first bytes: its version line, and SSH_MSG_KEXINIT
// (RFC 4253, sections 4.2, 6 and 7.1). It asks for more only of OpenSSH, since another client may wait for the server's offer.
func Ciphers(hello []byte) (ciphers []string, more bool) {
	if !bytes.HasPrefix(hello, []byte(OpenSSH)) {
		return nil, bytes.HasPrefix([]byte(OpenSSH), hello)
	}
	const header = 5 // the packet's length, and that of its padding
	_, packet, _ := bytes.Cut(hello, []byte("\n"))
	if len(packet) < header || uint64(binary.BigEndian.Uint32(packet))+4 > uint64(len(packet)) {
		return nil, true
	}
	var offer struct {
		Cookie                     [16]byte `sshtype:"20"`
		Exchanges, Keys, Out, Back []string
		Rest                       []byte `ssh:"rest"`
	}
	if ssh.Unmarshal(packet[header:], &offer) != nil {
		return nil, false
	}
	return slices.DeleteFunc(offer.Out, func(name string) bool { return !slices.Contains(offer.Back, name) }), false
}
