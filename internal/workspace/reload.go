package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/identity"
)

// Reload switches to a new configuration, which holds for each action from now on. If it fails, the old one stays.
// Call apply next. It brings what is running in line, and may be slow. Any number of them may run at once. by may be "".
func (c *Core) Reload(cfg *config.Config, by string) (apply func(), err error) {
	if err := c.backend.Check(cfg); err != nil {
		return nil, err
	}
	if err := c.access.Configure(cfg); err != nil {
		return nil, err
	}
	c.auditor.SetOptions(cfg.Audit)
	c.vault.Reconfigure()
	return func() {
		var parts sync.WaitGroup
		parts.Go(c.access.Enforce)
		parts.Go(c.registry.Reconfigure)
		parts.Go(c.lifecycle.Reconfigure)
		parts.Go(c.lifecycle.Refresh)
		c.timeline.Expire(c.workspaceNames())
		c.auditor.AuditDeferred(audit.Record{Event: "server.reload", By: by})
		parts.Wait()
	}, nil
}

// Reloaded is the result of `berth config reload`.
type Reloaded struct {
	Warnings []string `json:"warnings"`
}

// ReloadConfig is SIGHUP for an operator, who hears what is wrong.
func (c *Caller) ReloadConfig(ctx context.Context) (Reloaded, error) {
	if _, err := c.Require(identity.Operator, "reload the configuration"); err != nil {
		return Reloaded{}, err
	}
	warnings, err := c.core.reload(ctx, c.Name())
	if err != nil {
		return Reloaded{}, fmt.Errorf("%w\nthe old configuration stays", err)
	}
	settings := c.core.access.Settings()
	if err := settings.Config.CheckCredentialFiles(); err != nil {
		warnings = append(warnings, strings.Split(err.Error(), "\n")...)
	}
	for _, name := range c.core.workspaceNames() {
		if w := settings.Config.Workspace(name); w.LacksTemplate {
			warnings = append(warnings, fmt.Sprintf("%s cannot start without [templates.%s]", name, w.Template))
		}
	}
	return Reloaded{append([]string{}, slices.Concat(warnings, settings.Users.Warnings(), settings.Config.CredentialWarnings())...)}, nil
}
