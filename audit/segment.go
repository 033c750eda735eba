package audit

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// The reserve is disk space allocated to the current file beyond its end, where
// nothing else can take it.
const (
	// closeRoom is kept for each open thing: more than its closing record takes.
	closeRoom = 1 << 10
	// loginRoom holds the opens and closes of a connection, a workspace and a session.
	loginRoom = 6 * closeRoom
	// owedRoom is for the stops and deletions that free a full disk.
	owedRoom = 256 << 10
	// urgentRoom holds about 500 logins by people.
	urgentRoom = 1 << 20
	// reserveStep saves a system call on most records.
	reserveStep = 128 << 10
)

// headroom is the space that a record of this priority must leave behind it.
func (l *Log) headroom(priority Priority) int64 {
	room := int64(len(l.open)+1)*closeRoom + owedRoom
	if priority == Routine {
		room += urgentRoom
	}
	return room
}

// segment is the file being written.
type segment struct {
	*os.File
	size, allocated int64
	// unsupported is set on a file system that cannot allocate ahead.
	unsupported bool
	// torn is set when part of a line could not be taken back.
	torn bool
}

func openSegment(path string) (*segment, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		file.Close()
		return nil, &os.PathError{Op: "stat", Path: path, Err: err}
	}
	const blockSize, metadata = 512, 32 << 10
	return &segment{File: file, size: stat.Size, allocated: max(stat.Size, stat.Blocks*blockSize-metadata)}, nil
}

// reserve makes sure that room bytes can be appended. It asks only for what is
// missing, because tmpfs frees the whole range of a request that fails.
func (s *segment) reserve(room int64) (err error) {
	s.allocated = max(s.allocated, s.size)
	missing := s.size + room - s.allocated
	if missing <= 0 || s.unsupported {
		return nil
	}
	for _, length := range []int64{missing + reserveStep, missing} {
		err = unix.EINTR
		for errors.Is(err, unix.EINTR) {
			err = unix.Fallocate(int(s.Fd()), unix.FALLOC_FL_KEEP_SIZE, s.allocated, length)
		}
		s.unsupported = errors.Is(err, unix.EOPNOTSUPP)
		if err == nil || s.unsupported {
			s.allocated += length
			return nil
		}
	}
	return &os.PathError{Op: "reserve space in", Path: s.Name(), Err: err}
}

// append writes all of line or none of it.
func (s *segment) append(line []byte) error {
	if s.torn {
		if err := s.trim(); err != nil {
			return err
		}
	}
	n, err := s.Write(line)
	if err != nil {
		if n > 0 {
			s.torn = true
			_ = s.trim()
		}
		return err
	}
	s.size += int64(n)
	return nil
}

// trim cuts the file to its whole lines, which also gives up the reserve.
func (s *segment) trim() error {
	if err := s.Truncate(s.size); err != nil {
		return err
	}
	s.torn, s.allocated = false, s.size
	return nil
}
