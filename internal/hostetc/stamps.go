package hostetc

import "golang.org/x/sys/unix"

// stamp tells whether a file has changed. It is zero for one that is not there.
type stamp struct {
	inode   uint64
	size    int64
	mode    uint32
	changed unix.Timespec
}

func stampOf(path string) stamp {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return stamp{}
	}
	return stamp{stat.Ino, stat.Size, stat.Mode, stat.Ctim}
}

// stamps are by path. Take each before the file is read, so that a change in between is noticed later.
type stamps map[string]stamp

// add keeps the first stamp of a path, and returns the mode that the file has now.
func (s stamps) add(path string) (mode uint32) {
	now := stampOf(path)
	if _, has := s[path]; !has {
		s[path] = now
	}
	return now.mode
}

func (s stamps) hold() bool {
	for path, then := range s {
		if stampOf(path) != then {
			return false
		}
	}
	return true
}
