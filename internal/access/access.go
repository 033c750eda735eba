// Package access owns the current settings, the users, tokens and sign-ins, and the open
// connections. It answers every question of rights. Readers take a snapshot, and never wait.
package access

import (
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/ssh"

	"github.com/berth-ssh/berth/internal/auditor"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/flush"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/state"
)

// Settings are the configuration, the users and the tokens at one moment. They do not change.
type Settings struct {
	Config *config.Config
	Users  *identity.Directory
	// HostKeys are the server's keys, and then its certificates.
	HostKeys []ssh.Signer
	// file is Config without what commands have added.
	file *config.Config
	// stored are the users who were added by command.
	stored []identity.User
	team   *team
	tokens []token
}

// Hooks are how the other parts follow a change of rights.
type Hooks struct {
	// Revoke ends what the settings no longer allow. connections has the IDs of those that are about to be ended, with the cause.
	Revoke func(connections map[string]*session.Cause)
	// Changed comes after Revoke when the users or the configuration have changed. It may be slow.
	Changed func()
}

// Access is safe for concurrent use.
type Access struct {
	dir     *state.Dir
	auditor *auditor.Auditor
	log     *slog.Logger
	hooks   Hooks
	// hostKeys are without their certificates, which a reload may change.
	hostKeys []ssh.Signer

	current              atomic.Pointer[Settings]
	usersFile, tokenFile *flush.Writer
	// teamFile alone uses teamOnDisk.
	teamFile   *flush.Writer
	teamOnDisk *team
	visits     visits
	links      links
	logins     logins

	// mu guards unstored, and the replacing of current.
	mu       sync.Mutex
	unstored unstored
}

// Open reads the users and tokens of a state directory. Call Enforce once the hooks can be called.
func Open(dir *state.Dir, cfg *config.Config, auditor *auditor.Auditor, hooks Hooks, log *slog.Logger) (*Access, error) {
	stored, err := dir.ReadUsers()
	if err != nil {
		return nil, err
	}
	a := &Access{dir: dir, auditor: auditor, log: log, hooks: hooks}
	a.hostKeys, err = dir.HostKeys()
	if err != nil {
		return nil, err
	}
	settings := &Settings{stored: stored, team: &team{Workspaces: map[string]deed{}}}
	if err := dir.ReadTeam(settings.team); err != nil {
		return nil, err
	}
	a.teamFile, a.teamOnDisk = flush.NewWriter(a.writeTeam), settings.team
	if err := dir.ReadTokens(&settings.tokens); err != nil {
		return nil, err
	}
	a.current.Store(settings)
	a.unstored.onDisk = stored
	a.usersFile = flush.NewWriter(a.writeUsers)
	a.tokenFile = flush.NewWriter(func() error { return dir.WriteTokens(a.Settings().tokens) })
	a.logins.all, a.logins.closing = map[*Login]bool{}, make(chan struct{})
	if err := a.Configure(cfg); err != nil {
		return nil, err
	}
	return a, nil
}

// Settings returns the current ones.
func (a *Access) Settings() *Settings { return a.current.Load() }

// Config is the current configuration.
func (a *Access) Config() *config.Config { return a.Settings().Config }

// update replaces the settings with what edit makes of a copy. edit runs with a.mu held.
func (a *Access) update(edit func(*Settings) error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	next := *a.Settings()
	if err := edit(&next); err != nil {
		return err
	}
	a.current.Store(&next)
	return nil
}

// Configure switches to a new configuration, which holds for each action from now on. If it fails, the old one stays.
func (a *Access) Configure(cfg *config.Config) error {
	certificates, err := a.dir.HostCertificates(a.hostKeys)
	if err != nil {
		return err
	}
	return a.update(func(s *Settings) error {
		s.HostKeys = slices.Concat(a.hostKeys, certificates)
		return s.derive(cfg, s.stored)
	})
}
