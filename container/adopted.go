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

// Adopted is a process that an earlier daemon started. It may have ended since.
type Adopted struct {
	*Process
	// ID is its Command's.
	ID string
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
	if err == nil {
		err = checkHeadroom(fds)
	}
	if err != nil {
		wire.CloseAll(fds)
		return fmt.Errorf("receive a session from the guest: %w", err)
	}
	kept := event.Kept
	if kept == nil || len(kept.Names) != len(fds) || !validID(kept.ID) || c.processes[kept.ID] != nil {
		wire.CloseAll(fds)
		return errors.New("the guest did not hand over its sessions")
	}
	p := c.newProcess(kept.ID)
	p.answered = true
	p.marked.Store(p.group.Marked())
	adopted := Adopted{Process: p, ID: p.id}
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

// spareDescriptors are left for logins and for the gate, however many sessions wait to be adopted.
const spareDescriptors = 32

// checkHeadroom refuses descriptors that leave too few for anything else. The kernel
// hands out the lowest free number, so a high one shows how many are in use.
func checkHeadroom(fds []int) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	if len(fds) > 0 && uint64(slices.Max(fds))+spareDescriptors >= limit.Cur {
		return fmt.Errorf("the daemon is near its limit of %d open files (ulimit -n): %w", limit.Cur, unix.EMFILE)
	}
	return nil
}
