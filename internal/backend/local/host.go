package local

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/hostetc"
	"github.com/berth-ssh/berth/internal/names"
)

// Check implements backend.Backend.
func (b *Backend) Check(cfg *config.Config) error {
	if cfg.Kubernetes != nil {
		return errors.New("`backend` cannot change while the server runs")
	}
	var problems []error
	for _, file := range cfg.CredentialFiles { // hiding it at a start would not outlast its replacement
		if i := slices.IndexFunc(hostetc.Programs, func(dir string) bool { return liesIn(file.Path, dir) }); i >= 0 {
			problems = append(problems, fmt.Errorf("%s: workspaces see %s, so keep the value elsewhere, such as in /etc/berth", file.Place, hostetc.Programs[i]))
		}
	}
	for _, table := range cfg.Tables() {
		for _, limit := range []struct {
			key   string
			asked bool
		}{{"memory", table.Memory > 0}, {"pids", table.Pids > 0}, {"cpus", table.CPUs > 0}, {"disk", table.Filesystem.Disk > 0}} {
			if !limit.asked {
				continue
			}
			if err := b.runtime.CanLimit(limit.key); err != nil {
				problems = append(problems, fmt.Errorf("%s: %s.%s cannot be enforced, so leave it out, or mend this: %w", cfg.File, table.Name, limit.key, err))
			}
		}
		for _, path := range table.Filesystem.HostEtc {
			resolved, _ := filepath.EvalSymlinks(path)
			if own := b.ownFileIn(cfg, cmp.Or(resolved, path)); own != "" {
				problems = append(problems, fmt.Errorf("%s: %s.host_etc: %s would show berth's own %s to a workspace; name other paths, or move that",
					cfg.File, table.Name, path, own))
			}
		}
		for _, m := range table.Filesystem.Mounts {
			for _, file := range cfg.CommandFiles {
				if !m.ReadOnly && liesIn(file.Path, m.Host) {
					problems = append(problems, fmt.Errorf("%s: a workspace could change %s through %s.mounts, and so run programs on the host; move that file",
						file.Place, file.Path, table.Name))
				}
			}
			if own := b.ownFileIn(cfg, m.Host); own != "" {
				problems = append(problems, fmt.Errorf("%s: %s.mounts: %s would show berth's own %s to a workspace; mount another directory, or move that",
					cfg.File, table.Name, m.Host, own))
			}
		}
	}
	return errors.Join(problems...)
}

// ownFileIn returns a file of berth's that a mount of dir would expose, or "".
func (b *Backend) ownFileIn(cfg *config.Config, dir string) string {
	if names.Within(dir, b.dir.Path) {
		return b.dir.Path
	}
	for _, path := range append([]string{b.dir.Path, cfg.StateDir, cfg.File}, cfg.KeyFiles...) {
		if liesIn(path, dir) {
			return path
		}
	}
	return ""
}

// liesIn reports whether path is within dir, or leads there.
func liesIn(path, dir string) bool {
	resolved, _ := filepath.EvalSymlinks(path)
	return names.Within(path, dir) || names.Within(resolved, dir)
}

// Unenforced implements backend.Backend.
func (b *Backend) Unenforced() (what string, why error) {
	if why := b.runtime.CanLimit("memory"); why != nil {
		return "the default memory and pids limits, and whole-tree kills, which a process can evade", why
	}
	return "", nil
}
