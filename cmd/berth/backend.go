package main

import (
	"log/slog"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/backend/kubernetes"
	"github.com/berth-ssh/berth/internal/backend/local"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/state"
)

// openBackend opens the one that the configuration names. Call tidy when the daemon ends.
func openBackend(dir *state.Dir, current func() *config.Config, log *slog.Logger) (_ backend.Backend, tidy func(), err error) {
	if settings := current().Kubernetes; settings != nil {
		cluster, err := kubernetes.InCluster(settings)
		if err != nil {
			return nil, nil, err
		}
		pods, err := kubernetes.Open(kubernetes.Options{Dir: dir, Cluster: cluster, Log: log, Config: current})
		return pods, func() {}, err
	}
	machine, err := local.Open(dir, log)
	if err != nil {
		return nil, nil, err
	}
	return machine, machine.Tidy, nil
}
