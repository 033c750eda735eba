// Package volume keeps a file system of fixed size in a sparse file. That caps
// a workspace's disk on any host file system, with no quota to set up.
package volume

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

const (
	blockSize = 4096
	// slack is more than ext4 leaves unused at the end of a device.
	slack = 16 << 20
	// releaseTimeout bounds the wait for the last container's mount to be written out.
	releaseTimeout = time.Minute
)

// ErrTooSmall says that the files do not fit in the size that was asked for.
var ErrTooSmall = errors.New("the files do not fit")

// ErrDamaged says that a file holds no sound file system.
var ErrDamaged = errors.New("the file system is damaged")

// Check says why this host cannot make volumes, if it cannot.
func Check() error {
	for _, name := range []string{"mkfs.ext4", "e2fsck", "resize2fs"} {
		if _, err := exec.LookPath(program(name)); err != nil {
			return fmt.Errorf("%s is missing; install e2fsprogs", name)
		}
	}
	if unix.Access(loopControl, unix.W_OK) != nil {
		return errors.New("there are no loop devices; run `modprobe loop`")
	}
	return nil
}

// program also looks where a service's PATH may not.
func program(name string) string {
	for _, dir := range []string{"/usr/sbin", "/sbin", "/usr/bin", "/bin"} {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	return name
}

// Volume is an open volume that nothing else has mounted.
type Volume struct{ file *os.File }

// Open waits until the volume at path is free. The lock passes to the loop
// device and lasts as long as that does, so no volume is ever mounted twice.
func Open(path string) (*Volume, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(releaseTimeout); ; time.Sleep(5 * time.Millisecond) {
		err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			return &Volume{file}, nil
		}
		if time.Now().After(deadline) {
			file.Close()
			return nil, fmt.Errorf("%s is still mounted: %w", path, err)
		}
	}
}

// Create makes an empty volume in place of any file at path.
func Create(path string, size int64) (*Volume, error) {
	_ = os.Remove(path)
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return nil, err
	}
	v, err := Open(path)
	if err != nil {
		return nil, err
	}
	err = v.file.Truncate(size)
	if err == nil {
		// An inode for every 8 KiB, since node_modules has many small files. A new file reads as zeros already.
		err = v.run("mkfs.ext4", "-q", "-F", "-m0", "-b", fmt.Sprint(blockSize), "-i8192",
			"-E", "lazy_itable_init=1,lazy_journal_init=1,nodiscard", path)
	}
	if err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

// Close leaves a mount as it is.
func (v *Volume) Close() { v.file.Close() }

// Resize keeps the files. It does nothing if the size is right.
func (v *Volume) Resize(size int64) error {
	info, err := v.file.Stat()
	if err != nil {
		return err
	}
	// The file system's own count tells of a resize that was cut short.
	const blockCountOffset = 1024 + 4
	var count [4]byte
	switch _, err := v.file.ReadAt(count[:], blockCountOffset); {
	case errors.Is(err, io.EOF):
		return ErrDamaged
	case err != nil:
		return err
	}
	if info.Size() == size && uint32(size/blockSize)-binary.LittleEndian.Uint32(count[:]) < slack/blockSize {
		return nil
	}
	if err := v.repair(); err != nil {
		return err
	}
	if err := v.run("resize2fs", v.file.Name(), fmt.Sprintf("%dK", size>>10)); err != nil {
		return err
	}
	return v.file.Truncate(size)
}

// repair mends what can be mended without a question.
func (v *Volume) repair() error {
	const repaired, unrepaired, unreadable = 1, 4, 8 // bits of the exit code
	err := v.run("e2fsck", "-f", "-p", v.file.Name())
	switch exit, exited := errors.AsType[*exec.ExitError](err); {
	case !exited:
	case exit.ExitCode() == repaired:
		return nil
	case exit.Exited() && exit.ExitCode()&(unrepaired|unreadable) != 0:
		return errors.Join(ErrDamaged, err)
	}
	return err
}

// run keeps what the program prints out of its error, since that can name a workspace's files.
func (v *Volume) run(name string, args ...string) error {
	cmd := exec.Command(program(name), args...)
	cmd.Env = []string{"LC_ALL=C"}
	cmd.ExtraFiles = []*os.File{v.file} // keeps the lock, should it outlive the daemon
	output, err := cmd.CombinedOutput()
	switch {
	case err == nil:
		return nil
	case bytes.Contains(output, []byte("No space left")), bytes.Contains(output, []byte("smaller than minimum")):
		return ErrTooSmall
	}
	return fmt.Errorf("%s: %w", name, err)
}
