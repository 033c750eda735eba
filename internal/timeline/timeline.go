// Package timeline knows who is at work in each running workspace. It has the files looked at whenever that changes,
// so that each change can be laid to a command. It also counts what agents do, and has old checkpoints removed.
package timeline

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/docker/go-units"

	"github.com/berth-ssh/berth/internal/activity"
	"github.com/berth-ssh/berth/internal/auditor"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/state"
)

// closePatience is how long a daemon that is stopping waits for a look. The next daemon makes up for it.
const closePatience = 250 * time.Millisecond

// Options are what a Timeline works with.
type Options struct {
	Backend backend.Backend
	Dir     *state.Dir
	Auditor *auditor.Auditor
	Log     *slog.Logger
	// Config returns the current configuration.
	Config func() *config.Config
}

// Timeline is safe for concurrent use.
type Timeline struct {
	Options
	// ctx ends when the daemon stops.
	ctx    context.Context
	cancel context.CancelFunc
	// expiring is full while one workspace's old checkpoints are being removed.
	expiring chan struct{}

	mu       sync.Mutex
	trackers map[*lifecycle.Run]*Tracker
	// expiries has the timer of each workspace that has something to expire.
	expiries map[string]*time.Timer
}

// New returns a timeline that knows of nobody yet.
func New(options Options) *Timeline {
	t := &Timeline{Options: options, expiring: make(chan struct{}, 1), trackers: map[*lifecycle.Run]*Tracker{}, expiries: map[string]*time.Timer{}}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	return t
}

// Of returns the tracker of a container.
func (t *Timeline) Of(run *lifecycle.Run) *Tracker {
	t.mu.Lock()
	defer t.mu.Unlock()
	tracker := t.trackers[run]
	if tracker == nil {
		tracker = newTracker(t, run)
		if run.Context().Err() == nil { // or else Ended may have come already
			t.trackers[run] = tracker
		}
	}
	return tracker
}

// Ended is for lifecycle.Hooks. It looks at the files of a container that has stopped, for the last time.
func (t *Timeline) Ended(run *lifecycle.Run, goesOn bool) {
	if tracker := t.remove(run); tracker != nil {
		tracker.close(goesOn)
	}
}

func (t *Timeline) remove(run *lifecycle.Run) *Tracker {
	t.mu.Lock()
	defer t.mu.Unlock()
	tracker := t.trackers[run]
	delete(t.trackers, run)
	return tracker
}

func (t *Timeline) all() []*Tracker {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Values(t.trackers))
}

// Close is the first step of the daemon's end. It gives the looks that are due a moment to finish.
func (t *Timeline) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closePatience)
	defer cancel()
	var looks sync.WaitGroup
	for _, tracker := range t.all() {
		looks.Go(func() { tracker.Settle(ctx) })
	}
	looks.Wait()
	t.cancel()
	t.stopExpiries()
}

// Settings are those of a workspace's checkpoints now.
func (t *Timeline) Settings(workspace string) checkpoint.Settings {
	c := t.Config().Workspace(workspace).Checkpoints
	return checkpoint.Settings{Keep: c.Keep, Space: c.Space, Exclude: c.Exclude}
}

var (
	errNotAuto  = errors.New(`checkpoints are not set to "auto" here`)
	errOnlyHost = errors.New("all of /workspace is a directory of the host, whose mount lacks `checkpoint = true`")
)

// NotAutomatic returns why agents' commands in a workspace get no checkpoints, or nil if they do.
func (t *Timeline) NotAutomatic(workspace string) error {
	settings := t.Config().Workspace(workspace)
	switch {
	case settings.Checkpoints.Mode != config.CheckpointsAuto:
		return errNotAuto
	case slices.ContainsFunc(settings.Filesystem.Mounts, func(m config.Mount) bool { return m.At == identity.Home && !m.Checkpoint }):
		return errOnlyHost
	}
	return nil
}

// Explain words an error of a workspace's checkpoints for its user. action completes "cannot ...".
func (t *Timeline) Explain(action, workspace string, err error) error {
	_, told := errors.AsType[*problem.Error](err)
	_, bad := errors.AsType[*checkpoint.RequestError](err)
	unmet, isUnmet := errors.AsType[*backend.UnmetError](err)
	switch {
	case err == nil || told || bad:
		return err
	case isUnmet:
		return problem.New(1, "cannot %s: %v", action, unmet)
	case errors.Is(err, checkpoint.ErrFull):
		return problem.New(1, "cannot %s: the files do not fit in the %s of checkpoint_space, beside the checkpoints that must stay; "+
			"delete or exclude large files, or have a person remove checkpoints or raise it", action, units.BytesSize(float64(t.Settings(workspace).Space)))
	case errors.Is(err, checkpoint.ErrDamaged):
		t.Log.Error("a workspace's checkpoints are damaged", "workspace", workspace)
		return problem.New(1, "cannot %s: a stored object is damaged; try again, which stores the present files anew, "+
			"or choose another checkpoint or other paths", action)
	case errors.Is(err, checkpoint.ErrClosed):
		return problem.Failed("cannot %s: %v", action, err)
	case errors.Is(err, context.Canceled), errors.Is(err, backend.ErrStopped), errors.Is(err, backend.ErrInterrupted):
		return problem.Failed("cannot %s: that was interrupted, or %s has stopped; try again", action, workspace)
	}
	return problem.Fault(t.Log, action, workspace, err)
}

// Count adds to what the report says of an agent. made says whether its workspace exists.
func (t *Timeline) Count(who activity.Who, made bool, counts activity.Counts) {
	path := t.Dir.Activity("")
	if made {
		path = t.Dir.Activity(who.Workspace)
	}
	_ = activity.Add(path, who, counts) // on a full disk the report lacks it, and the work goes on
}

// Totals adds up what agents have done since a time: in these workspaces, and in any that has not been made.
func (t *Timeline) Totals(workspaces []string, since time.Time) (map[activity.Who]activity.Counts, error) {
	for _, tracker := range t.all() {
		tracker.billAll()
	}
	totals := map[activity.Who]activity.Counts{}
	for _, name := range append(workspaces, "") {
		if err := activity.Sum(t.Dir.Activity(name), since, totals); err != nil {
			return nil, problem.Fault(t.Log, "read what agents have done", name, err)
		}
	}
	return totals, nil
}
