package sftpserver

import (
	"cmp"
	"strconv"

	"golang.org/x/sys/unix"
)

// Flags that say which attributes are present, from section 5 of the draft.
const (
	attrSize     = 0x1
	attrOwner    = 0x2
	attrMode     = 0x4
	attrTimes    = 0x8
	attrExtended = 0x80000000
)

// attributes are what a client asks to set.
type attributes struct {
	flags        uint32
	size         int64
	uid, gid     int
	mode         uint32
	atime, mtime int64
}

func (a *attributes) has(flag uint32) bool { return a.flags&flag != 0 }

func (a *attributes) modeOr(fallback uint32) uint32 {
	if a.has(attrMode) {
		return a.mode
	}
	return fallback
}

func (d *decoder) attributes() attributes {
	a := attributes{flags: d.uint32()}
	if a.has(attrSize) {
		a.size = int64(d.uint64())
	}
	if a.has(attrOwner) {
		a.uid, a.gid = int(d.uint32()), int(d.uint32())
	}
	if a.has(attrMode) {
		a.mode = d.uint32() &^ unix.S_IFMT
	}
	if a.has(attrTimes) {
		a.atime, a.mtime = int64(d.uint32()), int64(d.uint32())
	}
	if a.has(attrExtended) {
		for pairs := d.uint32(); pairs > 0 && !d.bad; pairs-- {
			d.bytes()
			d.bytes()
		}
	}
	return a
}

func (e *encoder) attributes(st *unix.Stat_t) {
	e.uint32(attrSize | attrOwner | attrMode | attrTimes)
	e.uint64(uint64(st.Size))
	e.uint32(st.Uid)
	e.uint32(st.Gid)
	e.uint32(st.Mode)
	e.uint32(uint32(st.Atim.Sec))
	e.uint32(uint32(st.Mtim.Sec))
}

func (s *server) stat(r *request) error { return s.replyWithStat(r, unix.AT_FDCWD, 0) }

func (s *server) lstat(r *request) error {
	return s.replyWithStat(r, unix.AT_FDCWD, unix.AT_SYMLINK_NOFOLLOW)
}

func (s *server) fstat(r *request) error {
	h, err := s.handles.file(r.handle)
	if err != nil {
		return err
	}
	return s.replyWithStat(r, h.fd, unix.AT_EMPTY_PATH)
}

func (s *server) replyWithStat(r *request, fd, flags int) error {
	var st unix.Stat_t
	if err := unix.Fstatat(fd, r.path, &st, flags); err != nil {
		return err
	}
	s.reply.begin(typeAttrs, r.id)
	s.reply.attributes(&st)
	return nil
}

// setter holds the four ways to change one file.
type setter struct {
	size  func(int64) error
	mode  func(uint32) error
	times func(*[2]unix.Timespec) error
	owner func(uid, gid int) error
}

// apply follows OpenSSH: a change that fails does not stop the others, so a
// refused owner still leaves the mode and times set, and the last error is the
// one reported. Times come after the size, which would alter them.
func (set setter) apply(a *attributes) (err error) {
	if a.has(attrSize) {
		err = set.size(a.size)
	}
	if a.has(attrMode) {
		err = cmp.Or(set.mode(a.mode), err)
	}
	if a.has(attrTimes) {
		err = cmp.Or(set.times(&[2]unix.Timespec{{Sec: a.atime}, {Sec: a.mtime}}), err)
	}
	if a.has(attrOwner) {
		err = cmp.Or(set.owner(a.uid, a.gid), err)
	}
	return err
}

func (*server) setstat(r *request) error {
	return setter{
		size:  func(size int64) error { return unix.Truncate(r.path, size) },
		mode:  func(mode uint32) error { return unix.Chmod(r.path, mode) },
		times: func(t *[2]unix.Timespec) error { return unix.UtimesNano(r.path, t[:]) },
		owner: func(uid, gid int) error { return unix.Chown(r.path, uid, gid) },
	}.apply(&r.attrs)
}

func (s *server) fsetstat(r *request) error {
	h, err := s.handles.file(r.handle)
	if err != nil {
		return err
	}
	return setter{
		size:  func(size int64) error { return unix.Ftruncate(h.fd, size) },
		mode:  func(mode uint32) error { return unix.Fchmod(h.fd, mode) },
		times: func(t *[2]unix.Timespec) error { return unix.UtimesNano(descriptorPath(h.fd), t[:]) },
		owner: func(uid, gid int) error { return unix.Fchown(h.fd, uid, gid) },
	}.apply(&r.attrs)
}

func (*server) lsetstat(r *request) error {
	if r.attrs.has(attrSize) {
		return unix.EINVAL // A link cannot be truncated.
	}
	return setter{
		mode: func(mode uint32) error { return lchmod(r.path, mode) },
		times: func(t *[2]unix.Timespec) error {
			return unix.UtimesNanoAt(unix.AT_FDCWD, r.path, t[:], unix.AT_SYMLINK_NOFOLLOW)
		},
		owner: func(uid, gid int) error { return unix.Lchown(r.path, uid, gid) },
	}.apply(&r.attrs)
}

// lchmod changes the mode of anything but a link. Linux has a call for this
// only since 6.6.
func lchmod(path string, mode uint32) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		return err
	}
	if st.Mode&unix.S_IFMT == unix.S_IFLNK {
		return unix.EOPNOTSUPP
	}
	return unix.Chmod(descriptorPath(fd), mode)
}

// descriptorPath leads to an open file even after it was renamed or removed.
func descriptorPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }
