package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"sync"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/bulk"
	"github.com/berth-ssh/berth/internal/image"
	"github.com/berth-ssh/berth/internal/link"
)

// How long the server waits for a pod, where more than that one workspace would wait too. A link that is known to be broken ends each wait at once.
const (
	// glance is for what is only shown.
	glance = 250 * time.Millisecond
	// patience is for an order, which is carried out later if not now.
	patience = 3 * time.Second
	// stopPatience has room for the processes to end by themselves.
	stopPatience = 15 * time.Second
)

// Pod is the server's end of the link to a Host. It is safe for concurrent use.
type Pod struct {
	peer  *link.Peer
	found description

	mu   sync.Mutex
	loss error
}

// Connect takes the host over from any earlier server. connect is called again whenever the link has broken.
func Connect(ctx context.Context, connect func(context.Context) (net.Conn, error), identity *tls.Config) (*Pod, error) {
	peer, err := link.Dialer{Connect: connect, TLS: identity, Errors: errorCodec{}}.Dial(ctx)
	if err != nil {
		return nil, err
	}
	p := &Pod{peer: peer}
	p.found, err = describe.Try(peer, patience, none{})
	if err != nil {
		peer.Close()
		return nil, err
	}
	return p, nil
}

// Close ends the link, and leaves the pod as it is. loss says why, for a pod that has gone, and may be nil.
func (p *Pod) Close(loss error) {
	p.mu.Lock()
	if p.peer.Context().Err() == nil {
		p.loss = loss
	}
	p.mu.Unlock()
	p.peer.Close()
}

// Loss is what Close was given. If the pod itself has ended the link, it was told to end.
func (p *Pod) Loss() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.loss == nil && p.peer.Context().Err() != nil {
		return ErrPodEnded
	}
	return p.loss
}

// ErrPodEnded is the Loss of a pod that Kubernetes has taken away.
var ErrPodEnded = &backend.LostError{Reason: "its pod was deleted, or its node was drained or shut down"}

// Context ends with the link.
func (p *Pod) Context() context.Context { return p.peer.Context() }

// Reachable reports whether the link works, as far as is known.
func (p *Pod) Reachable() bool { return p.peer.Up() }

// Made reports whether the volume had the workspace when the link began.
func (p *Pod) Made() bool { return p.found.Made }

// DiskUsage is 0 if the pod does not say.
func (p *Pod) DiskUsage() int64 {
	used, _ := diskUsage.Try(p.peer, patience, none{})
	return used
}

// Make puts an empty workspace on the volume.
func (p *Pod) Make(ctx context.Context, w backend.Workspace) error {
	return failed(receiveHome.Call(ctx, p.peer, arrival{Workspace: w}))
}

// Fork is Make, with the files of one of another pod's checkpoints.
func (p *Pod) Fork(ctx context.Context, w backend.Workspace, source *Pod, checkpoint string) error {
	return p.forkFrom(ctx, w, source, departure{Checkpoint: checkpoint})
}

// forkFrom has the files pass through the server, since no pod can reach another.
func (p *Pod) forkFrom(ctx context.Context, w backend.Workspace, source *Pod, d departure) error {
	return p.send(ctx, receiveHome, arrival{Workspace: w}, func(to *link.Stream) error {
		from, err := source.peer.Open()
		if err != nil {
			return inWords(err)
		}
		var relay sync.WaitGroup
		relay.Go(func() {
			defer from.Close()
			defer context.AfterFunc(ctx, func() { from.Close() })()
			_ = bulk.Copy(to, from) // the end that has failed says why
		})
		d.Stream = from.ID()
		err = failed(sendHome.Call(ctx, source.peer, d))
		if err != nil {
			from.Close()
		}
		relay.Wait()
		return err
	})
}

// send has the pod take a tree that write puts on a stream. Of two failures, it returns the one that has caused the other.
func (p *Pod) send(ctx context.Context, m link.Method[arrival, none], a arrival, write func(*link.Stream) error) error {
	stream, err := p.peer.Open()
	if err != nil {
		return inWords(err)
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	a.Stream = stream.ID()
	received := make(chan error, 1)
	go func() { received <- failed(m.Call(ctx, p.peer, a)) }()
	err = write(stream)
	refused := stream.Refusal().Err() != nil
	_ = stream.CloseWrite()
	if refused {
		return cmp.Or(<-received, err)
	}
	return cmp.Or(err, <-received)
}

// Start starts the container, once. root is an image of the server's store, or the zero one for the pod's own programs.
func (p *Pod) Start(ctx context.Context, place Place, memory int64, root image.Image) (backend.Container, error) {
	if root.ID != "" && root.ID != p.found.Image {
		pack := func(to *link.Stream) error { return packTree(ctx, root.Root, to, false) }
		if err := p.send(ctx, receiveImage, arrival{Image: root.ID}, pack); err != nil {
			return nil, err
		}
	}
	started, err := start.Call(ctx, p.peer, order{memory, image.Image{Name: root.Name, ID: root.ID, Env: root.Env}})
	if err != nil {
		return nil, inWords(err)
	}
	return p.newContainer(place, started), nil
}

// Adopt returns the container that an earlier server started. Its error is backend.ErrDead.
func (p *Pod) Adopt(place Place) (backend.Container, error) {
	if p.found.Running == nil {
		return nil, backend.ErrDead
	}
	c := p.newContainer(place, *p.found.Running)
	if p.found.Version == version {
		c.survivors = p.found.Processes
	}
	return c, nil
}
