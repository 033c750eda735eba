package sftpserver

import (
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// listingBatch is how many bytes of directory entries go into one reply:
	// about a hundred names. A handle keeps none of them between requests.
	listingBatch = 4096
	// recent is the age up to which ls shows a time of day instead of a year.
	recent = 365 * 24 * time.Hour / 2
)

func (s *server) opendir(r *request) error {
	return s.replyWithHandle(r, unix.O_RDONLY|unix.O_DIRECTORY, 0)
}

func (s *server) readdir(r *request) error {
	h, err := s.handles.directory(r.handle)
	if err != nil {
		return err
	}
	s.reply.begin(typeName, r.id)
	position, count, now := s.reply.reserve(), 0, time.Now()
	for count == 0 {
		names, err := h.nextNames()
		if err != nil {
			return err
		}
		for _, name := range names {
			var st unix.Stat_t
			if unix.Fstatat(h.fd, name, &st, unix.AT_SYMLINK_NOFOLLOW) != nil {
				continue // It may have been removed since; the rest is still of use.
			}
			s.reply.string(name)
			s.reply.string(s.longName(name, &st, now))
			s.reply.attributes(&st)
			count++
		}
	}
	s.reply.fill(position, count)
	return nil
}

// nextNames returns the next batch of a directory's names, or io.EOF.
func (h *handle) nextNames() ([]string, error) {
	var buf [listingBatch]byte
	n, err := uninterrupted(func() (int, error) { return unix.Getdents(h.fd, buf[:]) })
	if n == 0 || errors.Is(err, unix.ENOENT) { // The latter if the directory was removed.
		return nil, io.EOF
	} else if err != nil {
		return nil, err
	}
	var names []string
	if !h.listed {
		// ParseDirent drops these two, and sshfs and `ls -a` expect them.
		names, h.listed = []string{".", ".."}, true
	}
	_, _, names = unix.ParseDirent(buf[:n], -1, names)
	return names, nil
}

// longName is a line of `ls -l`. The draft tells clients not to parse it, but
// many do, for the owner's name, so the columns are exactly OpenSSH's.
func (s *server) longName(name string, st *unix.Stat_t, now time.Time) string {
	modified := time.Unix(st.Mtim.Sec, 0)
	format := "Jan _2  2006"
	if age := now.Sub(modified); age >= 0 && age < recent {
		format = "Jan _2 15:04"
	}
	return fmt.Sprintf("%s  %3d %-8s %-8s %8d %s %s", modeString(st.Mode), st.Nlink,
		s.users.label(st.Uid), s.groups.label(st.Gid), st.Size, modified.Format(format), name)
}

// modeString spells a mode as ls does; fs.FileMode has letters of its own.
func modeString(mode uint32) string {
	const typeLetters = "?pc?d?b?-?l?s???" // indexed by the S_IFMT bits
	text := []byte("?rwxrwxrwx")
	text[0] = typeLetters[mode&unix.S_IFMT>>12]
	for i := range 9 {
		if mode&(0o400>>i) == 0 {
			text[1+i] = '-'
		}
	}
	for i, bit := range [...]uint32{unix.S_ISUID, unix.S_ISGID, unix.S_ISVTX} {
		execute := &text[3+3*i]
		switch {
		case mode&bit == 0:
		case *execute == 'x':
			*execute = "sst"[i]
		default:
			*execute = "SST"[i]
		}
	}
	return string(text)
}
