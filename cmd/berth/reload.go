package main

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/workspace"
)

// reloader reads the configuration again, for SIGHUP and for `berth config reload`.
type reloader struct {
	// core is nil until it has been opened.
	core   atomic.Pointer[workspace.Core]
	source config.Source
	// first is the configuration that the listeners and the state directory came from.
	first *config.Config
	log   *slog.Logger
	// mu keeps an older reading of the file from winning over a newer one.
	mu sync.Mutex
}

// config returns the configuration that is in force.
func (r *reloader) config() *config.Config {
	if core := r.core.Load(); core != nil {
		return core.Config()
	}
	return r.first
}

func (r *reloader) reload(ctx context.Context, by string) (warnings []string, err error) {
	warnings, applied, err := r.begin(by)
	if err != nil {
		return nil, err
	}
	select {
	case <-applied:
	case <-ctx.Done():
	}
	return warnings, nil
}

// begin switches to the new configuration. applied is closed when what runs is in line with it.
func (r *reloader) begin(by string) (warnings []string, applied chan struct{}, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var apply func()
	cfg, err := config.Load(r.source)
	if err == nil {
		apply, err = r.core.Load().Reload(cfg, by)
	}
	if err != nil {
		r.log.Error("reload refused; the old configuration stays", "error", err)
		return nil, nil, err
	}
	first := r.first
	if !slices.Equal(cfg.Listen, first.Listen) || cfg.StateDir != first.StateDir || cfg.MetricsListen != first.MetricsListen || cfg.JSONLog != first.JSONLog {
		warnings = append(warnings, "a change of listen, state_dir, [metrics] or [log] takes effect at the next start")
	}
	if cfg.Web.Listen != first.Web.Listen || cfg.Web.URL != first.Web.URL || cfg.Web.Previews != first.Web.Previews {
		warnings = append(warnings, "a change of web.listen, web.url or web.previews takes effect at the next start")
	}
	for _, warning := range warnings {
		r.log.Warn(warning)
	}
	applied = make(chan struct{})
	go func() { // a guest that does not answer must hold up neither the next reload nor the daemon's end
		defer close(applied)
		apply()
		r.log.Info("reloaded the configuration")
	}()
	return warnings, applied, nil
}
