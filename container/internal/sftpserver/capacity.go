package sftpserver

import "golang.org/x/sys/unix"

// limits lets clients raise their reads and writes from the default of 32 KiB.
func (s *server) limits(r *request) error {
	s.reply.begin(typeExtendedReply, r.id)
	s.reply.uint64(maxPacket)
	s.reply.uint64(maxData) // of a read
	s.reply.uint64(maxData) // of a write
	s.reply.uint64(uint64(s.handles.limit))
	return nil
}

func (s *server) statvfs(r *request) error {
	var fs unix.Statfs_t
	if err := unix.Statfs(r.path, &fs); err != nil {
		return err
	}
	s.reply.fileSystem(r.id, &fs)
	return nil
}

func (s *server) fstatvfs(r *request) error {
	h, err := s.handles.file(r.handle)
	if err != nil {
		return err
	}
	var fs unix.Statfs_t
	if err := unix.Fstatfs(h.fd, &fs); err != nil {
		return err
	}
	s.reply.fileSystem(r.id, &fs)
	return nil
}

// fileSystem builds a reply in the order of POSIX's struct statvfs.
func (e *encoder) fileSystem(id uint32, fs *unix.Statfs_t) {
	e.begin(typeExtendedReply, id)
	e.uint64(uint64(fs.Bsize))
	e.uint64(uint64(fs.Frsize))
	e.uint64(fs.Blocks)
	e.uint64(fs.Bfree)
	e.uint64(fs.Bavail)
	e.uint64(fs.Files)
	e.uint64(fs.Ffree)
	e.uint64(fs.Ffree) // Linux reserves no inodes for root.
	e.uint32(uint32(fs.Fsid.Val[1]))
	e.uint32(uint32(fs.Fsid.Val[0]))
	// The protocol has only these two flags, with the values that Linux uses.
	e.uint64(uint64(fs.Flags & (unix.ST_RDONLY | unix.ST_NOSUID)))
	e.uint64(uint64(fs.Namelen))
}
