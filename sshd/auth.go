package sshd

import (
	"errors"

	"golang.org/x/crypto/ssh"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/problem"
)

var errDenied = errors.New("permission denied")

// serverConfig pins the algorithms, since the library's defaults include SHA-1.
func (c *connection) serverConfig() *ssh.ServerConfig {
	config := &ssh.ServerConfig{
		Config: ssh.Config{
			KeyExchanges: []string{
				ssh.KeyExchangeMLKEM768X25519, ssh.KeyExchangeCurve25519,
				ssh.KeyExchangeECDHP256, ssh.KeyExchangeECDHP384, ssh.KeyExchangeECDHP521,
				ssh.KeyExchangeDH16SHA512, ssh.KeyExchangeDH14SHA256,
			},
			Ciphers: c.ciphers,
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
			c.handshake.Authenticating()
			c.mu.Lock()
			defer c.mu.Unlock()
			c.tried, c.attempt.Name = true, meta.User()
		},
	}
	for _, key := range c.server.core.HostKeys() { // certificates change at a reload
		config.AddHostKey(key)
	}
	return config
}

// offered answers whether a key would do. The client has proved nothing yet, so
// nothing here may grant anything (CVE-2024-45337).
func (c *connection) offered(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
	var attempt access.Attempt
	c.locked(func() {
		c.attempt.Key = key // for the record of a refusal
		attempt = c.attempt
	})
	switch known, noTouch := c.server.core.Recognizes(attempt); {
	case !known:
		return nil, errDenied
	case noTouch:
		return &ssh.Permissions{Extensions: map[string]string{"no-touch-required": ""}}, nil
	}
	return &ssh.Permissions{}, nil
}

// verified has two ways to refuse. A key that cannot be used, such as an expired
// one, fails with a banner, and the client goes on to its next. A user who may
// not come in is let through and told why in answer to their first channel, which
// reaches every client: a banner is lost on `ssh -q` and on most libraries. They
// still count as a handshake, and its time limit holds.
func (c *connection) verified(meta ssh.ConnMetadata, key ssh.PublicKey, _ *ssh.Permissions, _ string) (*ssh.Permissions, error) {
	attempt, ok := c.beginLogin(meta.User(), key)
	if !ok {
		return nil, errDenied
	}
	defer c.handlers.Done()
	login, err := c.server.core.Connect(attempt)

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err == nil:
		c.login = login
		c.signedIn()
	case errors.As(err, new(*problem.Error)):
		c.refusal = err
	default:
		return nil, &ssh.BannerError{Err: errDenied, Message: "berth: " + err.Error() + "\r\n"}
	}
	return &ssh.Permissions{ExtraData: map[any]any{connectionKey{}: c}}, nil
}

// beginLogin adds a handler, so that finish waits for the core's answer.
func (c *connection) beginLogin(name string, key ssh.PublicKey) (attempt access.Attempt, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.finishing || c.login != nil || c.refusal != nil {
		return attempt, false
	}
	c.attempt.Key, c.attempt.Name, c.recorded = key, name, true
	c.handlers.Add(1)
	return c.attempt, true
}
