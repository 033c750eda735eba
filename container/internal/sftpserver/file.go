package sftpserver

import (
	"errors"
	"io"
	"math"
	"slices"

	"golang.org/x/sys/unix"
)

// Flags of an open request, from section 6.3 of the draft.
const (
	openRead = 1 << iota
	openWrite
	openAppend
	openCreate
	openTruncate
	openExclusive
)

var errSameFile = errors.New("cannot copy a file onto itself")

func (s *server) open(r *request) error {
	flags := unix.O_RDONLY
	switch r.flags & (openRead | openWrite) {
	case openRead | openWrite:
		flags = unix.O_RDWR
	case openWrite:
		flags = unix.O_WRONLY
	}
	if r.flags&openAppend != 0 {
		flags |= unix.O_APPEND
	}
	if r.flags&openCreate != 0 {
		flags |= unix.O_CREAT
	}
	if r.flags&openTruncate != 0 {
		flags |= unix.O_TRUNC
	}
	if r.flags&openExclusive != 0 {
		flags |= unix.O_EXCL
	}
	return s.replyWithHandle(r, flags, r.attrs.modeOr(0o666))
}

// read has the kernel put the data straight into the reply.
func (s *server) read(r *request) error {
	h, err := s.handles.file(r.handle)
	if err != nil {
		return err
	}
	s.reply.begin(typeData, r.id)
	start := s.reply.reserve()
	length := int(min(r.length, maxData))
	if length == 0 {
		return nil
	}
	s.reply = slices.Grow(s.reply, length)
	n, err := h.readAt(s.reply[start:start+length], r.offset)
	if err != nil {
		return err
	}
	s.reply = s.reply[:start+n]
	s.reply.fill(start, n)
	return nil
}

func (s *server) write(r *request) error {
	h, err := s.handles.file(r.handle)
	if err != nil {
		return err
	}
	return h.writeAt(r.data, r.offset)
}

func (s *server) fsync(r *request) error {
	h, err := s.handles.file(r.handle)
	if err != nil {
		return unix.EBADF // OpenSSH's answer here and to close, though not elsewhere.
	}
	return unix.Fsync(h.fd)
}

// copyData copies between two open files. A length of 0 means all the rest.
func (s *server) copyData(r *request) error {
	from, err := s.handles.file(r.handle)
	if err != nil {
		return err
	}
	to, err := s.handles.file(r.newHandle)
	if err != nil {
		return err
	}
	if err := checkDistinct(from, to); err != nil {
		return err
	}
	length := r.length
	if length == 0 {
		length = math.MaxUint64
	}
	// The reply is only a status, so its buffer is free until then.
	buf := s.reply[:maxData]
	for done := uint64(0); done < length; {
		n, err := from.readAt(buf[:min(length-done, maxData)], r.offset+int64(done))
		if errors.Is(err, io.EOF) && r.length == 0 {
			return nil
		} else if err != nil {
			return err
		}
		if err := to.writeAt(buf[:n], r.newOffset+int64(done)); err != nil {
			return err
		}
		done += uint64(n)
	}
	return nil
}

// checkDistinct compares inodes rather than names: a file copied onto its own
// end, under whatever name, would grow until the disk is full.
func checkDistinct(a, b *handle) error {
	var first, second unix.Stat_t
	if err := errors.Join(unix.Fstat(a.fd, &first), unix.Fstat(b.fd, &second)); err != nil {
		return err
	}
	if first.Dev == second.Dev && first.Ino == second.Ino {
		return errSameFile
	}
	return nil
}

// readAt reads at least one byte, or fails.
func (h *handle) readAt(buf []byte, offset int64) (int, error) {
	n, err := uninterrupted(func() (int, error) { return unix.Pread(h.fd, buf, offset) })
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

// writeAt writes all of data, or fails. It goes on after a short write, since
// only the next one tells that the disk is full.
func (h *handle) writeAt(data []byte, offset int64) error {
	for {
		n, err := uninterrupted(func() (int, error) {
			if h.appends {
				return unix.Write(h.fd, data)
			}
			return unix.Pwrite(h.fd, data, offset)
		})
		switch {
		case err != nil || n == len(data):
			return err
		case n == 0:
			return io.ErrShortWrite
		}
		data, offset = data[n:], offset+int64(n)
	}
}
