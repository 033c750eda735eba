package state

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/disk"
	"github.com/berth-ssh/berth/internal/names"
)

const (
	workspacesDir = "workspaces"
	workspaceFile = "workspace.json"
	homeDir       = "home"
	// scrapPrefix marks a workspace that is half made or half deleted. No name starts with a dot.
	scrapPrefix = ".scrap-"
)

// Workspace is what is kept of a workspace besides its files.
type Workspace struct {
	Name    string    `json:"-"`
	Creator string    `json:"creator"`
	Created time.Time `json:"created"`
	// FirstID starts its range of host uids and gids, which own its files.
	FirstID int `json:"first_id"`
}

// MachineID is the workspace's own for as long as it exists, also when the state directory is restored elsewhere.
func (w Workspace) MachineID() string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendln(nil, w.Name, w.Created.UnixNano(), w.FirstID)))
}

// Home is the directory that a workspace sees as /workspace.
func (d *Dir) Home(name string) string { return d.join(workspacesDir, name, homeDir) }

// Checkpoints is the directory of a workspace's checkpoints.
func (d *Dir) Checkpoints(name string) string { return d.join(workspacesDir, name, "checkpoints") }

// Activity is the file that counts what agents did in a workspace. With "", it is the one for workspaces that had not been made.
func (d *Dir) Activity(name string) string {
	const file = "activity.jsonl"
	if name == "" {
		return d.join(file)
	}
	return d.join(workspacesDir, name, file)
}

// WorkspaceFile is the file that holds a Workspace.
func (d *Dir) WorkspaceFile(name string) string { return d.join(workspacesDir, name, workspaceFile) }

// Workspaces lists the workspaces, and the paths of scraps: what an earlier daemon left half made or half deleted.
func (d *Dir) Workspaces() (workspaces, scraps []string, err error) {
	entries, err := os.ReadDir(d.join(workspacesDir))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), scrapPrefix) {
			scraps = append(scraps, d.join(workspacesDir, entry.Name()))
		} else if name, _ := names.Parse(entry.Name()); name == entry.Name() {
			workspaces = append(workspaces, name)
		}
	}
	return workspaces, scraps, err
}

// ReadWorkspace returns what CreateWorkspace stored. The error can be ErrDamaged.
func (d *Dir) ReadWorkspace(name string) (Workspace, error) {
	w := Workspace{Name: name}
	data, err := os.ReadFile(d.WorkspaceFile(name))
	if err == nil && (json.Unmarshal(data, &w) != nil || w.FirstID <= 0) {
		err = fmt.Errorf("%s is %w", d.WorkspaceFile(name), ErrDamaged)
	}
	return w, err
}

// CreateWorkspace makes all of a workspace or nothing. owner is the host uid and gid of its user.
// fill may put files in its home.
func (d *Dir) CreateWorkspace(w Workspace, owner int, fill func(home *os.File) error) error {
	data, err := json.Marshal(w)
	if err != nil {
		return err
	}
	scrap := d.newScrap()
	if err := os.Mkdir(scrap, 0o700); err != nil {
		return err
	}
	defer disk.RemoveTree(scrap) //nolint:errcheck // or else the next daemon does
	home := filepath.Join(scrap, homeDir)
	if err := os.Mkdir(home, 0o755); err != nil {
		return err
	}
	if err := errors.Join(os.Chmod(home, 0o755), os.Chown(home, owner, owner)); err != nil {
		return err
	}
	if err := disk.WriteFile(filepath.Join(scrap, workspaceFile), append(data, '\n'), 0o600); err != nil {
		return err
	}
	dir, err := os.Open(home)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := fill(dir); err != nil {
		return err
	}
	return disk.Rename(scrap, d.join(workspacesDir, w.Name))
}

// ScrapWorkspace frees the name of a workspace whose container has stopped. It returns where its files now are, for the caller to remove.
func (d *Dir) ScrapWorkspace(name string) (scrap string, err error) {
	scrap = d.newScrap()
	err = disk.Rename(d.Files(name), scrap)
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) { // even a new name can need space
		err = disk.RemoveTree(d.Files(name))
	}
	return scrap, err
}

func (d *Dir) newScrap() string { return d.join(workspacesDir, scrapPrefix+rand.Text()) }
