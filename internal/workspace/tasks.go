package workspace

import (
	"encoding/json"
	"os"
	"slices"

	"github.com/berth-ssh/berth/internal/session"
)

// maxEndedTasks is how many a workspace keeps, however little they printed.
const maxEndedTasks = 100

// storedTask is the file beside a task's output.
type storedTask struct {
	session.Info
	// Outcome is nil while it runs.
	Outcome *session.Outcome `json:"outcome,omitempty"`
}

// addTask makes room for a task that hold has counted: each that runs may come to need its full share.
func (c *Core) addTask(w *workspace, info session.Info) error {
	limits := c.Config().Limits
	c.mu.Lock()
	room, ended := limits.TaskOutputTotal-int64(w.run.kinds[session.Task])*limits.TaskOutput, slices.Clone(w.tasks)
	c.mu.Unlock()
	for i, e := range slices.Backward(ended) {
		if file, err := os.Stat(c.dir.TaskOutput(w.name, e.ID)); err == nil {
			room -= file.Size()
		}
		if room < 0 || len(ended)-i >= maxEndedTasks {
			c.removeTask(e.Info)
			c.mu.Lock()
			w.tasks = slices.DeleteFunc(w.tasks, func(other *entry) bool { return other == e })
			c.unlist(e)
			c.mu.Unlock()
		}
	}
	data, _ := json.Marshal(storedTask{Info: info}) // nothing in it can fail
	return c.dir.WriteTask(w.name, info.ID, data)
}

func (c *Core) storeTask(info session.Info, outcome *session.Outcome) {
	data, _ := json.Marshal(storedTask{info, outcome})
	if err := c.dir.WriteTask(info.Workspace, info.ID, data); err != nil {
		_ = c.fault("store how a task ended", info.Workspace, err) // logged there
	}
}

func (c *Core) removeTask(info session.Info) {
	if info.Kind == session.Task {
		c.dir.RemoveTask(info.Workspace, info.ID)
	}
}

// loadTasks lists the stored tasks that were not adopted. One with no outcome was lost.
func (c *Core) loadTasks(w *workspace) {
	var tasks []storedTask
	for id, data := range c.dir.Tasks(w.name) {
		var task storedTask
		if json.Unmarshal(data, &task) != nil || task.ID != id {
			c.log.Error("cannot read a task", "workspace", w.name, "session", id)
			continue
		}
		task.Workspace = w.name
		tasks = append(tasks, task)
	}
	slices.SortFunc(tasks, func(a, b storedTask) int { return a.Started.Compare(b.Started) })
	for _, task := range tasks {
		c.mu.Lock()
		adopted := c.known[task.ID]
		c.mu.Unlock()
		if adopted != nil && adopted.HasOutput() {
			continue
		}
		if task.Outcome == nil {
			task.Outcome = new(lost())
			c.storeTask(task.Info, task.Outcome)
		}
		e := &entry{workspace: w, Session: session.Over(task.Info, *task.Outcome, session.StoredOutput(c.dir.TaskOutput(w.name, task.ID)))}
		c.mu.Lock()
		w.tasks = append(w.tasks, e)
		c.list(e)
		c.mu.Unlock()
	}
}
