package main

import (
	"io"
	"log/slog"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/metrics"
	"github.com/berth-ssh/berth/internal/workspace"
)

func newLog(cfg *config.Config, to io.Writer) *slog.Logger {
	if cfg.JSONLog {
		return slog.New(slog.NewJSONHandler(to, nil))
	}
	return slog.New(slog.NewTextHandler(to, nil))
}

func serveMetrics(core *workspace.Core, log *slog.Logger) (stop func(), err error) {
	if address := core.Config().MetricsListen; address != "" {
		return metrics.Serve(core, address, buildVersion(), log)
	}
	return func() {}, nil
}

// tellSystemd does nothing unless systemd started the daemon.
func tellSystemd(state string, log *slog.Logger) {
	if state == daemon.SdNotifyReloading {
		state += "\n" + daemon.SdNotifyMonotonicUsec()
	}
	if _, err := daemon.SdNotify(false, state); err != nil {
		log.Warn("cannot notify systemd", "error", err)
	}
}
