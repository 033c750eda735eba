// Package vault owns the credentials' values, and their placeholders. It says who has which, and records their use.
package vault

import (
	"context"
	"crypto/hkdf"
	"crypto/sha256"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/auditor"
	"github.com/berth-ssh/berth/internal/judge"
	"github.com/berth-ssh/berth/internal/registry"
	"github.com/berth-ssh/berth/internal/state"
)

// Options are what a Vault works with.
type Options struct {
	Dir      *state.Dir
	Access   *access.Access
	Auditor  *auditor.Auditor
	Judge    *judge.Judge
	Registry *registry.Registry
	Log      *slog.Logger
}

// Vault is safe for concurrent use.
type Vault struct {
	Options
	sources sources

	// keyMu guards key, which is read or made at its first use.
	keyMu sync.Mutex
	key   []byte

	mu       sync.Mutex
	accounts map[string]*Account
}

// New returns a vault that the caller closes.
func New(options Options) *Vault {
	v := &Vault{Options: options, accounts: map[string]*Account{}}
	v.sources.log, v.sources.all = options.Log, map[string]*source{}
	v.sources.ctx, v.sources.cancel = context.WithCancel(context.Background())
	return v
}

// Close ends the commands that run, and waits for them.
func (v *Vault) Close() { v.sources.close() }

// Of returns a workspace's account.
func (v *Vault) Of(workspace string) *Account {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.accounts[workspace] == nil {
		v.accounts[workspace] = newAccount(v, workspace)
	}
	return v.accounts[workspace]
}

// Forget is for a workspace that has been deleted.
func (v *Vault) Forget(workspace string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.accounts, workspace)
}

// Revoke cuts the requests under way that their credential no longer permits.
func (v *Vault) Revoke() {
	for _, a := range v.all() {
		a.revoke()
	}
}

func (v *Vault) all() []*Account {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Collect(maps.Values(v.accounts))
}

// Reconfigure has each command run again at its next use, and logs what is wrong with the current settings.
func (v *Vault) Reconfigure() {
	v.sources.forget()
	if err := v.Access.Config().CheckCredentialFiles(); err != nil {
		v.Log.Warn("a credential has no value", "error", err)
	}
	for _, warning := range v.Access.Config().CredentialWarnings() {
		v.Log.Warn(warning)
	}
}

// derive returns the secret bytes for a purpose. They are the same under every daemon of this state directory.
func (v *Vault) derive(purpose string, length int) (secret []byte, err error) {
	v.keyMu.Lock()
	defer v.keyMu.Unlock()
	if v.key == nil {
		key, err := v.Dir.CredentialKey()
		if err != nil {
			return nil, err
		}
		v.key = key
	}
	return hkdf.Key(sha256.New, v.key, nil, purpose, length)
}
