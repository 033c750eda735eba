package workspace

import (
	"errors"
	"hash/crc32"
	"os"
	"sync"
	"time"

	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/journal"
	"github.com/berth-ssh/berth/internal/state"
)

// Host uids for workspaces lie above what /etc/subuid hands out, and within what systemd leaves to containers.
const (
	firstHostID = 0x4000_0000
	idRanges    = 0x3000_0000 / container.IDsPerContainer
)

// workspace is a name that is in use.
type workspace struct {
	name     string
	record   state.Workspace
	journal  *journal.Journal
	packages packages

	// transition is held while the workspace is made, started, stopped or
	// deleted, and while a process starts in it.
	transition sync.Mutex

	// These change under both transition and the core's mutex, so either suffices to read them.
	made, deleted bool
	run           *run

	// kept and tasks are the ended sessions whose output is in memory and on the disk, oldest first. The core's mutex guards them.
	kept, tasks []*entry
}

func (c *Core) newWorkspace(record state.Workspace, made bool) *workspace {
	return &workspace{name: record.Name, record: record, made: made, journal: journal.Open(c.dir.Journal(record.Name))}
}

// enter returns a workspace with its transition lock held, making it if need be.
func (c *Core) enter(name string, user identity.User) (*workspace, error) {
	for {
		w, err := c.claim(name, user)
		if err != nil {
			return nil, err
		}
		w.transition.Lock()
		if w.deleted {
			w.transition.Unlock()
			continue
		}
		if w.made {
			return w, nil
		}
		if err := c.dir.CreateWorkspace(w.record, owner(w.record)); err != nil {
			c.forget(w)
			w.transition.Unlock()
			return nil, c.fault("make the workspace "+name, name, err)
		}
		c.mu.Lock()
		w.made = true
		c.mu.Unlock()
		return w, nil
	}
}

// owner is the host uid and gid of a workspace's user, as chown takes it. Without root, that is the daemon's own.
func owner(record state.Workspace) int {
	if os.Geteuid() != 0 {
		return -1
	}
	return record.FirstID + container.UserID
}

// claim finds a workspace, or reserves its name and its uids.
func (c *Core) claim(name string, user identity.User) (*workspace, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closing {
		return nil, errClosing()
	}
	if w := c.workspaces[name]; w != nil {
		return w, nil
	}
	own, taken := 0, map[int]bool{}
	for _, w := range c.workspaces {
		taken[w.record.FirstID] = true
		if w.record.Creator == user.Name {
			own++
		}
	}
	if user.Role != identity.Operator && own >= user.MaxWorkspaces {
		return nil, failed("%s has already made %d workspaces (max_workspaces); use one of them, or ask an operator to delete one",
			user.Name, own)
	}
	// Starting from the path's hash keeps two daemons on one machine apart, most of the time.
	start := int(crc32.ChecksumIEEE([]byte(c.dir.Path)) % idRanges)
	for i := range idRanges {
		if id := firstHostID + (start+i)%idRanges*container.IDsPerContainer; !taken[id] {
			w := c.newWorkspace(state.Workspace{Name: name, Creator: user.Name, Created: time.Now().UTC(), FirstID: id}, false)
			c.workspaces[name] = w
			return w, nil
		}
	}
	return nil, c.fault("make the workspace "+name, name, errors.New("every uid range is in use"))
}

// forget frees a workspace's name. Its transition lock is held.
func (c *Core) forget(w *workspace) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w.deleted = true
	delete(c.workspaces, w.name)
	for len(w.kept) > 0 {
		c.dropKept(w.kept[0])
	}
	for _, e := range w.tasks {
		c.unlist(e)
	}
}
