package container

import (
	"fmt"
	"syscall"
	"time"

	"github.com/docker/go-units"

	"github.com/berth-ssh/berth/container/internal/cgroup"
)

// watchInterval paces the look at a container that has sessions. It is a poll because cgroup v1 and v2 do
// not announce refused forks alike. While nothing starts and no fork is refused, it slows to quietInterval.
const (
	watchInterval = time.Second
	quietInterval = 16 * time.Second
)

// LimitError says that a container's sessions have used up one of its limits.
type LimitError struct {
	// Name is "memory", "pids" or "terminals".
	Name string
	// Value is the limit, for people to read.
	Value string
}

func (e *LimitError) Error() string { return fmt.Sprintf("the %s limit of %s", e.Name, e.Value) }

func (c *Container) memoryLimit() *LimitError {
	return &LimitError{"memory", units.BytesSize(float64(c.record.Memory))}
}

func (c *Container) pidsLimit() *LimitError { return &LimitError{"pids", fmt.Sprint(c.record.Pids)} }

// watch is the state of the periodic look. The container's mutex guards it.
type watch struct {
	timer        *time.Timer // nil while there are no sessions
	interval     time.Duration
	refusedForks uint64
	// choked is set when forks were refused and the limit stayed all but used up.
	choked bool
}

func (w *watch) stop() {
	if w.timer != nil {
		w.timer.Stop()
	}
}

// track registers a session and makes sure that the container is watched. c.mu is held.
func (c *Container) track(p *Process) {
	p.before = c.strain.Read()
	p.alone = len(c.processes) == 0
	for _, other := range c.processes {
		other.alone = false
	}
	c.processes[p.id] = p
	if c.watch.timer == nil {
		c.watch = watch{timer: time.AfterFunc(watchInterval, c.look), refusedForks: p.before.RefusedForks}
	} else if c.watch.interval > watchInterval {
		c.watch.timer.Reset(watchInterval)
	}
	c.watch.interval = watchInterval
}

// look removes the cgroups of sessions that have emptied. If the process limit
// has stayed exhausted since the last look, it kills the session that holds the
// most: the kernel would not, and nobody could start a shell to do it.
func (c *Container) look() {
	defer c.followEtc()
	defer c.balance()
	if culprit := c.review(); culprit != nil {
		_ = culprit.Kill() // the next refused fork brings another try
	}
}

// review is the part of look that needs the mutex. It returns the session to kill, if any.
func (c *Container) review() (culprit *Process) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.processes {
		c.collect(p)
	}
	if len(c.processes) == 0 {
		c.watch.timer = nil
		return nil
	}
	refused := c.strain.Read().RefusedForks
	pressed := c.watch.choked || refused > c.watch.refusedForks
	choked := pressed && c.tree.Tasks() >= c.record.Pids*9/10
	if choked && c.watch.choked {
		culprit, choked = c.largest(), false
		culprit.killedForPids = true
	}
	c.watch.refusedForks, c.watch.choked = refused, choked
	c.watch.interval = min(2*c.watch.interval, quietInterval)
	if pressed || c.lingering() {
		c.watch.interval = watchInterval
	}
	c.watch.timer.Reset(c.watch.interval)
	return culprit
}

// lingering reports whether a session's end can be found only by looking. A gate announces its own.
func (c *Container) lingering() bool {
	for _, p := range c.processes {
		if p.exited && p.gate == nil {
			return true
		}
	}
	return false
}

func (c *Container) largest() (largest *Process) {
	most := -1
	for _, p := range c.processes {
		if n := p.group.Tasks(); n > most {
			largest, most = p, n
		}
	}
	return largest
}

// describeExit adds the limit that the session ran into. The counters are the
// whole container's, so a process that succeeded is named only when nothing
// else ran beside it. c.mu is held.
func (c *Container) describeExit(p *Process, status syscall.WaitStatus) Exit {
	exit := exitFrom(status)
	switch {
	case p.killedForPids:
		exit.Limit, exit.KilledByLimit = c.pidsLimit(), true
	case status != 0 || p.alone:
		exit.Limit = c.reached(p.before)
		// A shell reports a child's SIGKILL as 128 + 9.
		killed := exit.Signal == syscall.SIGKILL || exit.Code == 128+int(syscall.SIGKILL)
		exit.KilledByLimit = killed && exit.Limit != nil && exit.Limit.Name == "memory"
	}
	return exit
}

func (c *Container) reached(before cgroup.Strain) *LimitError {
	switch now := c.strain.Read(); {
	case now.OOMKills > before.OOMKills:
		return c.memoryLimit()
	case now.RefusedForks > before.RefusedForks:
		return c.pidsLimit()
	}
	return nil
}
