package config

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/cpu"
)

// defaultCiphers leaves out ChaCha20 where the CPU does AES. The client's order
// decides, OpenSSH's puts ChaCha20 first, and in Go it is the slowest.
func defaultCiphers() []string {
	ciphers := []string{ssh.CipherAES128GCM, ssh.CipherAES256GCM, ssh.CipherAES128CTR, ssh.CipherAES192CTR, ssh.CipherAES256CTR}
	if !cpu.X86.HasAES && !cpu.ARM64.HasAES {
		ciphers = append(ciphers, ssh.CipherChaCha20Poly1305)
	}
	return ciphers
}

func (v value) ciphers() []string {
	supported := ssh.SupportedAlgorithms().Ciphers
	return nonEmptyList(v, func(name string) (string, error) {
		if !slices.Contains(supported, name) {
			return "", fmt.Errorf("%.70q is not one of %s", name, strings.Join(supported, ", "))
		}
		return name, nil
	})
}
