// Package state owns the layout of the state directory. docs/architecture.md lists its files.
package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/disk"
)

const (
	formatVersion = 1
	formatFile    = "format"
	// spareFile is given up when a change of rights meets a full disk.
	spareFile = "spare"
	spareSize = 256 << 10
)

// ErrDamaged is for a file that can be read, but makes no sense.
var ErrDamaged = errors.New("damaged")

// AuditDir is where the state directory at path keeps its audit trail.
func AuditDir(path string) string { return filepath.Join(path, "audit") }

// Dir is a state directory, held by one daemon.
type Dir struct {
	// Path is absolute and has no links.
	Path string
	lock *os.File
}

// Open takes the state directory at path, making it if need be.
func Open(path string) (*Dir, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		// Others may pass through, to the ssh_config and known_hosts in it, but not list it.
		if err := errors.Join(os.MkdirAll(path, 0o755), os.Chmod(path, 0o711)); err != nil {
			return nil, fmt.Errorf("make the state directory: %w", err)
		}
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	// The lock is on the directory itself, so it needs no space and ends with the process.
	lock, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, fmt.Errorf("open the state directory: %w", err)
	}
	d := &Dir{Path: path, lock: lock}
	if err := d.prepare(); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Dir) prepare() error {
	switch err := unix.Flock(int(d.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); {
	case errors.Is(err, unix.EWOULDBLOCK):
		return fmt.Errorf("another berth daemon is already running on %s; stop it, or give this one another --state-dir", d.Path)
	case err != nil:
		return fmt.Errorf("lock %s: %w", d.Path, err)
	}
	if err := d.checkFormat(); err != nil {
		return err
	}
	for _, name := range []string{hostKeysDir, workspacesDir} {
		if err := os.MkdirAll(d.join(name), 0o700); err != nil {
			return err
		}
	}
	d.keepSpare()
	return nil
}

func (d *Dir) checkFormat() error {
	data, err := os.ReadFile(d.join(formatFile))
	if errors.Is(err, fs.ErrNotExist) {
		return disk.WriteFile(d.join(formatFile), fmt.Appendln(nil, formatVersion), 0o644)
	}
	if err != nil {
		return err
	}
	switch version, err := strconv.Atoi(strings.TrimSpace(string(data))); {
	case err != nil || version < 1:
		return fmt.Errorf("%s does not hold a format version; if this is berth's state directory, write %d into that file",
			d.join(formatFile), formatVersion)
	case version > formatVersion:
		return fmt.Errorf("%s has format version %d, and this berth knows only %d; upgrade berth", d.Path, version, formatVersion)
	}
	return nil
}

// Close lets another daemon take the directory.
func (d *Dir) Close() error { return d.lock.Close() }

func (d *Dir) join(names ...string) string {
	return filepath.Join(append([]string{d.Path}, names...)...)
}

func (d *Dir) keepSpare() {
	if file, err := os.OpenFile(d.join(spareFile), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_ = unix.Fallocate(int(file.Fd()), 0, 0, spareSize) // the next write tries again
		file.Close()
	}
}

// WriteFile replaces a file of the state directory, unless it already holds data.
func (d *Dir) WriteFile(name string, data []byte, mode fs.FileMode) (path string, err error) {
	path = d.join(name)
	if old, err := os.ReadFile(path); err == nil && string(old) == string(data) {
		return path, nil
	}
	defer d.keepSpare()
	err = disk.WriteFile(path, data, mode)
	if errors.Is(err, unix.ENOSPC) && os.Remove(d.join(spareFile)) == nil {
		err = disk.WriteFile(path, data, mode)
	}
	return path, err
}

// readOrMake returns a secret that is made once and kept.
func (d *Dir) readOrMake(name string, generate func() ([]byte, error)) ([]byte, error) {
	data, err := os.ReadFile(d.join(name))
	if !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	if data, err = generate(); err == nil {
		_, err = d.WriteFile(name, data, 0o600)
	}
	return data, err
}

// readJSON leaves into as it is if there is no such file. remedy says what to do about a damaged one.
func (d *Dir) readJSON(name string, into any, remedy string) error {
	data, err := os.ReadFile(d.join(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s is damaged (%w); %s", d.join(name), err, remedy)
	}
	return nil
}

func (d *Dir) writeJSON(name string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err == nil {
		_, err = d.WriteFile(name, append(data, '\n'), 0o600)
	}
	return err
}
