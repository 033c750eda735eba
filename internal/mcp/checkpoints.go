package mcp

import (
	"context"
	"strings"

	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/workspace"
)

func (s *server) addCheckpoint(ctx context.Context, in struct {
	Name string `json:"name,omitempty" jsonschema:"a name to know it by"`
}) (result, error) {
	added, err := s.caller.AddCheckpoint(ctx, in.Name, nil)
	if err != nil {
		return result{}, err
	}
	return result{ID: added.ID, Checkpoints: []checkpoint.Checkpoint{added}}, nil
}

func (s *server) listCheckpoints(ctx context.Context, _ struct{}) (result, error) {
	rows, err := s.caller.Checkpoints(ctx)
	return result{Checkpoints: rows[max(0, len(rows)-maxRows):], More: len(rows) > maxRows}, err
}

type files struct {
	workspace.Commands
	Path string `json:"path,omitempty" jsonschema:"only this file or directory"`
}

func (f files) paths() []string {
	if f.Path == "" {
		return nil
	}
	return []string{f.Path}
}

func (s *server) diff(ctx context.Context, in struct {
	From string `json:"from,omitempty" jsonschema:"a checkpoint's ID or name; the default is where the latest work began"`
	To   string `json:"to,omitempty" jsonschema:"the default is now"`
	files
	Stat     bool `json:"stat,omitempty" jsonschema:"return only the list of files"`
	MaxBytes int  `json:"max_bytes,omitempty" jsonschema:"up to 131072; the default is 16384"`
}) (result, error) {
	request := workspace.Diff{From: in.From, To: in.To, Commands: in.Commands, Paths: in.paths(), Subroot: s.workdir, Contents: !in.Stat}
	d, err := s.caller.Difference(ctx, request, maxRows, textLimit(in.MaxBytes, usualText))
	if err != nil {
		return result{}, err
	}
	r := result{Changes: d.Changes, Text: &d.Patch, More: d.More}
	if d.More {
		d.Message = strings.TrimPrefix(d.Message+"; not all of it fits, so ask for one path at a time", "; ")
	}
	if d.Message != "" {
		r.Message = "berth: " + d.Message
	}
	return r, nil
}

func (s *server) undo(ctx context.Context, in struct {
	files
	DryRun bool `json:"dry_run,omitempty" jsonschema:"only say what it would change"`
	Force  bool `json:"force,omitempty" jsonschema:"also overwrite later changes to the same files; a person is asked"`
	patience
}) (result, error) {
	done, err := s.caller.Rewind(ctx, workspace.Rewind{
		Commands: in.Commands, Paths: in.paths(), Subroot: s.workdir, DryRun: in.DryRun, Force: in.Force, Patience: new(waitOf(in.WaitSeconds, approvalWait)),
	}, nil)
	shown := done.Changes[:min(len(done.Changes), maxRows)]
	return result{Changes: shown, More: done.Files > len(shown), Return: done.Return, Message: "berth: " + done.Message}, err
}
