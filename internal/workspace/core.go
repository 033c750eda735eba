// Package workspace is berth's core. It puts the steps of every request in order
// (authorize, judge, ask, record, start) and owns each container's lifetime. Doors
// reach it only through a Caller, so none of them can skip a check.
package workspace

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/ssh"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/approval"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/state"
)

// Core is one daemon's state.
//
// Locks are taken in this order: changes, a workspace's transition, the inbox's, mu. No
// session is ended and no container touched while mu is held.
type Core struct {
	dir        *state.Dir
	log        *slog.Logger
	runtime    *container.Runtime
	trail      *audit.Log
	refusals   *refusals
	inbox      *approval.Inbox
	notifier   *approval.Notifier
	inside     Inside
	images     images
	tokens     tokens
	hostKeys   []ssh.Signer
	commandKey []byte
	// listener is the first address that the daemon listens on.
	listener string

	// changes serialises reloads and changes to users, each of which replaces current.
	changes sync.Mutex
	current atomic.Pointer[settings]
	// hostCertificates are replaced at each reload.
	hostCertificates atomic.Pointer[[]ssh.Signer]

	mu         sync.Mutex
	closing    bool
	workspaces map[string]*workspace
	logins     map[*Login]bool
	// awake counts, by workspace, the logins that keep it from being idle.
	awake map[string]int
	// sessions has each session until its last process is gone, and then recent has it for a while.
	// known has those, and the ones whose output a workspace keeps.
	sessions, known map[string]*entry
	recent          []*entry

	execs atomic.Uint64
	// lives has the *life of each *workspace.
	lives sync.Map

	// watchers counts the goroutines that wait on containers and sessions.
	watchers sync.WaitGroup
}

// settings are the configuration and the users at one moment.
type settings struct {
	config *config.Config
	stored []identity.User
	users  *identity.Directory
}

func newSettings(cfg *config.Config, stored []identity.User) (*settings, error) {
	users, err := identity.NewDirectory(cfg.Users, stored, cfg.Trust)
	return &settings{cfg, stored, users}, err
}

// Open takes over the state directory, and the containers that an earlier daemon left running.
func Open(dir *state.Dir, cfg *config.Config, listener string, inside Inside, log *slog.Logger) (*Core, error) {
	c := &Core{
		dir: dir, log: log, listener: listener, inside: inside,
		workspaces: map[string]*workspace{}, logins: map[*Login]bool{}, sessions: map[string]*entry{},
		known: map[string]*entry{}, awake: map[string]int{},
	}
	if err := c.load(cfg); err != nil {
		return nil, err
	}
	var err error
	if c.trail, err = audit.Open(state.AuditDir(dir.Path), cfg.Audit); err != nil {
		return nil, fmt.Errorf("open the audit trail: %w", err)
	}
	if !c.trail.Reserves() {
		log.Warn("this file system cannot reserve space: if a workspace fills it, nobody can log in", "state_dir", dir.Path)
	}
	c.refusals = newRefusals(c.trail)
	if err := c.trail.Append(audit.Record{Event: "server.start"}, audit.Urgent); err != nil {
		return nil, errors.Join(err, c.trail.Close())
	}
	if err := c.openInbox(); err != nil {
		return nil, errors.Join(err, c.trail.Close())
	}
	c.takeOver()
	cfg.Policies["guarded"].Check("") // loads the rules, so that the first login does not wait for that
	if err := c.ensureOwner(); err != nil {
		c.Close(false)
		return nil, errors.Join(err, c.Finish())
	}
	c.changed()
	return c, nil
}

func (c *Core) load(cfg *config.Config) (err error) {
	if c.runtime, err = container.NewRuntime(c.dir.Path); err != nil {
		return err
	}
	if c.hostKeys, err = c.dir.HostKeys(); err != nil {
		return err
	}
	if err := c.loadHostCertificates(); err != nil {
		return err
	}
	if c.commandKey, err = c.dir.CommandKey(); err != nil {
		return err
	}
	stored, err := state.ReadUsers(c.dir.Path)
	if err != nil {
		return err
	}
	current, err := newSettings(cfg, stored)
	if err != nil {
		return err
	}
	c.current.Store(current)
	if err := errors.Join(c.checkHost(cfg), c.openImages(), c.loadTokens()); err != nil {
		return err
	}

	kept, problems, err := c.dir.Workspaces()
	for _, record := range kept {
		c.workspaces[record.Name] = c.newWorkspace(record, true)
	}
	for _, problem := range problems {
		c.log.Error("cannot read a workspace", "error", problem)
	}
	return err
}

