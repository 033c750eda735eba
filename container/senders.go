package container

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A claim is how sure it is that a session has a connection.
type claim int

const (
	noClaim claim = iota
	// hiddenClaim is for a process that does not let the daemon look, as it can without root.
	hiddenClaim
	// targetClaim is for a connection to the same target from another port, which the redirection may have changed.
	targetClaim
	exactClaim
)

// senders finds the session behind a connection that leaves a container. It asks
// the sessions' sockets, since the kernel's table in /proc takes milliseconds to read.
type senders struct{ *Container }

// Find passes over berth's own processes: the installer, and the relay, which dials for SSH forwards.
func (s senders) Find(from uint16, target netip.AddrPort) (session string) {
	sessions, alone := s.gated()
	if alone {
		return sessions[0].id
	}
	session, _ = bestClaim(sessions, from, target)
	return session
}

// Watch says nothing of a connection that it cannot tell from others.
func (s senders) Watch(from uint16, target netip.AddrPort) (abandoned func() bool) {
	look := func() claim {
		sessions, _ := s.gated()
		_, best := bestClaim(sessions, from, target)
		return best
	}
	first := look()
	return func() bool { return first == noClaim || first == exactClaim && look() != exactClaim }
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

func bestClaim(sessions []*Process, from uint16, target netip.AddrPort) (session string, best claim) {
	for _, p := range sessions {
		for _, member := range slices.Backward(p.group.Members()) { // the latest is the likeliest
			if found := claimOf(member, from, target); found > best {
				session, best = p.id, found
			}
			if best == exactClaim {
				return session, best
			}
		}
	}
	return session, best
}

func claimOf(process int, from uint16, target netip.AddrPort) (best claim) {
	dir := fmt.Sprintf("/proc/%d/fd/", process)
	descriptors, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrPermission) {
		return hiddenClaim
	}
	handle, err := unix.PidfdOpen(process, 0)
	if err != nil { // it has ended
		return noClaim
	}
	defer unix.Close(handle)
	for _, descriptor := range descriptors {
		if name, _ := os.Readlink(dir + descriptor.Name()); !strings.HasPrefix(name, "socket:") {
			continue
		}
		number, _ := strconv.Atoi(descriptor.Name())
		if local, remote := endsOf(handle, number); remote == target && local.Port() == from {
			return exactClaim
		} else if remote == target {
			best = targetClaim
		}
	}
	return best
}

// endsOf returns the addresses of a process's socket. They are not valid unless it is connected over IP.
func endsOf(process, number int) (local, remote netip.AddrPort) {
	socket, err := unix.PidfdGetfd(process, number, 0)
	if err != nil {
		return local, remote
	}
	defer unix.Close(socket)
	convert := func(address unix.Sockaddr, _ error) netip.AddrPort {
		switch a := address.(type) {
		case *unix.SockaddrInet4:
			return netip.AddrPortFrom(netip.AddrFrom4(a.Addr), uint16(a.Port))
		case *unix.SockaddrInet6: // which Java uses for IPv4 too
			return netip.AddrPortFrom(netip.AddrFrom16(a.Addr).Unmap(), uint16(a.Port))
		}
		return netip.AddrPort{}
	}
	return convert(unix.Getsockname(socket)), convert(unix.Getpeername(socket))
}
