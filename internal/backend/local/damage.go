package local

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/state"
)

// Describe implements backend.Backend.
func (b *Backend) Describe(name string) backend.Workspace {
	record, err := b.dir.ReadWorkspace(name)
	w := backend.Workspace{Name: name, Creator: record.Creator, Created: record.Created}
	if err != nil {
		w.Damage = b.recordDamage(name, err)
	} else {
		w.Damage = b.filesDamage(name)
	}
	return w
}

func (b *Backend) recordDamage(name string, err error) string {
	how := "cannot be read"
	switch {
	case errors.Is(err, fs.ErrNotExist):
		how = "is missing"
	case errors.Is(err, state.ErrDamaged):
		how = "is damaged"
	}
	mend := "restore it from a backup"
	if id := b.firstID(name); id != 0 {
		mend += fmt.Sprintf(`, write {"first_id":%d} into it to keep the files`, id)
	} else if os.Geteuid() != 0 { // where there is only one uid, any range does
		mend += fmt.Sprintf(`, write {"first_id":%d} into it to keep the files`, firstHostID)
	}
	return b.damage(name, b.dir.WorkspaceFile(name), how, mend)
}

// filesDamage keeps a workspace from starting with an empty home or disk in place of one that has gone.
func (b *Backend) filesDamage(name string) string {
	const restore = "restore it from a backup"
	switch err := checkDisk(b.dir.Disk(name)); {
	case err == nil:
		return ""
	case !errors.Is(err, fs.ErrNotExist):
		return b.damage(name, b.dir.Disk(name), "is damaged", "repair it with e2fsck, "+restore)
	}
	switch home, err := os.Lstat(b.dir.Home(name)); {
	case err != nil:
		return b.damage(name, b.dir.Home(name), "is missing", restore)
	case os.Geteuid() == 0 && ownerOf(home) == 0 && isEmpty(b.dir.Home(name)): // as the files leave it when they move into a disk
		return b.damage(name, b.dir.Disk(name), "is missing, and holds the files", restore)
	}
	return ""
}

func isEmpty(path string) bool {
	dir, err := os.Open(path)
	if err != nil {
		return false
	}
	defer dir.Close()
	_, err = dir.Readdirnames(1)
	return errors.Is(err, io.EOF)
}

func (b *Backend) damage(name, path, how, mend string) string {
	path, _ = filepath.Rel(b.dir.Path, path) // where the state directory is, is the host's business
	return fmt.Sprintf("%s in the state directory %s; an operator can %s, or run `berth workspace delete %s`", path, how, mend, name)
}