// owe records something that has happened, or must happen whatever the state of the disk.
func (c *Core) owe(r audit.Record) {
	if err := c.trail.Append(r, audit.Owed); err != nil {
		c.log.Error("a record must wait for the disk", "event", r.Event, "error", err)
	}
}

// HostKeys are the server's keys, and then its certificates.
func (c *Core) HostKeys() []ssh.Signer { return slices.Concat(c.hostKeys, *c.hostCertificates.Load()) }

func (c *Core) loadHostCertificates() error {
	certificates, err := c.dir.HostCertificates(c.hostKeys)
	if err == nil {
		c.hostCertificates.Store(&certificates)
	}
	return err
}

// Config is the current configuration.
func (c *Core) Config() *config.Config { return c.current.Load().config }

// Reload switches to a new configuration. If it fails, the old one stays.
func (c *Core) Reload(cfg *config.Config) error {
	c.changes.Lock()
	defer c.changes.Unlock()
	next, err := newSettings(cfg, c.current.Load().stored)
	if err == nil {
		err = c.checkHost(cfg)
	}
	if err == nil {
		err = c.loadHostCertificates()
	}
	if err != nil {
		return err
	}
	c.current.Store(next)
	c.trail.SetOptions(cfg.Audit)
	c.changed()
	c.owe(audit.Record{Event: "server.reload"})
	return nil
}

// changed brings what is running in line with new settings.
func (c *Core) changed() {
	c.voidTokens()
	c.revoke()
	c.voidApprovals("")
	for _, e := range c.tracked() {
		e.Review()
	}
	c.mu.Lock()
	for _, w := range c.workspaces {
		c.schedule(w)
	}
	workspaces := slices.Collect(maps.Values(c.workspaces))
	c.mu.Unlock()
	for _, w := range workspaces {
		if w.transition.Lock(); w.run != nil {
			_ = c.connectNetwork(w) // logged there
		}
		c.reviewDeletion(w)
		w.transition.Unlock()
	}
	if err := c.writeRecipes(); err != nil {
		c.log.Error("cannot write the files for ssh", "error", err)
	}
	for _, warning := range c.current.Load().users.Warnings() {
		c.log.Warn(warning)
	}
	for _, user := range c.current.Load().users.All() {
		if _, err := c.Config().Policies.Named(user.PolicyName()); err != nil {
			c.log.Warn("a user can run nothing", "user", user.Name, "error", err)
		}
	}
}

func (c *Core) isClosing() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.closing
}

// Close ends every connection. It stops the workspaces, or leaves them, with their terminals and tasks, for the next daemon.
func (c *Core) Close(stopWorkspaces bool) {
	c.mu.Lock()
	c.closing = true
	workspaces := slices.Collect(maps.Values(c.workspaces))
	logins := slices.Collect(maps.Keys(c.logins))
	c.mu.Unlock()
	c.images.Close()

	cause := &session.Cause{Reason: session.Disconnected, Message: "the server is stopping; connect again when it is back"}
	var stops sync.WaitGroup
	for _, w := range workspaces {
		stops.Go(func() {
			w.transition.Lock()
			defer w.transition.Unlock()
			c.reviewDeletion(w) // which stores the time counted
			if stopWorkspaces {
				_ = c.stop(w, &session.Cause{Reason: session.Closed, Message: cause.Message}) // logged there
			} else {
				c.leave(w, cause)
			}
		})
	}
	stops.Wait()
	for _, login := range logins {
		login.end(cause)
	}
	c.watchers.Wait()
}

// Finish records the daemon's end. Call it after Close, once no door can act any more.
func (c *Core) Finish() error {
	c.inbox.Close()
	c.notifier.Close()
	c.refusals.close()
	c.owe(audit.Record{Event: "server.stop"})
	return c.trail.Close()
}
