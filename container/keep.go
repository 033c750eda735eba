package container

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/execnotify"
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
	if p.lasting.Store(len(files) > 0); p.terminal != nil && len(files) > 0 {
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

// Adopted is a process that an earlier daemon started. It may have ended since.
type Adopted struct {
	*Process
	// Note and Files are what Keep was given. With no Files, the process has no streams.
	Note  []byte
	Files []*os.File
}

// Adopted returns, once, the processes that Adopt found. The caller closes each, and its files.
func (c *Container) Adopted() []Adopted {
	adopted := c.adopted
	c.adopted = nil
	return adopted
}

// receiveKept takes over one session from the guest.
func (c *Container) receiveKept() error {
	var event wire.Event
	fds, err := c.guest.Receive(&event)
	kept := event.Kept
	if err != nil || kept == nil || len(kept.Names) != len(fds) || !validID(kept.ID) || c.processes[kept.ID] != nil {
		wire.CloseAll(fds)
		return errors.Join(err, errors.New("the guest did not hand over its sessions"))
	}
	p := c.newProcess(kept.ID)
	p.answered = true
	p.marked.Store(p.group.Marked())
	adopted := Adopted{Process: p}
	if len(kept.Note) >= sha256.Size && hmac.Equal(kept.Note, c.sign(p.id, kept.Note[sha256.Size:])) {
		adopted.Note = kept.Note[sha256.Size:]
	}
	files := make([]*os.File, len(keptFiles()))
	for i, name := range kept.Names {
		if n := slices.Index(keptFiles(), name); n >= 0 && files[n] == nil && isMemory(fds[i]) {
			files[n] = os.NewFile(uintptr(fds[i]), name)
		} else if p.takeKept(name, fds[i]) != nil {
			adopted.Note = nil
		}
	}
	adopted.Files = slices.DeleteFunc(files, func(file *os.File) bool { return file == nil })
	p.lasting.Store(true)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.track(p)
	if kept.Status != nil {
		p.exit = c.describeExit(p, *kept.Status)
		c.ended(p)
	}
	c.adopted = append(c.adopted, adopted)
	return nil
}

// takeKept takes over fd.
func (p *Process) takeKept(name string, fd int) (err error) {
	var stat unix.Stat_t
	switch {
	case name == keptGate && p.gate == nil:
		if p.gate, err = execnotify.Listen(fd, p.container.ledger); err == nil {
			p.unanswered = p.gate.Unanswered()
		}
		return err
	case name == keptTerminal && p.Stdout == nil:
		return p.takeTerminal(fd)
	case name == keptOutput && p.Stdout == nil && unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFIFO:
		err = unix.SetNonblock(fd, true)
		p.Stdout = p.newOutput(os.NewFile(uintptr(fd), "pipe"))
		return err
	}
	unix.Close(fd)
	return syscall.EBADF
}

// isMemory reports whether fd is a memfd, or at worst a file in one of the container's own tmpfs.
func isMemory(fd int) bool {
	_, err := unix.FcntlInt(uintptr(fd), unix.F_GET_SEALS, 0)
	return err == nil
}
