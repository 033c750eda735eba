// Package doctor checks whether a host can run berth, and says how to mend it.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/docker/go-units"

	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/disk"
	"github.com/berth-ssh/berth/internal/state"
)

// The statuses of a check.
const (
	OK      = "ok"
	Warning = "warning"
	Failed  = "failed"
)

const (
	// The state disk is nearly full with less than a tenth free, unless that is still plenty.
	plenty = 20 << 30
	// largestShown workspaces are named then, after at most measureTimeout.
	largestShown   = 5
	measureTimeout = time.Minute
)

// Result is one line of the report.
type Result struct {
	Check  string `json:"check"`
	Status string `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Examine runs every check. A daemon may be running meanwhile.
func Examine(ctx context.Context, source config.Source) []Result {
	cfg, err := config.Load(source)
	if err != nil {
		bad := Result{"configuration", Failed, err.Error(), "mend the file"}
		if os.Getenv("KUBERNETES_SERVICE_HOST") != "" { // only the file could say whether containers are to run here
			return []Result{bad}
		}
		return append(containers(os.TempDir()), bad)
	}
	if cfg.Kubernetes != nil {
		return append(cluster(ctx, cfg), space(ctx, cfg.StateDir, cfg.StateDir))
	}
	// The state directory may not exist yet.
	near := cfg.StateDir
	for _, err := os.Stat(near); err != nil && near != "/"; _, err = os.Stat(near) {
		near = filepath.Dir(near)
	}
	results := append(containers(near), etc(cfg), space(ctx, near, cfg.StateDir))
	for _, address := range cfg.Listen {
		results = append(results, port(address, cfg.StateDir))
	}
	if cfg.Web.Listen != "" {
		results = append(results, port(cfg.Web.Listen, cfg.StateDir))
	}
	return results
}

// containers tries them on the file system of near if it can, since not every one takes an overlay.
func containers(near string) (results []Result) {
	dir, err := os.MkdirTemp(near, ".berth-doctor-")
	if err != nil {
		results = append(results, Result{"state directory", Failed, err.Error(), "free some space, run berth with sudo, or give it another --state-dir"})
		if dir, err = os.MkdirTemp("", "berth-doctor-"); err != nil {
			return results
		}
	}
	defer disk.RemoveTree(dir) //nolint:errcheck // a few empty directories
	for _, f := range container.Examine(dir) {
		r := Result{Check: f.Check, Status: OK, Detail: f.Detail}
		if f.Lack != nil {
			r.Status = Failed
			if f.Optional {
				r.Status = Warning
			}
			r.Detail, r.Fix, _ = strings.Cut(f.Lack.Error(), "; ")
		}
		results = append(results, r)
	}
	return results
}

func port(address, stateDir string) Result {
	listener, err := net.Listen("tcp", address)
	if err == nil {
		listener.Close()
		return Result{"port", OK, address + " is free", ""}
	}
	if errors.Is(err, syscall.EADDRINUSE) {
		if daemon, err := state.DialAdmin(stateDir); err == nil {
			daemon.Close()
			return Result{"port", OK, address + " is in use, and the daemon is running", ""}
		}
		return Result{"port", Failed, address + " is in use", "stop what listens there, or choose another address with `listen`"}
	}
	return Result{"port", Failed, err.Error(), "choose an address of this host with `listen`; a port below 1024 needs root"}
}

func space(ctx context.Context, near, stateDir string) Result {
	size, free, err := disk.Space(near)
	if err != nil {
		return Result{"space", Failed, err.Error(), "check `state_dir`"}
	}
	r := Result{"space", OK, fmt.Sprintf("%s of %s are free for %s", bytes(free), bytes(size), stateDir), ""}
	if free >= min(size/10, plenty) {
		return r
	}
	r.Status, r.Fix = Warning, "delete files or a workspace, run `berth image prune`, or cap workspaces with `disk`"
	if names := largest(ctx, state.WorkspacesDir(stateDir)); len(names) > 0 {
		r.Detail += ", and the largest workspaces are " + strings.Join(names, ", ")
	}
	return r
}

func largest(ctx context.Context, dir string) (names []string) {
	ctx, cancel := context.WithTimeout(ctx, measureTimeout)
	defer cancel()
	entries, _ := os.ReadDir(dir)
	sizes := map[string]int64{}
	for _, entry := range entries {
		sizes[entry.Name()] = disk.Measure(ctx, filepath.Join(dir, entry.Name()))
	}
	slices.SortStableFunc(entries, func(a, b os.DirEntry) int { return cmp.Compare(sizes[b.Name()], sizes[a.Name()]) })
	for _, entry := range entries[:min(len(entries), largestShown)] {
		names = append(names, fmt.Sprintf("%s (%s)", entry.Name(), bytes(sizes[entry.Name()])))
	}
	return names
}

func bytes(n int64) string { return units.BytesSize(float64(n)) }
