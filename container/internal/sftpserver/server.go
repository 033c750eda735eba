// Package sftpserver serves version 3 of SFTP (draft-ietf-secsh-filexfer-02)
// with OpenSSH's extensions, and answers as OpenSSH's sftp-server does.
//
// It confines nothing. It is meant for a process of its own inside the
// container, whose user, working directory and umask apply to every request.
// Paths go to the kernel as the bytes that the client sent.
//
// The request loop is written here rather than taken from github.com/pkg/sftp,
// whose two servers would have to be bypassed for nearly every request. Both
// hand reads and writes to a pool of workers, which reorders appends and lets
// an fstat overtake a write, and neither accepts new extensions, five of which
// need the table of open files. Server also gets open, mkdir, remove, rmdir,
// rename and realpath wrong, and lists directories through os/user, which can
// crash a static binary. RequestServer cleans paths lexically and turns fstat
// and fsetstat into requests by name.
package sftpserver

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const protocolVersion = 3

const (
	// maxPacket bounds a packet in either direction. OpenSSH's client hangs up
	// on a longer one.
	maxPacket = 256 << 10
	// maxData is the most that one read returns, and the size of write that
	// clients are told to use. The rest of a packet is left for its header.
	maxData = maxPacket - 1024
	// maxHandles bounds open files and directories together. It leaves room
	// for a build on an sshfs mount, where each open file is a handle.
	maxHandles = 4096
	// maxAccountFile is how much of /etc/passwd or /etc/group is kept in memory.
	maxAccountFile = 2 << 20
)

// server is the state of one client. One goroutine uses it, and finishes each
// request before it reads the next, so requests take effect in the order sent.
type server struct {
	in  *bufio.Reader
	out io.Writer
	// readOnly refuses every request that would change a file.
	readOnly bool

	// These buffers are reused, so a transfer of any size makes no garbage.
	packet  []byte
	request request
	reply   encoder

	handles handleTable
	users   accounts
	groups  accounts
}

// Serve answers the requests from in on out until in ends, and closes the
// files that the client left open. It returns nil if in ended between two
// packets. A request that fails is reported to the client; a packet that is
// malformed, too long or cut short ends the session with an error.
func Serve(in io.Reader, out io.Writer, readOnly bool) error {
	s := &server{
		readOnly: readOnly,
		in:       bufio.NewReader(in),
		out:      out,
		packet:   make([]byte, maxPacket),
		reply:    make(encoder, 0, maxPacket),
		handles:  handleTable{limit: handleLimit()},
		users:    accounts{path: "/etc/passwd"},
		groups:   accounts{path: "/etc/group"},
	}
	defer s.handles.closeAll()

	err := s.greet()
	for err == nil {
		err = s.answer()
	}
	if errors.Is(err, errClientLeft) {
		return nil
	}
	return fmt.Errorf("sftp: %w", err)
}

// greet answers the client's first packet with the version and the extensions.
func (s *server) greet() error {
	packet, err := readPacket(s.in, s.packet)
	if err != nil {
		return err
	}
	if err := parseInit(packet); err != nil {
		return err
	}
	// The version stands where every other reply has its request's ID.
	s.reply.begin(typeVersion, protocolVersion)
	for _, e := range extensions {
		s.reply.string(e.name)
		s.reply.string(e.version)
	}
	return s.send()
}

// answer reads one request, carries it out and replies.
func (s *server) answer() error {
	packet, err := readPacket(s.in, s.packet)
	if err != nil {
		return err
	}
	r := &s.request
	op, err := parseRequest(packet, r)
	if err != nil {
		return err
	}
	s.reply = s.reply[:0]
	if s.readOnly && (op.effect == writes || r.flags&^openRead != 0) {
		s.reply.status(r.id, status{codePermissionDenied, "Permission denied: your policy allows only reading over SFTP"})
	} else if err := op.run(s, r); err != nil || len(s.reply) == 0 {
		s.reply.status(r.id, statusOf(err))
	}
	return s.send()
}

func (s *server) send() error {
	binary.BigEndian.PutUint32(s.reply, uint32(len(s.reply)-lengthSize))
	if _, err := s.out.Write(s.reply); err != nil {
		return fmt.Errorf("send reply: %w", err)
	}
	return nil
}
