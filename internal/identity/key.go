package identity

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rsa"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

const minRSABits = 2048

// Key is a public key that may sign in. As text it is one authorized_keys line.
type Key struct {
	Public  ssh.PublicKey
	Comment string
}

// Fingerprint is the form that ssh-keygen -l prints.
func (k Key) Fingerprint() string { return ssh.FingerprintSHA256(k.Public) }

// MarshalText implements encoding.TextMarshaler.
func (k Key) MarshalText() ([]byte, error) {
	line := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(k.Public))) + " " + k.Comment
	return []byte(strings.TrimSpace(line)), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (k *Key) UnmarshalText(text []byte) (err error) {
	*k, err = ParseKey(string(text))
	return err
}

// ParseKeys reads text in authorized_keys format. A line that is not a usable
// key is an error: skipping it would lock someone out without a word.
func ParseKeys(text string) ([]Key, error) {
	if err := wrongFormat(text); err != nil {
		return nil, err
	}
	var keys []Key
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		key, err := ParseKey(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// ParseKey reads one authorized_keys line. No error repeats the line, which may be a secret given by mistake.
func ParseKey(line string) (Key, error) {
	if err := wrongFormat(line); err != nil {
		return Key{}, err
	}
	// Text copied from a web page or a chat may have no-break spaces.
	line = strings.TrimSpace(strings.ReplaceAll(line, "\u00a0", " "))
	public, comment, options, _, err := ssh.ParseAuthorizedKey([]byte(line))
	if err != nil || strings.Contains(line, "\n") {
		return Key{}, errors.New(`not a public key; expected one line such as "ssh-ed25519 AAAA... comment"`)
	}
	if len(options) > 0 {
		option, _, _ := strings.Cut(options[0], "=")
		return Key{}, fmt.Errorf("berth cannot enforce the key option %.40q; remove it", option)
	}
	if !slices.Contains(keyTypes(), public.Type()) {
		return Key{}, fmt.Errorf("a key of type %s is not accepted; make one with `ssh-keygen -t ed25519`", public.Type())
	}
	if plain, ok := public.(ssh.CryptoPublicKey); ok {
		if key, ok := plain.CryptoPublicKey().(*rsa.PublicKey); ok && key.N.BitLen() < minRSABits {
			return Key{}, fmt.Errorf("an RSA key of %d bits is too weak; make one with `ssh-keygen -t ed25519`", key.N.BitLen())
		}
	}
	return Key{Public: public, Comment: comment}, nil
}

func keyTypes() []string {
	return []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoSKED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoSKECDSA256, ssh.KeyAlgoRSA,
	}
}

func wrongFormat(text string) error {
	switch {
	case strings.Contains(text, "PRIVATE KEY-----"):
		return errors.New("this is a private key; give the public one, which `ssh-keygen -y -f FILE` prints")
	case strings.Contains(text, "PuTTY-User-Key-File-"):
		return errors.New("this is a PuTTY private key; give the public one, which `puttygen FILE -L` prints")
	case strings.Contains(text, "BEGIN SSH2 PUBLIC KEY"):
		return errors.New("this key is in PuTTY's (RFC 4716) format; convert it with `ssh-keygen -i -f FILE`")
	case strings.Contains(text, "BEGIN PUBLIC KEY"):
		return errors.New("this key is in PEM format; convert it with `ssh-keygen -i -m PKCS8 -f FILE`")
	}
	return nil
}

// GenerateKey makes an Ed25519 key and returns its private half as OpenSSH stores it.
func GenerateKey(comment string) (key Key, private []byte, err error) {
	public, secret, err := ed25519.GenerateKey(nil)
	if err != nil {
		return Key{}, nil, err
	}
	if key.Public, err = ssh.NewPublicKey(public); err != nil {
		return Key{}, nil, err
	}
	key.Comment = comment
	private, err = MarshalPrivateKey(secret, comment)
	return key, private, err
}

// MarshalPrivateKey gives a private key as OpenSSH stores it.
func MarshalPrivateKey(key crypto.PrivateKey, comment string) ([]byte, error) {
	block, err := ssh.MarshalPrivateKey(key, comment)
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(block), nil
}
