package kubernetes

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/backend/remote"
	"github.com/berth-ssh/berth/internal/flush"
	"github.com/berth-ssh/berth/internal/state"
)

// record is what the server stores of a workspace's objects.
type record struct {
	// Object names its pod, its volume's claim and its secret. No later workspace of the same name has the same.
	Object string `json:"object"`
	// Filled is set once the volume has the workspace's files. From then on berth makes no other.
	Filled bool `json:"filled,omitempty"`
	// Forking is set until a fork has all its files.
	Forking bool `json:"forking,omitempty"`
	// Size is the room that the volume has for files, and Used what was last seen of it in use.
	Size int64 `json:"size,omitempty"`
	Used int64 `json:"used,omitempty"`
	// Pod and Address are set from a container's start to its end, so that the next server finds it without the API.
	Pod     types.UID `json:"pod,omitempty"`
	Address string    `json:"address,omitempty"`
}

// workspace is one name, from its making to its deletion.
type workspace struct {
	b    *Backend
	name string
	// object is that of its record. It is "" if that cannot be read.
	object string
	file   *flush.Writer
	// turn is full while a pod is made for it, or given up.
	turn chan struct{}

	// The backend's mutex guards the rest.
	record record
	// tenancy is its pod, or nil. booting is set while one is being made.
	tenancy *tenancy
	booting bool
	deleted bool
	// reason is what a start waits for. changed is closed when that changes, or its pod does.
	reason  string
	changed chan struct{}
}

func (b *Backend) add(name string, r record) {
	w := &workspace{b: b, name: name, object: r.Object, record: r, turn: make(chan struct{}, 1), changed: make(chan struct{})}
	w.file = flush.NewWriter(func() error { return b.Dir.WritePod(name, w.stored()) })
	b.locked(func() { b.workspaces[name], b.objects[w.object] = w, w })
}

func (w *workspace) stored() (r record) {
	w.b.locked(func() { r = w.record })
	return r
}

// store changes the record, and writes it if that makes a difference.
func (w *workspace) store(edit func(*record)) error {
	changed := false
	w.b.locked(func() {
		before := w.record
		edit(&w.record)
		changed = w.record != before && !w.deleted
	})
	if !changed {
		return nil
	}
	return w.file.Flush()
}

func (b *Backend) load() error {
	names, scraps, err := b.Dir.Workspaces()
	if err != nil {
		return err
	}
	for _, scrap := range scraps {
		var r record
		_ = b.Dir.ReadPod(filepath.Base(scrap), &r) // without a record, it never had a volume
		b.discard(cmp.Or(r.Object, filepath.Base(scrap)), scrap)
	}
	for _, name := range names {
		var r record
		_ = b.Dir.ReadPod(name, &r) // Describe names the damage
		b.add(name, r)
		if r.Forking {
			_, err = b.Delete(name)
		} else {
			b.names = append(b.names, name)
		}
		if err != nil {
			return err
		}
		if r.Pod == "" {
			b.images.Release(name)
		}
	}
	return nil
}

// Names implements backend.Backend.
func (b *Backend) Names() []string { return b.names }

// Describe implements backend.Backend.
func (b *Backend) Describe(name string) backend.Workspace {
	stored, err := b.Dir.ReadWorkspace(name)
	described := backend.Workspace{Name: name, Creator: stored.Creator, Created: stored.Created}
	if w := b.find(name); err != nil || w == nil || w.object == "" {
		described.Damage = fmt.Sprintf("workspace.json or pod.json in workspaces/%s of the server's state directory is missing or damaged, or the workspace "+
			"was made on one machine; an operator can restore them from a backup and restart the server, or run `berth workspace delete %[1]s`", name)
	}
	return described
}

// Create implements backend.Backend. The volume comes with the first start.
func (b *Backend) Create(w backend.Workspace) error { return b.create(w, false) }

func (b *Backend) create(w backend.Workspace, forking bool) error {
	const shown = 40 // of the 63 characters that a pod's name may have
	label := strings.Trim(strings.ReplaceAll(w.Name[:min(len(w.Name), shown)], "_", "-"), "-")
	r := record{Object: "ws-" + label + "-" + strings.ToLower(rand.Text()[:10]), Forking: forking}
	// A pod has one uid, so any range does. The home here stays empty.
	err := b.Dir.CreateWorkspace(state.Workspace{Name: w.Name, Creator: w.Creator, Created: w.Created, FirstID: 1}, -1, func(home *os.File) error {
		directory := filepath.Dir(home.Name())
		return errors.Join(b.Dir.WritePod(filepath.Base(directory), r), os.Mkdir(filepath.Join(directory, filepath.Base(b.Dir.Checkpoints(w.Name))), 0o700))
	})
	if err == nil {
		b.add(w.Name, r)
	}
	return err
}

// Fork implements backend.Backend.
func (b *Backend) Fork(ctx context.Context, w backend.Workspace, source, at string) error {
	return b.find(source).withPod(ctx, func(from *remote.Pod) error {
		return b.fork(ctx, w, func(to *remote.Pod) error { return to.Fork(ctx, w, from, at) })
	})
}

func (b *Backend) fork(ctx context.Context, made backend.Workspace, fill func(*remote.Pod) error) error {
	if err := b.create(made, true); err != nil {
		return err
	}
	w := b.find(made.Name)
	err := w.withPod(ctx, func(pod *remote.Pod) error {
		if err := fill(pod); err != nil {
			return err
		}
		used := pod.DiskUsage()
		return w.store(func(r *record) { r.Filled, r.Forking, r.Used = true, false, used })
	})
	if err != nil {
		_, _ = b.Delete(w.name) // or else the next server does
	}
	return err
}

// Delete implements backend.Backend. If the API server is down, the volume goes when that is back.
func (b *Backend) Delete(name string) (purge func(context.Context) error, err error) {
	w := b.find(name)
	w.evict()
	b.locked(func() { w.deleted = true })
	scrap, err := b.Dir.ScrapWorkspace(name)
	if err != nil {
		b.locked(func() { w.deleted = false })
		return nil, err
	}
	b.locked(func() {
		delete(b.workspaces, name)
		delete(b.objects, w.object)
	})
	object := cmp.Or(w.object, filepath.Base(scrap))
	b.discard(object, scrap)
	return func(ctx context.Context) error {
		_ = b.tidy(ctx, object) // it is among the chores too
		return nil
	}, nil
}

// DiskUsage implements backend.Backend.
func (b *Backend) DiskUsage(name string) int64 {
	if w := b.find(name); w != nil {
		return w.stored().Used
	}
	return 0
}
