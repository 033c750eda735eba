package container

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"

	"github.com/berth-ssh/berth/container/internal/wire"
)

// The names under which the guest keeps a session's descriptors.
const (
	keptGate     = "gate"
	keptTerminal = "terminal"
	keptOutput   = "output"
)

func keptFiles() []string { return []string{"file0", "file1"} }

// Keep leaves the process's gate and a note with the container, for a daemon that adopts it.
// With up to two files, it leaves those and the process's terminal or Stdout as well, until
// Close: the process then does not notice a daemon's end, but for having to wait.
func (p *Process) Keep(note []byte, files ...*os.File) error {
	request := &wire.Keep{ID: p.id, Note: p.container.sign(p.id, note)}
	var fds []int
	defer func() { wire.CloseAll(fds) }()
	var errs []error
	add := func(name string, file *os.File) {
		errs = append(errs, control(file, func(fd int) error {
			copies, err := duplicates(fd, 1)
			request.Names, fds = append(request.Names, name), append(fds, copies...)
			return err
		}))
	}
	if p.gate != nil {
		add(keptGate, p.gate.File())
	}
	for i, file := range files {
		add(keptFiles()[i], file)
	}
	p.lasting.Store(len(files) > 0)
	if p.terminal != nil && len(files) > 0 {
		add(keptTerminal, p.terminal)
	} else if len(files) > 0 {
		add(keptOutput, p.outputs[0].file)
	}
	if err := errors.Join(errs...); err != nil {
		select {
		case <-p.gone: // over so soon that its gate is closed already
			return nil
		default:
			return err
		}
	}
	return p.container.guest.Send(wire.Request{Keep: request}, fds...)
}

// Renote replaces the note that Keep left.
func (p *Process) Renote(note []byte) error {
	return p.container.guest.Send(wire.Request{Keep: &wire.Keep{ID: p.id, Note: p.container.sign(p.id, note)}})
}

// sign puts a MAC before a note, since the guest that keeps it is not trusted.
func (c *Container) sign(id string, note []byte) []byte {
	mac := hmac.New(sha256.New, []byte(c.record.NoteKey))
	fmt.Fprintf(mac, "%s\x00%s", id, note)
	return append(mac.Sum(nil), note...)
}

// letGo has the guest drop what nobody needs any more. c.mu is held, so it does not wait for that.
func (c *Container) letGo(p *Process) {
	var request wire.Request
	switch {
	case c.processes == nil || c.leaving.Load() || !p.closed.Load():
		return
	case c.processes[p.id] != p:
		request.Forget = p.id
	case p.lasting.Swap(false):
		request.Keep = &wire.Keep{ID: p.id, Drop: append(keptFiles(), keptTerminal, keptOutput)}
	default:
		return
	}
	go c.guest.Send(request) //nolint:errcheck // a guest that is gone keeps nothing
}
