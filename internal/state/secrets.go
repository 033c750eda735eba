package state

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/textfile"
)

const hostKeysDir = "host_keys"

// HostKeys returns the server's keys, the preferred one first.
func (d *Dir) HostKeys() ([]ssh.Signer, error) {
	kinds := []struct {
		name     string
		generate func() (crypto.PrivateKey, error)
	}{
		{"ed25519", func() (crypto.PrivateKey, error) {
			_, key, err := ed25519.GenerateKey(nil)
			return key, err
		}},
		{"ecdsa", func() (crypto.PrivateKey, error) { return ecdsa.GenerateKey(elliptic.P256(), rand.Reader) }},
	}
	var signers []ssh.Signer
	for _, kind := range kinds {
		name := filepath.Join(hostKeysDir, kind.name)
		data, err := d.readOrMake(name, func() ([]byte, error) {
			key, err := kind.generate()
			if err != nil {
				return nil, err
			}
			return identity.MarshalPrivateKey(key, "berth host key")
		})
		if err != nil {
			return nil, err
		}
		signer, err := ssh.ParsePrivateKey(data)
		if err != nil {
			return nil, fmt.Errorf("the host key %s is damaged (%w); restore it, or remove it to have a new one made", d.join(name), err)
		}
		// The public half is there for an authority to sign.
		if _, err := d.WriteFile(name+".pub", ssh.MarshalAuthorizedKey(signer.PublicKey()), 0o644); err != nil {
			return nil, err
		}
		signers = append(signers, signer)
	}
	return signers, nil
}

// HostCertificates returns the certificates that `ssh-keygen -s CA -h` has left beside the host keys.
func (d *Dir) HostCertificates(keys []ssh.Signer) (signers []ssh.Signer, err error) {
	entries, err := os.ReadDir(d.join(hostKeysDir))
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), "-cert.pub") {
			continue
		}
		path := d.join(hostKeysDir, entry.Name())
		text, err := textfile.Read(path)
		if err != nil {
			return nil, err
		}
		public, _, _, _, _ := ssh.ParseAuthorizedKey([]byte(text))
		cert, ok := public.(*ssh.Certificate)
		if !ok || cert.CertType != ssh.HostCert {
			return nil, fmt.Errorf("%s is not a host certificate; make one with `ssh-keygen -s CA -h`", path)
		}
		before := len(signers)
		for _, key := range keys {
			if signer, err := ssh.NewCertSigner(cert, key); err == nil {
				signers = append(signers, signer)
			}
		}
		if len(signers) == before {
			return nil, fmt.Errorf("%s is for another key than this server's; sign one of the .pub files beside it", path)
		}
	}
	return signers, err
}

// CommandKey keys the audit trail's command hashes, so that a reader of the trail cannot test guesses.
func (d *Dir) CommandKey() ([]byte, error) { return d.key("command_hash.key") }

// CredentialKey is what the credentials' placeholders, and each workspace's certificate authority, are derived from.
func (d *Dir) CredentialKey() ([]byte, error) { return d.key("credential.key") }

func (d *Dir) key(name string) ([]byte, error) {
	const minLength = 16
	key, err := d.readOrMake(name, func() ([]byte, error) { return []byte(rand.Text()), nil })
	if err == nil && len(key) < minLength {
		err = fmt.Errorf("%s is damaged; restore it, or remove it to have a new one made", d.join(name))
	}
	return key, err
}
