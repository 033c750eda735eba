package guest

import (
	"maps"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/wire"
)

// session is a process that a daemon asked for, until a daemon says to forget it.
type session struct {
	// status is nil while the first process runs.
	status *syscall.WaitStatus
	// tty stays open while the process lives, so that the master reports no
	// end when the process merely closes its standard streams.
	tty *os.File
	// note and files are kept for the next daemon.
	note  []byte
	files map[string]int
}

// keep takes over fds.
func (g *guest) keep(request *wire.Keep, fds []int) {
	s := g.sessions[request.ID]
	if s == nil || len(fds) != len(request.Names) {
		wire.CloseAll(fds)
		return
	}
	if request.Note != nil {
		s.note = request.Note
	}
	s.drop(slices.Concat(request.Drop, request.Names))
	for i, name := range request.Names {
		s.files[name] = fds[i]
	}
}

func (s *session) drop(names []string) {
	for _, name := range names {
		if fd, ok := s.files[name]; ok {
			unix.Close(fd)
			delete(s.files, name)
		}
	}
}

func (g *guest) forget(id string) {
	if s := g.sessions[id]; s != nil {
		s.drop(slices.Collect(maps.Keys(s.files)))
		delete(g.sessions, id)
	}
}

// greet turns to a new daemon, and hands it what earlier ones left.
func (g *guest) greet(daemon *wire.Conn, hello wire.Hello) {
	g.daemon, hello.Sessions = daemon, len(g.sessions)
	_ = daemon.Send(wire.Event{Hello: &hello})
	for id, s := range g.sessions {
		kept := wire.Kept{ID: id, Status: s.status, Note: s.note}
		var fds []int
		for name, fd := range s.files {
			kept.Names, fds = append(kept.Names, name), append(fds, fd)
		}
		_ = daemon.Send(wire.Event{Kept: &kept}, fds...)
	}
}
