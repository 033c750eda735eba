// Package metrics is the door for monitoring: Prometheus metrics and a health check.
// It needs no sign-in, so it names no user, workspace or command.
package metrics

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"

	"github.com/berth-ssh/berth/internal/workspace"
)

const (
	maxConnections = 16
	timeout        = 10 * time.Second
)

// Serve listens on address until stop is called.
func Serve(core *workspace.Core, address, version string, log *slog.Logger) (stop func(), err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address for metrics.listen", err)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collector(core, version))
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if err := core.Health(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		} else {
			fmt.Fprintln(w, "ok")
		}
	})
	server := &http.Server{Handler: routes, ReadTimeout: timeout, WriteTimeout: timeout, MaxHeaderBytes: 8 << 10}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := server.Serve(netutil.LimitListener(listener, maxConnections)); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the metrics listener failed", "error", err)
		}
	}()
	log.Info("serving metrics", "address", listener.Addr().String())
	return func() {
		server.Close()
		<-done
	}, nil
}

func collector(core *workspace.Core, version string) prometheus.Collector {
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc("berth_"+name, help, labels, nil)
	}
	build := describe("build_info", "Always 1.", "version")
	workspaces := describe("workspaces", "Workspaces that exist.", "state")
	sessions := describe("sessions", "Sessions that run.", "kind")
	connections := describe("connections", "Connections that have signed in.")
	requests := describe("open_requests", "Requests that wait for a person.")
	execs := describe("gate_execs_total", "Calls of execve that the gate has judged.")
	events := describe("events_total", "Records written to the audit trail.", "event", "reason")
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		gauge := func(desc *prometheus.Desc, value int, labels ...string) {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
		}
		stats := core.Stats()
		gauge(build, 1, version)
		gauge(workspaces, stats.Running, "running")
		gauge(workspaces, stats.Stopped, "stopped")
		gauge(connections, stats.Connections)
		gauge(requests, stats.Requests)
		for kind, n := range stats.Sessions {
			gauge(sessions, n, kind)
		}
		out <- prometheus.MustNewConstMetric(execs, prometheus.CounterValue, float64(stats.Execs))
		for key, n := range stats.Events {
			out <- prometheus.MustNewConstMetric(events, prometheus.CounterValue, float64(n), key[0], key[1])
		}
	})
}
