package state

import (
	"os"
	"strings"

	"github.com/berth-ssh/berth/internal/disk"
)

const (
	tasksDir   = "tasks"
	journalDir = "journal"
)

// Journal is the directory of a workspace's journal.
func (d *Dir) Journal(workspace string) string { return d.join(workspacesDir, workspace, journalDir) }

// TaskOutput is the file of a task's output. Its directory is there after WriteTask.
func (d *Dir) TaskOutput(workspace, id string) string { return d.taskFile(workspace, id+".out") }

func (d *Dir) taskFile(workspace, name string) string {
	return d.join(workspacesDir, workspace, tasksDir, name)
}

// WriteTask replaces what is kept of a task besides its output.
func (d *Dir) WriteTask(workspace, id string, data []byte) error {
	if err := d.MakeTasksDir(workspace); err != nil {
		return err
	}
	return disk.WriteFile(d.taskFile(workspace, id+".json"), append(data, '\n'), 0o600)
}

// MakeTasksDir makes the directory of TaskOutput, unless it is there.
func (d *Dir) MakeTasksDir(workspace string) error {
	if err := os.Mkdir(d.taskFile(workspace, ""), 0o700); !os.IsExist(err) {
		return err
	}
	return nil
}

// RemoveTasks removes all that a workspace's tasks have left.
func (d *Dir) RemoveTasks(workspace string) error { return os.RemoveAll(d.taskFile(workspace, "")) }

// RemoveTask undoes WriteTask. Remove the output first, so that none is ever left that Tasks does not lead to.
func (d *Dir) RemoveTask(workspace, id string) { _ = os.Remove(d.taskFile(workspace, id+".json")) }

// Tasks returns what WriteTask wrote, by ID. What cannot be read is there as nil.
func (d *Dir) Tasks(workspace string) map[string][]byte {
	tasks := map[string][]byte{}
	entries, _ := os.ReadDir(d.taskFile(workspace, ""))
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			tasks[id], _ = os.ReadFile(d.taskFile(workspace, entry.Name()))
		}
	}
	return tasks
}
