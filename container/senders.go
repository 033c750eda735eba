package container

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"slices"
	"strings"
)

// senders finds the session behind a connection that leaves a container, by way of /proc.
type senders struct{ *Container }

// Find passes over berth's own processes: the installer, and the relay, which dials for SSH forwards.
func (s senders) Find(from uint16, target netip.AddrPort) (session string) {
	sessions, alone := s.gated()
	if alone {
		return sessions[0].id
	}
	sockets, _ := s.lookUp(from, target)
	for _, p := range sessions {
		switch has, hidden := p.hasSocket(sockets); {
		case has:
			return p.id
		case hidden:
			session = p.id
		}
	}
	return session
}

// gated lists the sessions that can run programs. alone says that one of them is all that runs.
func (s senders) gated() (sessions []*Process, alone bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.processes {
		if p.gate != nil {
			sessions = append(sessions, p)
		}
	}
	return sessions, len(sessions) == 1 && len(s.processes) == 1 && len(s.installing) == 0
}

// Watch says nothing of a connection that it cannot find.
func (s senders) Watch(from uint16, target netip.AddrPort) (abandoned func() bool) {
	sockets, exact := s.lookUp(from, target)
	return func() bool {
		now, _ := s.lookUp(from, target)
		return exact && (sockets[0] == orphan || !slices.Equal(now, sockets))
	}
}

// orphan stands for a socket that has been closed, and still has data to send.
const orphan = "socket:[0]"

// lookUp names a connection's socket as a link in /proc does. The redirection may have changed the
// port that it comes from. It is then not exact, and the names are of all the sockets to that target.
func (s senders) lookUp(from uint16, target netip.AddrPort) (names []string, exact bool) {
	const local, remote, inode = 1, 2, 9 // columns; see proc_net(5)
	port := fmt.Sprintf(":%04X", from)
	for _, table := range []string{"net/tcp", "net/tcp6"} {
		address := target.Addr().AsSlice()
		if table == "net/tcp6" { // where Java has its IPv4 connections too
			address = netip.AddrFrom16(target.Addr().As16()).AsSlice()
		}
		var want string
		for word := range slices.Chunk(address, 4) {
			want += fmt.Sprintf("%08X", binary.NativeEndian.Uint32(word))
		}
		want += fmt.Sprintf(":%04X", target.Port())
		file, err := s.runtime.openGuest(s.name, table, os.O_RDONLY)
		if err != nil {
			continue
		}
		defer file.Close()
		for lines := bufio.NewScanner(file); lines.Scan(); {
			if columns := strings.Fields(lines.Text()); len(columns) > inode && columns[remote] == want {
				names = append(names, "socket:["+columns[inode]+"]")
				if strings.HasSuffix(columns[local], port) {
					return names[len(names)-1:], true
				}
			}
		}
	}
	return names, false
}

// hasSocket looks at every descriptor of a session. hidden says that a process does not let the daemon do that, as it can without root.
func (p *Process) hasSocket(names []string) (has, hidden bool) {
	for _, member := range p.group.Members() {
		dir := fmt.Sprintf("/proc/%d/fd/", member)
		descriptors, err := os.ReadDir(dir)
		hidden = hidden || errors.Is(err, fs.ErrPermission)
		for _, descriptor := range descriptors {
			if name, _ := os.Readlink(dir + descriptor.Name()); slices.Contains(names, name) {
				return true, false
			}
		}
	}
	return false, hidden
}
