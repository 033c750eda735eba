package config

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

// When checkpoints are taken.
const (
	CheckpointsAuto   = "auto"
	CheckpointsManual = "manual"
	CheckpointsOff    = "off"
)

// Checkpoints is how a workspace's earlier files are kept.
type Checkpoints struct {
	Mode  string
	Keep  time.Duration
	Space int64
	// Exclude has patterns for paths, relative to /workspace.
	Exclude []string
}

func defaultCheckpoints() Checkpoints {
	return Checkpoints{Mode: CheckpointsAuto, Keep: 7 * 24 * time.Hour, Space: 10 << 30}
}

func checkpointFields(l *layer) fields {
	return fields{
		"checkpoints": setting(l, func(v value) string { return v.choice(CheckpointsAuto, CheckpointsManual, CheckpointsOff) },
			func(w *Workspace, mode string) { w.Checkpoints.Mode = mode }),
		"checkpoint_keep": setting(l, func(v value) time.Duration { return v.duration(time.Second) },
			func(w *Workspace, keep time.Duration) { w.Checkpoints.Keep = keep }),
		"checkpoint_space": setting(l, func(v value) int64 { return v.size(1 << 10) },
			func(w *Workspace, space int64) { w.Checkpoints.Space = space }),
		"checkpoint_exclude": setting(l, func(v value) []string { return parsedList(v, parseExclusion) },
			func(w *Workspace, patterns []string) { w.Checkpoints.Exclude = slices.Clip(patterns) }),
	}
}

func parseExclusion(text string) (string, error) {
	pattern := path.Clean(strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(text), "~/"), "/workspace/"))
	switch _, err := path.Match(pattern, ""); {
	case pattern == "." || pattern == "~" || pattern == "*" || pattern == "/workspace":
		return "", errors.New(`that would leave out everything; name a path such as "data/tmp", or set checkpoints = "off"`)
	case path.IsAbs(pattern) || pattern == ".." || strings.HasPrefix(pattern, "../"):
		return "", fmt.Errorf(`%.70q is not within /workspace; name a path such as "data/tmp"`, text)
	case strings.Contains(pattern, "**"):
		return "", fmt.Errorf(`%.70q has **, but * stays within one name; give a pattern for each depth, such as "*/build"`, text)
	case err != nil:
		return "", fmt.Errorf(`%.70q is not a pattern; put \\ before a [ that is meant as text`, text)
	}
	return pattern, nil
}
