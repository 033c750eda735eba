package registry

import (
	"encoding/json"
	"slices"

	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/problem"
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

// addTask makes room for a task that has its lease. Each that runs may come to need its full share.
func (r *Registry) addTask(run *lifecycle.Run, info session.Info) error {
	limits := r.Access.Config().Limits
	room := limits.TaskOutputTotal - int64(run.Count(session.Task))*limits.TaskOutput
	var ended []*Entry
	r.locked(func() { ended = slices.Clone(r.tasks[info.Workspace]) })
	for i, e := range slices.Backward(ended) {
		room -= e.Output().DiskSize()
		if room < 0 || len(ended)-i >= maxEndedTasks {
			r.unlistTask(e)
			r.removeTask(e.Info)
		}
	}
	return r.writeTask(storedTask{Info: info})
}

func (r *Registry) unlistTask(e *Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	tasks := r.tasks[e.Workspace]
	if i := slices.Index(tasks, e); i >= 0 { // another start may have made room too
		r.tasks[e.Workspace] = slices.Delete(tasks, i, i+1)
		r.unlist(e)
	}
}

func (r *Registry) writeTask(task storedTask) error {
	data, _ := json.Marshal(task) // nothing in it can fail
	return r.Dir.WriteTask(task.Workspace, task.ID, data)
}

func (r *Registry) storeOutcome(info session.Info, outcome session.Outcome) {
	if err := r.writeTask(storedTask{info, &outcome}); err != nil {
		_ = problem.Fault(r.Log, "store how a task ended", info.Workspace, err) // logged there
	}
}

func (r *Registry) removeTask(info session.Info) {
	if info.Kind == session.Task {
		r.Backend.TaskOutput(info.Workspace, info.ID).Remove()
		r.Dir.RemoveTask(info.Workspace, info.ID)
	}
}

// loadTasks lists a workspace's stored tasks, except for those that go on. One with no outcome was lost.
func (r *Registry) loadTasks(workspace string, goesOn map[string]bool) {
	var tasks []storedTask
	for id, data := range r.Dir.Tasks(workspace) {
		var task storedTask
		if json.Unmarshal(data, &task) != nil || task.ID != id {
			r.Log.Error("cannot read a task", "workspace", workspace, "session", id)
		} else if !goesOn[id] {
			task.Workspace = workspace
			tasks = append(tasks, task)
		}
	}
	slices.SortFunc(tasks, func(a, b storedTask) int { return a.Started.Compare(b.Started) })
	for _, task := range tasks {
		if task.Outcome == nil {
			task.Outcome = new(lost())
			r.storeOutcome(task.Info, *task.Outcome)
		}
		e := r.endedEntry(session.Over(task.Info, *task.Outcome, r.Backend.TaskOutput(workspace, task.ID)))
		r.locked(func() {
			r.tasks[workspace] = append(r.tasks[workspace], e)
			r.list(e)
		})
	}
}
