package sshd

import (
	"errors"

	"golang.org/x/crypto/ssh"

	"github.com/berth-ssh/berth/sshd/internal/admission"
)

var errDenied = errors.New("permission denied")

// serverConfig pins the algorithms, since the library's defaults include SHA-1.
func (c *connection) serverConfig() *ssh.ServerConfig {
	return &ssh.ServerConfig{
		Config: ssh.Config{
			KeyExchanges: []string{
				ssh.KeyExchangeMLKEM768X25519, ssh.KeyExchangeCurve25519,
				ssh.KeyExchangeECDHP256, ssh.KeyExchangeECDHP384, ssh.KeyExchangeECDHP521,
				ssh.KeyExchangeDH16SHA512, ssh.KeyExchangeDH14SHA256,
			},
			Ciphers: c.config.Ciphers,
			MACs:    []string{ssh.HMACSHA256ETM, ssh.HMACSHA512ETM, ssh.HMACSHA256, ssh.HMACSHA512},
		},
		PublicKeyAuthAlgorithms: []string{
			ssh.KeyAlgoED25519, ssh.KeyAlgoSKED25519, ssh.KeyAlgoSKECDSA256,
			ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
		},
		MaxAuthTries: c.config.Limits.AuthTries,
		// gliderlabs turns NoClientAuth on when it has no handlers of its own. Without this, anyone logs in.
		NoClientAuthCallback:      func(ssh.ConnMetadata) (*ssh.Permissions, error) { return nil, errDenied },
		PublicKeyCallback:         c.offered,
		VerifiedPublicKeyCallback: c.verified,
		AuthLogCallback: func(meta ssh.ConnMetadata, _ string, _ error) {
			c.handshake.Reach(admission.Authenticating)
			c.mu.Lock()
			defer c.mu.Unlock()
			c.tried, c.attempt.Name = true, meta.User()
		},
	}
}

// offered answers whether a key would do. The client has proved nothing yet, so
// nothing here may grant anything (CVE-2024-45337).
func (c *connection) offered(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
	fingerprint := ssh.FingerprintSHA256(key)
	c.mu.Lock()
	c.attempt.Key = fingerprint // for the record of a refusal
	c.mu.Unlock()
	if !c.server.core.KnowsKey(fingerprint) {
		return nil, errDenied
	}
	return &ssh.Permissions{}, nil
}

// verified lets the holder of a known key through even when the core refuses
// them. They are then told why in answer to their first session, which reaches
// every client; a banner would be lost on `ssh -q` and on most libraries. Until
// then they still count as a handshake, and its time limit holds.
func (c *connection) verified(meta ssh.ConnMetadata, key ssh.PublicKey, _ *ssh.Permissions, _ string) (*ssh.Permissions, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.finishing || c.login != nil || c.refusal != nil {
		return nil, errDenied
	}
	c.attempt.Key, c.attempt.Name = ssh.FingerprintSHA256(key), meta.User()
	if c.login, c.refusal = c.server.core.Connect(c.attempt); c.login != nil {
		c.signedIn()
	}
	return &ssh.Permissions{ExtraData: map[any]any{connectionKey{}: c}}, nil
}
