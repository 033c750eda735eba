package e2e

import (
	"log"
	"log/slog"
	"testing"

	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/backend/contract"
	"github.com/berth-ssh/berth/internal/backend/kubernetes"
	"github.com/berth-ssh/berth/internal/backend/local"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/state"
)

// The local backend starts its containers from this very binary.
func TestMain(m *testing.M) {
	handled, err := container.Init()
	switch {
	case err != nil:
		log.Fatal(err)
	case !handled:
		m.Run()
	}
}

func TestTheBackendKeepsTheContract(t *testing.T) {
	t.Parallel()
	needBinary(t)
	contract.Run(t, func(t *testing.T) contract.Subject {
		s := prepare(t, "")
		cfg, err := config.Load(config.Source{File: s.path("berth.toml")})
		must(t, err)
		dir, err := state.Open(s.state)
		must(t, err)
		t.Cleanup(func() {
			s.leftNothing()
			dir.Close()
		})
		log := slog.New(slog.DiscardHandler)
		return contract.Subject{Config: cfg, Open: func() backend.Backend {
			if !s.onCluster {
				machine, err := local.Open(dir, log)
				must(t, err)
				t.Cleanup(machine.Tidy)
				return machine
			}
			api, err := kubernetes.InCluster(cfg.Kubernetes)
			must(t, err)
			pods, err := kubernetes.Open(kubernetes.Options{Dir: dir, Cluster: api, Log: log, Config: func() *config.Config { return cfg }})
			must(t, err)
			return pods
		}}
	})
}
