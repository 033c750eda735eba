package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const progressFile = "progress.json"

// Progress is how far a workspace has come, from its setup to its deletion.
type Progress struct {
	// SetUp is set once nothing remains of `setup`.
	SetUp bool `json:"set_up"`
	// SetupTask is the latest attempt, and SetupIn the start of the container that it was made in.
	SetupTask string    `json:"setup_task,omitempty"`
	SetupIn   time.Time `json:"setup_in,omitzero"`
	// OnStartIn is the start of the latest container in which `on_start` was run.
	OnStartIn time.Time `json:"on_start_in,omitzero"`
	// Stopped is the daemon's running time that counts toward `delete_after`, which was DeleteAfter all that while.
	Stopped     time.Duration `json:"stopped,omitempty"`
	DeleteAfter time.Duration `json:"delete_after,omitempty"`
	LastStop    Stop          `json:"last_stop,omitzero"`
}

// Stop is when and why a workspace's container ended. Reason and By are as in the audit trail.
type Stop struct {
	Time   time.Time `json:"time"`
	Reason string    `json:"reason"`
	By     string    `json:"by,omitempty"`
}

// ReadProgress takes a workspace with no record of it as new only if it is empty.
func (d *Dir) ReadProgress(name string) (p Progress, stored bool, err error) {
	path := d.join(workspacesDir, name, progressFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if home, err := os.Open(d.Home(name)); err == nil {
			defer home.Close()
			names, _ := home.Readdirnames(1)
			p.SetUp = len(names) > 0
		}
		return p, false, nil
	}
	if err == nil && json.Unmarshal(data, &p) != nil {
		return Progress{SetUp: true}, false, fmt.Errorf("%s is damaged", path)
	}
	return p, err == nil, err
}

// WriteProgress replaces what ReadProgress returns.
func (d *Dir) WriteProgress(name string, p Progress) error {
	data, err := json.Marshal(p)
	if err == nil {
		_, err = d.WriteFile(filepath.Join(workspacesDir, name, progressFile), append(data, '\n'), 0o600)
	}
	return err
}
