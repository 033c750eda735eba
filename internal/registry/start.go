package registry

import (
	"errors"
	"fmt"
	"log/slog"
	"syscall"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/scrollback"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/timeline"
)

// Spec is a session that has been allowed, and whose Open is in the trail.
type Spec struct {
	Info  session.Info
	Owner *access.Principal
	Open  audit.Record
	// Actor has entered the timeline. Lifted says that a checkpoint has taken the place of a person's approval.
	Actor  *timeline.Actor
	Lifted bool
	// Script is for Entry.ReadsScript.
	Script bool
	// Command needs no ID and no Output.
	Command backend.Command
	// Awaited says that the caller is about to call ServeClient.
	Awaited bool
	// Secrets are taken out of the output that is kept. With RedactPipes, they are also taken out of output that is not.
	Secrets     map[string]string
	RedactPipes bool
	// Approved are the argument lists that a person has seen and approved.
	Approved [][]string
	// Journaled is nil for a session that stays out of the journal.
	Journaled *Journaled
}

// Start starts a session. It takes over the lease, the actor and the closing of the record, also if it fails. The error is for the user, or a *backend.DirError.
func (r *Registry) Start(lease *lifecycle.Lease, spec Spec) (*Entry, error) {
	n := note{Info: spec.Info, Open: spec.Open, Proof: spec.Owner.Proof(), Journaled: spec.Journaled, Lifted: spec.Lifted, Script: spec.Script}
	n.Trusts = spec.Command.Authority != nil
	n.Secrets = map[string][]byte{}
	for name, value := range spec.Secrets {
		n.Secrets[name] = []byte(value)
	}
	e := r.newEntry(lease.Run, spec.Owner, n)
	e.lease, e.Actor = lease, spec.Actor
	e.Passes.Add("", spec.Approved...)
	if err := r.startProcess(e, spec); err != nil {
		r.removeTask(spec.Info)
		r.Auditor.AuditDeferred(spec.Open.Closing(session.StartFailed))
		e.Actor.Gone()
		lease.Release()
		return nil, StartError(r.Log, "start the session", lease.Run, err)
	}

	e.Actor.Started(e.process, !spec.Command.Login || spec.Command.Terminal == nil)
	s := session.Spec{Info: spec.Info, Awaited: spec.Awaited}
	switch {
	case spec.Command.Terminal != nil:
		s.Size = spec.Command.Terminal.Size
	case !spec.Awaited:
		e.process.Streams().Stdin.Close()
	case spec.RedactPipes:
		s.Secrets = e.Secrets
	}
	r.assemble(e, s)
	r.track(e)
	return e, nil
}

// startProcess leaves nothing running if it fails.
func (r *Registry) startProcess(e *Entry, spec Spec) (err error) {
	command, cfg := spec.Command, r.Access.Config()
	command.ID = spec.Info.ID
	switch {
	case spec.Info.Kind == session.Task:
		command.Output = &scrollback.Options{Capacity: cfg.Limits.TaskOutput, Secrets: e.Secrets, OnDisk: true}
		if err := r.addTask(e.Run, spec.Info); err != nil {
			return err
		}
	case command.Terminal != nil:
		command.Output = &scrollback.Options{Capacity: cfg.Terminals.Scrollback, Secrets: e.Secrets, Screen: command.Terminal.Size.Screen()}
	case !spec.Awaited:
		command.Output = &scrollback.Options{Capacity: cfg.Terminals.Scrollback, Secrets: e.Secrets}
	}
	if command.Output != nil {
		e.note.Capacity = command.Output.Capacity
	}
	e.process, err = e.Run.Container.Start(command)
	if err != nil {
		return err
	}
	// Without this, the process would lose its gate and its owner with this daemon.
	if err := e.process.HandOver(e.encodeNote(), spec.Info.Lasting); err != nil {
		_ = e.process.Kill() // what survives is found when the workspace stops
		e.process.Output().Close()
		e.process.Close()
		return fmt.Errorf("leave the session with its container: %w", err)
	}
	return nil
}

// StartError words the failure to start something in a container. It leaves a *backend.DirError alone.
func StartError(log *slog.Logger, action string, run *lifecycle.Run, err error) error {
	workspace := run.Workspace.Name
	if limit, ok := errors.AsType[*backend.LimitError](err); ok {
		return problem.Failed("%s is at %v; %s", workspace, limit, session.Remedy(limit))
	}
	switch ending := run.Ending(); {
	case errors.As(err, new(*backend.UnmetError)):
		return problem.Failed("nothing can run in %s: %v", workspace, err)
	case errors.As(err, new(*backend.DirError)):
		return err
	case errors.Is(err, syscall.E2BIG):
		return problem.Failed("the command and its variables are too long for the kernel; send less")
	case ending != nil && ending.Message != "":
		return problem.Failed("%s", ending.Message)
	case errors.Is(err, backend.ErrStopped):
		return problem.Failed("%v", session.ContainerLost(workspace, run.Container.Loss()))
	}
	return problem.Fault(log, action, workspace, err)
}
