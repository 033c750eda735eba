package local

import (
	"os"

	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/scrollback"
)

// process is a backend.Process.
type process struct {
	*container.Process
	output *scrollback.Buffer
}

func (s *sandbox) Start(c backend.Command) (backend.Process, error) {
	command := container.Command{
		ID: c.ID, Shell: c.Shell, Login: c.Login, SFTP: c.SFTP, FileTool: c.FileTool, ReadOnly: c.ReadOnly, Text: c.Text, Env: c.Env,
		Merged: c.Output != nil, Gated: !c.SFTP, Authority: c.Authority, Author: c.Author, Root: c.Root, Subroot: c.Subroot, Dir: c.Dir,
	}
	if c.Terminal != nil {
		command.Terminal = &container.Terminal{Size: container.Size(c.Terminal.Size), Modes: c.Terminal.Modes}
	}
	var p process
	var err error
	if c.Output != nil {
		p.output, err = scrollback.New(s.dir.TaskOutput(s.name, c.ID), *c.Output)
	}
	if err == nil {
		p.Process, err = s.Container.Start(command)
	}
	if err != nil {
		p.output.Close()
		return nil, translate(err)
	}
	return &p, nil
}

func (p *process) Streams() backend.Streams {
	stdout, _ := p.Stdout.(backend.Stream)
	return backend.Streams{Stdin: p.Stdin, Stdout: stdout, Stderr: p.Stderr}
}

func (p *process) Output() *scrollback.Buffer { return p.output }

func (p *process) Guard(gate backend.Gate) {
	p.Process.Guard(func(e *container.Exec) { gate.Judge(exec{e}) })
}

func (p *process) HandOver(note []byte, streams bool) error {
	if !streams {
		return p.Keep(note)
	}
	return p.Keep(note, p.output.Files()...)
}

func (p *process) UpdateNote(note []byte) error { return p.Renote(note) }

func (p *process) Wait() (backend.Exit, error) {
	exit, err := p.Process.Wait()
	return translateExit(exit), translate(err)
}

func translateExit(exit container.Exit) backend.Exit {
	return backend.Exit{
		Code: exit.Code, Signal: exit.Signal, CoreDumped: exit.CoreDumped,
		Limit: (*backend.LimitError)(exit.Limit), KilledByLimit: exit.KilledByLimit,
	}
}

func (p *process) Effort() (e backend.Effort) {
	e.CPU, e.Written, e.Unmarked, e.Known = p.Process.Effort()
	return e
}

func (p *process) Resize(size backend.Size) error { return p.Process.Resize(container.Size(size)) }

func (p *process) Foreground() backend.Foreground { return backend.Foreground(p.Process.Foreground()) }

// adopted is a backend.Adopted.
type adopted struct {
	process
	note []byte
	// files are the output's, until that has taken them over.
	files []*os.File
	// outputPath is where the output is if it is a task's.
	outputPath string
}

func (s *sandbox) Adopted() (all []backend.Adopted) {
	for _, a := range s.Container.Adopted() {
		all = append(all, &adopted{process: process{Process: a.Process}, note: a.Note, files: a.Files, outputPath: s.dir.TaskOutput(s.name, a.ID)})
	}
	return all
}

func (a *adopted) Note() []byte { return a.note }

func (a *adopted) ResumeOutput(options scrollback.Options) (err error) {
	if a.Stdout == nil {
		return scrollback.ErrNotKept
	}
	a.output, err = scrollback.Resume(a.outputPath, a.files, options)
	if err == nil {
		a.files = nil
	}
	return err
}

func (a *adopted) Close() {
	for _, file := range a.files {
		file.Close()
	}
	a.process.Close()
}
