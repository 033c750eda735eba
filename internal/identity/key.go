package identity

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rsa"
	"encoding/pem"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

const minRSABits = 2048

// Key is a public key that may sign in. As text it is one authorized_keys line.
type Key struct {
	Public  ssh.PublicKey
	Comment string
	// Options are as they were written. One that cannot be enforced makes the key unusable; see Check.
	Options []string
}

// Check names an option that berth cannot enforce.
func (k Key) Check() error {
	_, err := parseOptions(k.Options)
	return err
}

// Fingerprint is the form that ssh-keygen -l prints.
func (k Key) Fingerprint() string { return ssh.FingerprintSHA256(k.Public) }

// MarshalText implements encoding.TextMarshaler.
func (k Key) MarshalText() ([]byte, error) {
	line := strings.Join(k.Options, ",") + " " + strings.TrimSpace(string(ssh.MarshalAuthorizedKey(k.Public))) + " " + k.Comment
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
	for number, line := range keyLines(text) {
		key, err := ParseKey(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// ParseUsableKeys is ParseKeys for what a command is given: at least one key, and no option that berth cannot enforce.
func ParseUsableKeys(text string) ([]Key, error) {
	keys, err := ParseKeys(text)
	if err == nil && len(keys) == 0 {
		err = errors.New("there is no key in it")
	}
	for i := 0; i < len(keys) && err == nil; i++ {
		err = keys[i].Check()
	}
	return keys, err
}

// keyLines yields the lines that are neither blank nor comments, with their numbers.
func keyLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i, line := range strings.Split(text, "\n") {
			line = strings.TrimSpace(line)
			if line != "" && line[0] != '#' && !yield(i+1, line) {
				return
			}
		}
	}
}

// ParseKey reads one authorized_keys line. No error repeats the line, which may be a secret given by mistake.
func ParseKey(line string) (Key, error) {
	if err := wrongFormat(line); err != nil {
		return Key{}, err
	}
	key, err := parseLine(line)
	if err != nil {
		return Key{}, err
	}
	if _, ok := key.Public.(*ssh.Certificate); ok {
		return Key{}, errors.New("this is a certificate; list its authority in user_ca_file, or give the plain key")
	}
	return key, checkStrength(key.Public)
}

func parseLine(line string) (key Key, err error) {
	line = strings.TrimSpace(line)
	// Text copied from a web page or a chat may have no-break spaces.
	for _, spelling := range []string{line, strings.ReplaceAll(line, "\u00a0", " ")} {
		key.Public, key.Comment, key.Options, _, err = ssh.ParseAuthorizedKey([]byte(spelling))
		if err == nil && !strings.ContainsAny(line, "\r\n") {
			return key, nil
		}
	}
	return Key{}, errors.New(`not a public key; expected one line such as "ssh-ed25519 AAAA... comment"`)
}

func checkStrength(public ssh.PublicKey) error {
	if !slices.Contains(keyTypes(), public.Type()) {
		return fmt.Errorf("a key of type %s is not accepted; make one with `ssh-keygen -t ed25519`", public.Type())
	}
	if plain, ok := public.(ssh.CryptoPublicKey); ok {
		if key, ok := plain.CryptoPublicKey().(*rsa.PublicKey); ok && key.N.BitLen() < minRSABits {
			return fmt.Errorf("an RSA key of %d bits is too weak; make one with `ssh-keygen -t ed25519`", key.N.BitLen())
		}
	}
	return nil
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

// MadeKeyComment is the comment of a key that berth makes for a user.
func MadeKeyComment(user string) string { return user + "@berth" }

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
