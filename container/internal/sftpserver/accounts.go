package sftpserver

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
)

// maxAccountName is Linux's LOGIN_NAME_MAX. It keeps a batch of a directory
// listing within one packet.
const maxAccountName = 256

var (
	errNoHome       = errors.New("no home directory is known")
	errReplyTooLong = errors.New("the reply does not fit in a packet")
)

// accounts are the entries of /etc/passwd or /etc/group, read at first use. It
// stands in for os/user, which can crash a static binary by loading the image's
// NSS modules. An image without these files simply has no names.
type accounts struct {
	path  string
	names map[uint32]string
	homes map[string]string
}

func (a *accounts) load() {
	if a.names != nil {
		return
	}
	a.names, a.homes = map[uint32]string{}, map[string]string{}
	file, err := os.Open(a.path)
	if err != nil {
		return
	}
	defer file.Close()
	lines := bufio.NewScanner(io.LimitReader(file, maxAccountFile))
	lines.Buffer(nil, maxAccountFile) // A large group is one long line.
	for lines.Scan() {
		a.add(strings.SplitN(lines.Text(), ":", 7))
	}
}

// add takes the fields of one line. The first entry for an ID or a name wins,
// as in the C library.
func (a *accounts) add(fields []string) {
	const idField, homeField = 2, 5
	name := fields[0]
	if len(fields) <= idField || name == "" || name[0] == '#' || len(name) > maxAccountName {
		return
	}
	id, err := strconv.ParseUint(fields[idField], 10, 32)
	if err != nil {
		return
	}
	if _, known := a.names[uint32(id)]; !known {
		a.names[uint32(id)] = name
	}
	if _, known := a.homes[name]; !known && len(fields) > homeField {
		a.homes[name] = fields[homeField]
	}
}

// name returns "" for an unknown ID.
func (a *accounts) name(id uint32) string {
	a.load()
	return a.names[id]
}

// label returns the name of an ID, or else its number.
func (a *accounts) label(id uint32) string {
	if name := a.name(id); name != "" {
		return name
	}
	return strconv.FormatUint(uint64(id), 10)
}

// home returns "" for an unknown user.
func (a *accounts) home(user string) string {
	a.load()
	return a.homes[user]
}

// homeDirectory takes an empty name to mean the session's own user.
func (s *server) homeDirectory(r *request) error {
	home := os.Getenv("HOME")
	if r.user != "" {
		home = s.users.home(r.user)
	}
	if home == "" {
		return errNoHome
	}
	s.reply.path(r.id, home)
	return nil
}

func (s *server) namesByID(r *request) error {
	s.reply.begin(typeExtendedReply, r.id)
	if err := s.appendNames(&s.users, r.uids); err != nil {
		return err
	}
	return s.appendNames(&s.groups, r.gids)
}

// appendNames adds a string that holds one string for each ID.
func (s *server) appendNames(a *accounts, ids []byte) error {
	start := s.reply.reserve()
	for d := (decoder{rest: ids}); len(d.rest) > 0; {
		s.reply.string(a.name(d.uint32()))
		if len(s.reply) > maxPacket {
			return errReplyTooLong
		}
	}
	s.reply.fill(start, len(s.reply)-start)
	return nil
}
