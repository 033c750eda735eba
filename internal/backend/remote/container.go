package remote

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/credential"
	"github.com/berth-ssh/berth/internal/intercept"
	"github.com/berth-ssh/berth/internal/link"
)

// usageAge is how old the figures of Usage may be before they are asked for again.
const usageAge = time.Second

var errNoPackages = &backend.UnmetError{Reason: "a pod has only one uid; use an `image` that has the package, or install it in the home directory with pip, npm or go"}

// Place is what a container needs of whoever has placed its pod.
type Place struct {
	// TaskOutput returns the file for the server's copy of a task's output.
	TaskOutput func(id string) string
	// Fork makes a workspace, and has fill put files on the volume of its pod.
	Fork func(ctx context.Context, w backend.Workspace, fill func(*Pod) error) error
	// Hold keeps the pod until release is called.
	Hold func() (release func())
}

// container is a backend.Container. Stop and Release leave the pod to its owner.
type container struct {
	pod     *Pod
	peer    *link.Peer
	place   Place
	running running
	// networked is closed once broker is set.
	networked chan struct{}
	// life ends when it has ended or been released.
	life context.Context
	end  context.CancelFunc

	mu        sync.Mutex
	survivors []survivor
	processes map[string]*process
	broker    intercept.Broker
	// afterExit has, by token, what waits for the end of an exec's process.
	afterExit map[uint64]func(*backend.Exit)
	lastToken uint64
	// measured is when the usage in running was last asked for.
	measured time.Time

	// telling keeps the pod's hosts, which it guards, from being replaced by older ones.
	telling sync.Mutex
	hosts   []credential.Host
}

func (p *Pod) newContainer(place Place, r running) *container {
	c := &container{
		pod: p, peer: p.peer, place: place, running: r, measured: time.Now(), networked: make(chan struct{}),
		processes: map[string]*process{}, afterExit: map[uint64]func(*backend.Exit){},
	}
	c.life, c.end = context.WithCancel(p.peer.Context())
	c.peer.Handle(slices.Concat(c.gateHandlers(), c.brokerHandlers())...)
	go func() {
		_, _ = awaitEnd.Call(c.life, c.peer, none{})
		c.end()
		c.endExecs()
	}()
	return c
}

func (c *container) locked(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

func (c *container) Started() time.Time      { return c.running.Started }
func (c *container) Image() string           { return c.running.Image }
func (*container) MountPoints() []string     { return nil }
func (*container) CanTrust() bool            { return true }
func (*container) CanInstall() error         { return errNoPackages }
func (*container) HasPackages([]string) bool { return false }
func (c *container) Done() <-chan struct{}   { return c.life.Done() }
func (c *container) Loss() error             { return c.pod.Loss() }

func (*container) Install(context.Context, backend.Installation, io.Writer) error {
	return errNoPackages
}

func (c *container) Foreign() (foreign, busy bool) {
	foreign = c.pod.found.Version != version
	return foreign, foreign
}

// Usage never waits, since a list of all workspaces asks each. So it gives what the last call has brought.
func (c *container) Usage() backend.Usage {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.measured) > usageAge && c.peer.Up() {
		c.measured = time.Now()
		go func() {
			if u, err := usage.Try(c.peer, patience, none{}); err == nil {
				c.locked(func() { c.running.Usage = u })
			}
		}()
	}
	return c.running.Usage
}

// Activity waits for a broken link, so that nothing is stopped as idle meanwhile.
func (c *container) Activity() backend.Activity {
	a, _ := activity.Call(c.life, c.peer, none{}) // or else it has ended
	return a
}

func (c *container) Denied() (all []backend.Denial) {
	if c.peer.Up() {
		all, _ = denied.Try(c.peer, glance, none{})
	}
	return all
}

func (c *container) Refresh() {
	changed := c.tellHosts()
	var processes []*process
	c.locked(func() { processes = slices.Collect(maps.Values(c.processes)) })
	for _, p := range processes {
		changed = p.tellBrief() || changed
	}
	if changed { // the answer comes after those have been taken in
		_, _ = sealed.Try(c.peer, patience, none{})
	}
}

// Stop cannot fail: whatever it leaves goes with the pod.
func (c *container) Stop() error {
	defer c.end()
	if _, err := stop.Try(c.peer, stopPatience, none{}); errors.Is(err, link.ErrNoAnswer) {
		c.pod.Close(nil) // so that nothing else waits for it
	}
	return nil
}

func (c *container) Release() { c.pod.Close(nil) }

// stopped is the error of what the container's end has cut short.
func (c *container) stopped(err error) error {
	if err != nil && c.life.Err() != nil {
		return backend.ErrStopped
	}
	return inWords(err)
}
