package state

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/berth-ssh/berth/internal/disk"
)

const packagesFile = "packages"

// WorkspacesDir is where the state directory at path has a directory for each workspace.
func WorkspacesDir(path string) string { return filepath.Join(path, workspacesDir) }

// Files is the directory with all that a workspace has.
func (d *Dir) Files(name string) string { return d.join(workspacesDir, name) }

// System holds the packages that were installed in a workspace, and their downloads.
func (d *Dir) System(name string) string { return d.join(workspacesDir, name, "system") }

// Disk holds both Home and System of a workspace whose disk is capped.
func (d *Dir) Disk(name string) string { return d.join(workspacesDir, name, "disk.ext4") }

// PackageNote returns what SetPackageNote was last given.
func (d *Dir) PackageNote(name string) string {
	data, _ := os.ReadFile(d.join(workspacesDir, name, packagesFile))
	return string(data)
}

// SetPackageNote says what is installed in System. To set it to "" needs no space.
func (d *Dir) SetPackageNote(name, note string) error {
	path := d.join(workspacesDir, name, packagesFile)
	if note != "" {
		return disk.WriteFile(path, []byte(note), 0o600)
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
