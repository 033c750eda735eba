package filetool

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// replace gives the file the content that fill writes. That goes to a draft first, so a failure leaves the file as it was.
func (p place) replace(fill func(io.Writer) error) (answer Answer, err error) {
	file, info, err := p.open(p.name, os.O_WRONLY)
	mode := fs.FileMode(0o600)
	switch {
	case err == nil:
		defer file.Close()
	case errors.Is(err, fs.ErrNotExist):
		answer.Created, mode = true, 0o666
	default:
		return answer, err
	}

	dir := filepath.Dir(p.name)
	made := p.missing(dir)
	defer func() {
		for _, name := range made {
			if err != nil {
				_ = p.root.Remove(name) // unless another has put something there
			}
		}
	}()
	if err := p.root.MkdirAll(dir, 0o777); err != nil {
		return answer, err
	}
	name := filepath.Join(dir, ".berth-"+rand.Text()[:10])
	draft, err := p.root.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	beside := err == nil
	if beside {
		defer p.root.Remove(name) //nolint:errcheck // it has gone if it was renamed
	} else if file != nil && (errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)) {
		draft, err = os.OpenFile(os.TempDir(), os.O_RDWR|unix.O_TMPFILE, mode) // only the file may be written, not its directory
	}
	if err != nil {
		return answer, err
	}
	defer draft.Close()
	if err := fill(draft); err != nil {
		return answer, err
	}
	if answer.Size, err = draft.Seek(0, io.SeekCurrent); err != nil {
		return answer, err
	}

	if file != nil {
		if !beside || !standsInFor(draft, file) {
			return answer, overwrite(file, draft, answer.Size)
		}
		if err := draft.Chmod(info.Mode().Perm()); err != nil {
			return answer, err
		}
	}
	if err := draft.Sync(); err != nil {
		return answer, err
	}
	err = p.root.Rename(name, p.name)
	if file != nil && errors.Is(err, syscall.EBUSY) { // the file is a mount
		err = overwrite(file, draft, answer.Size)
	}
	return answer, err
}

// missing returns the directories up to dir that are not there, the deepest first.
func (p place) missing(dir string) (names []string) {
	for ; dir != "."; dir = filepath.Dir(dir) {
		if _, err := p.root.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		names = append(names, dir)
	}
	return names
}

// standsInFor reports whether the draft can take the file's name with nothing lost: no hard link, owner, special mode or attribute.
func standsInFor(draft, file *os.File) bool {
	var ours, theirs unix.Stat_t
	if unix.Fstat(int(draft.Fd()), &ours) != nil || unix.Fstat(int(file.Fd()), &theirs) != nil {
		return false
	}
	attributes, _ := unix.Flistxattr(int(file.Fd()), nil)
	return theirs.Nlink <= 1 && theirs.Uid == ours.Uid && theirs.Gid == ours.Gid && attributes <= 0 &&
		theirs.Mode&(unix.S_ISUID|unix.S_ISGID|unix.S_ISVTX) == 0
}

// overwrite copies the draft into the file itself. What makes the file longer goes first: a full disk then stops it before any old byte is lost.
func overwrite(file, draft *os.File, size int64) error {
	before, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	copyPart := func(from, to int64) error {
		_, err := io.Copy(io.NewOffsetWriter(file, from), io.NewSectionReader(draft, from, to-from))
		return err
	}
	shared := min(before, size)
	if err := copyPart(shared, size); err != nil {
		return errors.Join(err, file.Truncate(before))
	}
	if err := copyPart(0, shared); err != nil {
		return err
	}
	if err := file.Truncate(size); err != nil {
		return err
	}
	return file.Sync()
}
