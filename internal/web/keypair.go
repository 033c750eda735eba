package web

import (
	"crypto/tls"
	"log/slog"
	"sync"

	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/workspace"
)

// keyPair is the TLS certificate. It is read again after each reload, so that a renewal needs no restart.
type keyPair struct {
	core *workspace.Core
	log  *slog.Logger

	mu          sync.Mutex
	from        *config.Config
	certificate *tls.Certificate
}

func (k *keyPair) load(cfg *config.Config) error {
	k.from = cfg
	certificate, err := tls.LoadX509KeyPair(cfg.Web.TLSCert, cfg.Web.TLSKey)
	if err == nil {
		k.certificate = &certificate
	}
	return err
}

func (k *keyPair) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if cfg := k.core.Config(); cfg != k.from {
		if err := k.load(cfg); err != nil {
			k.log.Error("cannot read web.tls_cert and web.tls_key; the old certificate stays", "error", err)
		}
	}
	return k.certificate, nil
}
