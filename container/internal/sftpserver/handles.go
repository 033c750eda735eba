package sftpserver

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"golang.org/x/sys/unix"
)

const (
	// handleSize is the length of a handle on the wire: an index into the table.
	handleSize = 4
	// spareDescriptors are kept from clients, for the standard streams, Go's
	// runtime and the files that a request opens for a moment.
	spareDescriptors = 16
)

var errBadHandle = errors.New("no such handle")

// handle is an open file or directory. It holds a bare descriptor because
// os.File would make pipes and devices non-blocking, and refuses to write at
// an offset in some modes.
type handle struct {
	fd      int
	dir     bool
	appends bool
	listed  bool // a directory whose "." and ".." have been sent
}

// handleTable owns every descriptor that the client holds.
type handleTable struct {
	slots []*handle // nil where free
	limit int
}

func handleLimit() int {
	var files unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &files); err != nil || files.Cur > maxHandles+spareDescriptors {
		return maxHandles
	}
	// To a client, a limit of 0 would mean that there is none.
	return max(int(files.Cur)-spareDescriptors, 1)
}

// open finds a slot before it opens, so that a refused request neither creates
// nor truncates a file.
func (t *handleTable) open(path string, flags int, mode uint32) (uint32, error) {
	slot := slices.Index(t.slots, nil)
	if slot < 0 {
		slot = len(t.slots)
		if slot >= t.limit {
			return 0, unix.EMFILE
		}
		t.slots = append(t.slots, nil)
	}
	fd, err := uninterrupted(func() (int, error) {
		return unix.Open(path, flags|unix.O_CLOEXEC|unix.O_NOCTTY, mode)
	})
	if err != nil {
		return 0, err
	}
	t.slots[slot] = &handle{fd: fd, dir: flags&unix.O_DIRECTORY != 0, appends: flags&unix.O_APPEND != 0}
	return uint32(slot), nil
}

func (t *handleTable) find(id uint32) *handle {
	if uint64(id) >= uint64(len(t.slots)) {
		return nil
	}
	return t.slots[id]
}

func (t *handleTable) file(id uint32) (*handle, error) {
	if h := t.find(id); h != nil && !h.dir {
		return h, nil
	}
	return nil, errBadHandle
}

func (t *handleTable) directory(id uint32) (*handle, error) {
	if h := t.find(id); h != nil && h.dir {
		return h, nil
	}
	return nil, errBadHandle
}

// close frees the slot even if it fails, as Linux frees the descriptor.
func (t *handleTable) close(id uint32) error {
	h := t.find(id)
	if h == nil {
		return unix.EBADF
	}
	t.slots[id] = nil
	return unix.Close(h.fd)
}

func (t *handleTable) closeAll() {
	for id := range t.slots {
		_ = t.close(uint32(id)) // No client is left to tell.
	}
}

// uninterrupted repeats a call that a signal cut short. Go's runtime signals
// its own threads, and FUSE and network file systems do not restart the call.
func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}

// handle reads a handle. One that this server cannot have issued is no fault
// of the packet, and yields an index that no table reaches.
func (d *decoder) handle() uint32 {
	if field := d.bytes(); len(field) == handleSize {
		return binary.BigEndian.Uint32(field)
	}
	return math.MaxUint32
}

func (s *server) replyWithHandle(r *request, flags int, mode uint32) error {
	id, err := s.handles.open(r.path, flags, mode)
	if err != nil {
		return err
	}
	s.reply.begin(typeHandle, r.id)
	s.reply.uint32(handleSize)
	s.reply.uint32(id)
	return nil
}

func (s *server) close(r *request) error { return s.handles.close(r.handle) }
