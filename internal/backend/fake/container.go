package fake

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/intercept"
)

// Container is a running sandbox, as a test sees it.
type Container struct {
	b                 *Backend
	name, image, seal string
	started           time.Time
	life              context.Context
	die               context.CancelFunc

	// The backend's mutex guards the rest.
	programs []*Program
	network  config.Network
	packages []string
	foreign  bool
}

// Crash ends the container unasked, as a reboot or the death of its guest would.
func (c *Container) Crash() { c.die() }

// MakeForeign gives it the guest of another release.
func (c *Container) MakeForeign() { c.b.locked(func() { c.foreign = true }) }

// Programs lists all that have been started in it, oldest first.
func (c *Container) Programs() []*Program {
	c.b.mu.Lock()
	defer c.b.mu.Unlock()
	return slices.Clone(c.programs)
}

// Network is the profile that was set last.
func (c *Container) Network() config.Network {
	c.b.mu.Lock()
	defer c.b.mu.Unlock()
	return c.network
}

func (c *Container) remove() {
	c.die()
	c.b.locked(func() { delete(c.b.containers, c.name) })
}

func (c *Container) pass(step Step) error { return c.b.pass(c.life, step, c.name) }

// living lists the programs of which anything is left.
func (c *Container) living() []*Program {
	return slices.DeleteFunc(c.Programs(), func(p *Program) bool { return !p.Alive() })
}

// link is one daemon's backend.Container.
type link struct {
	adopted atomic.Bool
	*Container
	// ctx ends with the container, or when the daemon lets go of it.
	ctx     context.Context
	release context.CancelFunc
}

func (c *Container) connect() *link {
	l := &link{Container: c}
	l.ctx, l.release = context.WithCancel(c.life)
	return l
}

func (l *link) Started() time.Time    { return l.started }
func (l *link) Image() string         { return l.image }
func (*link) MountPoints() []string   { return nil }
func (*link) Usage() backend.Usage    { return backend.Usage{} }
func (*link) Refresh()                {}
func (*link) Loss() error             { return nil }
func (*link) CanInstall() error       { return nil }
func (l *link) Done() <-chan struct{} { return l.ctx.Done() }
func (l *link) Release()              { l.release() }

func (l *link) Activity() (a backend.Activity) {
	for _, p := range l.living() {
		l.b.locked(func() {
			a = backend.Activity{Processes: a.Processes + 1, CPU: a.CPU + p.effort.CPU, Written: a.Written + p.effort.Written, Marked: a.Marked || p.marked}
		})
	}
	return a
}

func (l *link) Stop() error {
	defer l.remove()
	return l.b.pass(context.Background(), Stop, l.name)
}

func (l *link) Foreign() (foreign, busy bool) {
	l.b.locked(func() { foreign = l.foreign })
	return foreign, len(l.living()) > 0
}

func (l *link) Adopted() (all []backend.Adopted) {
	if foreign, _ := l.Foreign(); foreign || l.adopted.Swap(true) {
		return nil
	}
	for _, p := range l.Programs() {
		if p.kept() {
			all = append(all, l.attach(p))
		}
	}
	return all
}

func (l *link) CanTrust() bool { return true }

func (l *link) SetNetwork(network config.Network, _ config.Egress, _ intercept.Broker) error {
	if err := l.b.pass(l.ctx, SetNetwork, l.name); err != nil {
		return err
	}
	l.b.locked(func() { l.network = network })
	return nil
}

// Denied has the one lookup that a workspace with no network is refused.
func (l *link) Denied() []backend.Denial {
	if l.Network().Open() {
		return nil
	}
	return []backend.Denial{{Host: "example.com", Reason: "no-network", Entry: "example.com", Count: 1, Last: l.started}}
}

func (l *link) HasPackages(packages []string) bool {
	l.b.mu.Lock()
	defer l.b.mu.Unlock()
	return slices.Equal(l.packages, packages)
}

func (l *link) Install(ctx context.Context, request backend.Installation, output io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.ctx, cancel)()
	fmt.Fprintln(output, "installing", request.Packages)
	err := l.b.pass(ctx, Install, l.name)
	switch {
	case l.ctx.Err() != nil:
		return backend.ErrStopped
	case err == nil && request.Configured:
		l.b.locked(func() { l.packages = request.Packages })
	}
	return err
}

// Dial finds nothing listening.
func (l *link) Dial(_, _ string) (backend.Conn, error) {
	if err := l.pass(Dial); err != nil {
		return nil, err
	}
	return nil, &backend.SocketError{Reason: "connection refused"}
}

func (l *link) Listen(_, _ string, _ func(backend.Listener, backend.Conn)) (backend.Listener, error) {
	ctx, cancel := context.WithCancel(l.ctx)
	return listener{ctx, cancel}, nil
}

// listener accepts nothing.
type listener struct {
	context.Context
	cancel context.CancelFunc
}

func (listener) Port() int { return 0 }
func (l listener) Close()  { l.cancel() }
