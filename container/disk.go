package container

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/docker/go-units"
	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/volume"
	"github.com/berth-ssh/berth/internal/disk"
)

// Disk caps a container's home and its packages together. While it has a
// size, they are kept in File, and Spec.Home stays empty on the host.
type Disk struct {
	// File is beside Spec.Home. The files move in when a Size is first given, and out again when it is zero.
	File string
	Size int64
}

// unfinished ends the name of a file or tree that a move has not completed, or is done with.
const unfinished = ".new"

// wholeSize is Size in whole MiB.
func (d Disk) wholeSize() int64 { return d.Size &^ (1<<20 - 1) }

func (d Disk) exists() bool {
	_, err := os.Lstat(d.File)
	return d.File != "" && !errors.Is(err, os.ErrNotExist)
}

// layDisk puts the files where the spec wants them. Each move counts only once it is
// complete, which is when File comes or goes, so a crash in the middle loses nothing.
func (c *Container) layDisk(ctx context.Context, spec Spec, l *layout) (err error) {
	at := c.path("disk")
	size := spec.Disk.wholeSize()
	switch exists := spec.Disk.exists(); {
	case size == 0 && !exists:
		return nil
	case size == 0:
		return diskError(spec, moveOut(ctx, spec, at))
	case exists:
		err = errors.Join(mountResized(spec.Disk.File, size, at), disk.RemoveTreeContext(ctx, spec.Home+unfinished))
	default:
		err = moveIn(ctx, spec, size, at)
	}
	l.home, l.system = filepath.Join(at, "home"), filepath.Join(at, "system")
	c.record.Capped = true
	return diskError(spec, err)
}

// diskError words what an operator can mend.
func diskError(spec Spec, err error) error {
	switch {
	case errors.Is(err, volume.ErrTooSmall):
		return &SpecError{fmt.Sprintf("its files do not fit in its disk of %s; an operator must raise `disk`", units.BytesSize(float64(spec.Disk.wholeSize())))}
	case errors.Is(err, volume.ErrDamaged):
		return &SpecError{fmt.Sprintf("workspaces/%s/%s in the state directory is damaged; an operator can repair it with e2fsck, "+
			"restore it from a backup, or run `berth workspace delete %[1]s`", spec.Name, filepath.Base(spec.Disk.File))}
	}
	return err
}

func mountResized(file string, size int64, at string) error {
	v, err := volume.Open(file)
	if err != nil {
		return err
	}
	defer v.Close()
	if err := v.Resize(size); err != nil {
		return err
	}
	return v.Mount(at)
}

func moveIn(ctx context.Context, spec Spec, size int64, at string) error {
	filling := spec.Disk.File + unfinished
	defer os.Remove(filling)
	v, err := volume.Create(filling, size)
	if err != nil {
		return err
	}
	defer v.Close()
	if err := v.Mount(at); err != nil {
		return err
	}
	if err := v.Copy(ctx, spec.Home, filepath.Join(at, "home")); err != nil {
		return err
	}
	if err := disk.Rename(filling, spec.Disk.File); err != nil {
		return err
	}
	empty := spec.Home + unfinished
	if err := errors.Join(disk.RemoveTree(empty), os.Mkdir(empty, 0o700)); err != nil {
		return err
	}
	return errors.Join(replace(ctx, spec.Home, empty), disk.RemoveTree(spec.System))
}

func moveOut(ctx context.Context, spec Spec, at string) error {
	v, err := volume.Open(spec.Disk.File)
	if err != nil {
		return err
	}
	defer v.Close()
	copied := spec.Home + unfinished
	if err := errors.Join(disk.RemoveTreeContext(ctx, copied), v.Mount(at)); err != nil {
		return err
	}
	if err := v.Copy(ctx, filepath.Join(at, "home"), copied); err != nil {
		if errors.Is(err, volume.ErrTooSmall) {
			err = unix.ENOSPC
		}
		return errors.Join(err, disk.RemoveTreeContext(ctx, copied))
	}
	if err := replace(ctx, spec.Home, copied); err != nil {
		return err
	}
	return os.Remove(spec.Disk.File)
}

// replace puts one directory in the place of another, in one step.
func replace(ctx context.Context, old, next string) error {
	if err := unix.Renameat2(unix.AT_FDCWD, next, unix.AT_FDCWD, old, unix.RENAME_EXCHANGE); err != nil {
		return &os.LinkError{Op: "exchange", Old: next, New: old, Err: err}
	}
	return disk.RemoveTreeContext(ctx, next)
}
