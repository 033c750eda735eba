package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"net"
	"slices"
	"sync"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/image"
	"github.com/berth-ssh/berth/internal/link"
	"github.com/berth-ssh/berth/internal/state"
)

// Host serves one workspace to one server after another. Set its exported fields, and call Serve.
type Host struct {
	// Name is the workspace's. Backend and Dir are on its volume.
	Name    string
	Backend backend.Backend
	Dir     *state.Dir
	// Start is Backend.Start, with an image that has been unpacked already, or the zero one.
	Start func(ctx context.Context, name string, cfg *config.Config, root image.Image) (backend.Container, error)
	// Screen makes the part of the gate that needs no server.
	Screen func(brief []byte) backend.Screen

	// life ends with Serve.
	life   context.Context
	broker broker

	mu sync.Mutex
	// server is the present one, or nil. changed is closed when that changes.
	server  *link.Peer
	changed chan struct{}
	// box is nil until it has been started, which happens once.
	box       backend.Container
	stopping  bool
	processes map[string]*hosted
}

// Serve answers until listener is closed. It then stops the container.
func (h *Host) Serve(listener net.Listener, identity *tls.Config) error {
	life, end := context.WithCancel(context.Background())
	h.life, h.changed, h.processes = life, make(chan struct{}), map[string]*hosted{}
	h.broker.host = h
	if err := h.clearUp(); err != nil {
		end()
		return err
	}
	(&link.Acceptor{TLS: identity, Errors: errorCodec{}, Linked: h.linked}).Accept(listener)
	end() // after the link, so that the server takes the sessions for lost and not for ended
	if box, err := h.container(); err == nil {
		return box.Stop()
	}
	return nil
}

func (h *Host) locked(f func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f()
}

// visit is one server's use of the host.
type visit struct {
	*Host
	server *link.Peer

	// The host's mutex guards these.
	files     map[uint64]backend.Files
	lastFiles uint64
}

func (h *Host) linked(server *link.Peer) {
	v := &visit{Host: h, server: server, files: map[uint64]backend.Files{}}
	var earlier []*hosted
	h.locked(func() {
		h.server, earlier = server, slices.Collect(maps.Values(h.processes))
		close(h.changed)
		h.changed = make(chan struct{})
	})
	for _, p := range earlier {
		p.loseServer()
	}
	server.Serve(slices.Concat(v.containerHandlers(), v.volumeHandlers(), v.processHandlers(), v.networkHandlers(), v.checkpointHandlers())...)
	context.AfterFunc(server.Context(), v.closeAllFiles)
}

// awaitServer returns the present server, or else the next.
func (h *Host) awaitServer(ctx context.Context) (server *link.Peer, err error) {
	for {
		var changed chan struct{}
		h.locked(func() { server, changed = h.server, h.changed })
		if server != nil && server.Context().Err() == nil {
			return server, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-h.life.Done():
			return nil, backend.ErrStopped
		}
	}
}

func (h *Host) container() (box backend.Container, err error) {
	h.locked(func() { box = h.box })
	if box == nil || isClosed(box.Done()) {
		return box, backend.ErrStopped
	}
	return box, nil
}

// inContainer makes the handler of a method that needs the running container.
func inContainer[Q, A any](h *Host, m link.Method[Q, A], f func(context.Context, backend.Container, Q) (A, error)) link.Handler {
	return m.Handle(func(ctx context.Context, q Q) (a A, err error) {
		box, err := h.container()
		if err != nil {
			return a, err
		}
		return f(ctx, box, q)
	})
}

func (v *visit) containerHandlers() []link.Handler {
	return []link.Handler{
		describe.Handle(v.describe),
		start.Handle(v.start),
		usage.Handle(func(context.Context, none) (backend.Usage, error) { return v.usage(), nil }),
		diskUsage.Handle(v.measure),
		inContainer(v.Host, activity, func(_ context.Context, box backend.Container, _ none) (backend.Activity, error) {
			return box.Activity(), nil
		}),
		inContainer(v.Host, stop, func(_ context.Context, box backend.Container, _ none) (none, error) {
			v.locked(func() { v.stopping = true })
			return none{}, box.Stop()
		}),
		inContainer(v.Host, awaitEnd, func(ctx context.Context, box backend.Container, _ none) (none, error) {
			select {
			case <-box.Done():
			case <-ctx.Done():
			}
			return none{}, nil
		}),
	}
}

func (v *visit) describe(context.Context, none) (description, error) {
	d := description{Version: version, Made: v.made(), Image: v.presentImage()}
	if box, err := v.container(); err == nil {
		d.Running = new(v.running(box))
	}
	v.locked(func() {
		if v.stopping {
			d.Running = nil
		}
		for _, p := range v.processes {
			d.Processes = append(d.Processes, survivor{p.id, p.note, p.lasting && p.spool != nil && !p.closed})
		}
	})
	return d, nil
}

func (h *Host) running(box backend.Container) running {
	return running{box.Started(), box.Image(), h.usage()}
}

func (h *Host) usage() (u backend.Usage) {
	if box, err := h.container(); err == nil {
		u = box.Usage()
	}
	u.Disk = h.Backend.DiskUsage(h.Name)
	return u
}

func (v *visit) start(ctx context.Context, o order) (running, error) {
	if box, _ := v.container(); box != nil {
		return running{}, errors.New("this pod has had its container")
	}
	if err := errors.Join(v.keepOnlyImage(o.Image.ID), v.Dir.RemoveTasks(v.Name), v.Dir.MakeTasksDir(v.Name)); err != nil {
		return running{}, err
	}
	if o.Image.ID != "" {
		o.Image.Root = v.imageDir(o.Image.ID)
	}
	settings := new(config.Config).Workspace(v.Name)
	settings.Memory = o.Memory
	box, err := v.Start(ctx, v.Name, config.Only(settings), o.Image)
	if err != nil {
		return running{}, err
	}
	v.locked(func() { v.box = box })
	return v.running(box), nil
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
