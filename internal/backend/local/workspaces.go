package local

import (
	"context"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/disk"
	"github.com/berth-ssh/berth/internal/state"
)

// Names implements backend.Backend.
func (b *Backend) Names() []string { return b.names }

// Create implements backend.Backend.
func (b *Backend) Create(w backend.Workspace) error {
	return b.create(w, func(*checkpoint.Tree) error { return nil })
}

// create has fill put files in the workspace's home, before the workspace exists.
func (b *Backend) create(w backend.Workspace, fill func(home *checkpoint.Tree) error) error {
	id, err := b.ranges.allocate()
	if err != nil {
		return err
	}
	owner := -1 // without root, the daemon's own uid
	if os.Geteuid() == 0 {
		owner = id + container.UserID
	}
	err = b.dir.CreateWorkspace(state.Workspace{Name: w.Name, Creator: w.Creator, Created: w.Created, FirstID: id}, owner, func(home *os.File) error {
		return fill(&checkpoint.Tree{Top: home, Owner: owner})
	})
	if err != nil {
		b.ranges.free(id)
	}
	return err
}

// Delete implements backend.Backend.
func (b *Backend) Delete(name string) (purge func(context.Context) error, err error) {
	id := b.firstID(name)
	b.store(name).Close()
	defer b.forgetStore(name)
	scrap, err := b.dir.ScrapWorkspace(name)
	if err != nil {
		return nil, err
	}
	b.sizes.Forget(b.dir.Files(name))
	b.ranges.free(id) // no workspace can reach the files that still have these uids
	return func(ctx context.Context) error { return disk.RemoveTreeContext(ctx, scrap) }, nil
}

// DiskUsage implements backend.Backend.
func (b *Backend) DiskUsage(name string) int64 {
	return b.sizes.Size(b.dir.Files(name), b.runtime.Has(name))
}

// firstID returns the start of a workspace's uid range. If its record is damaged, the owner of its files tells. It is 0 if nothing does.
func (b *Backend) firstID(name string) int {
	if record, err := b.dir.ReadWorkspace(name); err == nil {
		return record.FirstID
	}
	if home, err := os.Lstat(b.dir.Home(name)); err == nil && ownerOf(home) > firstHostID {
		return ownerOf(home) - container.UserID
	}
	if owner := ownerOnDisk(b.dir.Disk(name)); owner > firstHostID {
		return owner - container.UserID
	}
	return 0
}

func ownerOf(file fs.FileInfo) int { return int(file.Sys().(*syscall.Stat_t).Uid) }

// Host uids for workspaces lie above what /etc/subuid hands out, and within what systemd leaves to containers.
const (
	firstHostID = 0x4000_0000
	idRanges    = 0x3000_0000 / container.IDsPerContainer
)

// ranges gives each workspace host uids of its own.
type ranges struct {
	// seed picks where the search begins, which keeps two daemons on one machine apart, most of the time.
	seed string

	mu    sync.Mutex
	taken map[int]bool
}

func (r *ranges) allocate() (firstID int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	start := int(crc32.ChecksumIEEE([]byte(r.seed)) % idRanges)
	for i := range idRanges {
		if id := firstHostID + (start+i)%idRanges*container.IDsPerContainer; !r.taken[id] {
			r.taken[id] = true
			return id, nil
		}
	}
	return 0, errors.New("every uid range is in use")
}

func (r *ranges) take(firstID int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.taken[firstID] = true
}

func (r *ranges) free(firstID int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.taken, firstID)
}
