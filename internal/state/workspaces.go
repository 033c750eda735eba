package state

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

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

// Home is the directory that a workspace sees as /workspace.
func (d *Dir) Home(name string) string { return d.join(workspacesDir, name, homeDir) }

// Workspaces lists the workspaces, and clears away what a crash left of others.
// One that cannot be read is returned among the problems, and left as it is.
func (d *Dir) Workspaces() (workspaces []Workspace, problems []error, err error) {
	entries, err := os.ReadDir(d.join(workspacesDir))
	for _, entry := range entries {
		var problem error
		if strings.HasPrefix(entry.Name(), scrapPrefix) {
			problem = disk.RemoveTree(d.join(workspacesDir, entry.Name()))
		} else if name, _ := names.Parse(entry.Name()); name == entry.Name() {
			var w Workspace
			if w, problem = d.readWorkspace(name); problem == nil {
				workspaces = append(workspaces, w)
			}
		}
		if problem != nil {
			problems = append(problems, problem)
		}
	}
	return workspaces, problems, err
}

func (d *Dir) readWorkspace(name string) (Workspace, error) {
	w := Workspace{Name: name}
	path := d.join(workspacesDir, name, workspaceFile)
	data, err := os.ReadFile(path)
	if err == nil && (json.Unmarshal(data, &w) != nil || w.FirstID <= 0) {
		err = fmt.Errorf("%s is damaged", path)
	}
	return w, err
}

// CreateWorkspace makes all of a workspace or nothing. owner is the host uid and gid of its user.
func (d *Dir) CreateWorkspace(w Workspace, owner int) error {
	data, err := json.Marshal(w)
	if err != nil {
		return err
	}
	scrap := d.newScrap()
	if err := os.Mkdir(scrap, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(scrap)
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
	return disk.Rename(scrap, d.join(workspacesDir, w.Name))
}

// DeleteWorkspace removes a workspace whose container has stopped. Once gone is
// true the name is free, even if some files could not be removed yet.
func (d *Dir) DeleteWorkspace(name string) (gone bool, err error) {
	scrap := d.newScrap()
	if err := disk.Rename(d.join(workspacesDir, name), scrap); err != nil {
		// Even a new name can need space. Free some, and try again.
		if err := disk.RemoveTree(d.Home(name)); err != nil {
			return false, err
		}
		scrap = d.join(workspacesDir, name)
	}
	return true, disk.RemoveTree(scrap)
}

func (d *Dir) newScrap() string { return d.join(workspacesDir, scrapPrefix+rand.Text()) }
