// Package backend is what the core needs of a place where workspaces run. Package local is this machine,
// package kubernetes a cluster, and package fake stands in for both in tests. Package contract tests all three.
//
// No host PID, path, uid, descriptor or libcontainer type crosses these interfaces.
// The core does one thing at a time to each workspace, and any number of things to different ones.
package backend

import (
	"context"
	"io"
	"time"

	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/image"
	"github.com/berth-ssh/berth/internal/intercept"
	"github.com/berth-ssh/berth/internal/scrollback"
)

// Backend holds the workspaces' files, and runs a container for each.
type Backend interface {
	// Check refuses a configuration that asks for what cannot be given here.
	Check(*config.Config) error
	// Unenforced names the defaults that do not hold here, with the reason. It is empty if all do.
	Unenforced() (what string, why error)

	// Names lists the workspaces that were there when the backend was opened.
	Names() []string
	// Describe reads what is stored of a workspace now.
	Describe(name string) Workspace
	// Create makes an empty workspace, with its directory in the state directory.
	Create(Workspace) error
	// Fork is Create, with the files of one of another workspace's checkpoints.
	Fork(ctx context.Context, w Workspace, source, checkpoint string) error
	// Delete frees the name of a stopped workspace. purge then removes the files; what it leaves, the next daemon removes.
	Delete(name string) (purge func(context.Context) error, err error)
	// DiskUsage is the space that a workspace takes, as last measured.
	DiskUsage(name string) int64
	Checkpoints(name string) Checkpoints
	// TaskOutput is what a task printed that ended under an earlier daemon.
	TaskOutput(workspace, id string) *scrollback.Buffer

	// Start starts a workspace's container. Its image must be in the store. The error can be an *UnmetError.
	Start(ctx context.Context, name string, cfg *config.Config) (Container, error)
	// Waiting says what a workspace's start is waiting for, or "". changed is closed when that may differ, and is nil if starts never wait.
	Waiting(name string) (reason string, changed <-chan struct{})
	// Orphans names the containers that an earlier daemon left. Pass each to Adopt or Discard.
	Orphans() []string
	// Adopt takes an orphan over. With ErrDead it has removed what was left. Any other error leaves the orphan as it was.
	Adopt(ctx context.Context, name string) (Container, error)
	// KillSession ends every process of one session in an orphan.
	KillSession(orphan, id string) error
	// Discard kills and removes an orphan.
	Discard(name string) error

	Images() Images
	// Close ends the pulls and other work in the background. Containers go on.
	Close()
}

// Workspace is what is stored of one, besides its files.
type Workspace struct {
	Name, Creator string
	Created       time.Time
	// Damage says why it cannot start. It is a sentence for its users, with the file and the way forward.
	Damage string
}

// Images is the store of the images that containers start from. One that a container runs on cannot be removed.
type Images interface {
	Has(image.Reference) bool
	// Ensure pulls an image unless the store has it. The pull goes on when ctx ends.
	Ensure(context.Context, image.Reference, func(image.Progress)) error
	Pull(context.Context, image.Reference, func(image.Progress)) (image.Image, error)
	List() []image.Image
	Remove(nameOrID string) ([]image.Image, error)
	Prune(keep []string) ([]image.Image, error)
}

// Container is one running sandbox. End its use with Stop or Release.
type Container interface {
	// Started is when it began, under whichever daemon.
	Started() time.Time
	// Image is the reference that it started from, or "" for the host's programs.
	Image() string
	// MountPoints are the places of its mounts. The caller must not change the list.
	MountPoints() []string
	Usage() Usage
	Activity() Activity
	// Foreign reports whether its guest is of a release that this one cannot work with, and
	// whether anything still runs under it. Such a container can only be stopped or released.
	Foreign() (foreign, busy bool)
	// Adopted returns, once, the processes that an earlier daemon started. The caller closes each.
	Adopted() []Adopted

	// Start starts a process. The error can be a *LimitError or a *DirError.
	Start(Command) (Process, error)
	// Files opens its files. mounts say which of its mounts are covered. The error can be an *UnmetError.
	Files(mounts []config.Mount) (Files, error)
	// Dial and Listen work inside, as the workspace's user. network is "tcp" or "unix". handle must not block.
	Dial(network, address string) (Conn, error)
	Listen(network, address string, handle func(Listener, Conn)) (Listener, error)

	// SetNetwork also cuts the connections that are no longer allowed. Even after an error, no more is allowed than it says.
	// The broker says which connections are read for credentials. It is the same in each call.
	SetNetwork(config.Network, config.Egress, intercept.Broker) error
	// Refresh says that the result of a Gate.Brief, or the broker's hosts, may have changed.
	Refresh()
	// CanTrust is false if it was started by a release that knew no Command.Authority.
	CanTrust() bool
	// Denied lists what it was refused on the network, the most frequent first.
	Denied() []Denial

	// CanInstall returns an *UnmetError if it cannot take packages.
	CanInstall() error
	// HasPackages reports whether exactly these are installed, as configured ones.
	HasPackages(packages []string) bool
	// Install runs the package manager, after any other that is under way. If output fails, the rest of it is dropped.
	Install(ctx context.Context, request Installation, output io.Writer) error

	// Done is closed when it has ended or been released. If that comes unasked, call Stop to clear up.
	Done() <-chan struct{}
	// Loss says why it has ended unasked, where that is known: with a *LimitError or a *LostError. Otherwise it is nil.
	Loss() error
	// Stop asks every process to end, kills those that do not, and removes the container. The workspace's files stay.
	Stop() error
	// Release leaves it running for the next daemon.
	Release()
}

// Usage is what a container takes. Each field is zero where it cannot be told.
type Usage struct {
	Memory int64
	CPU    time.Duration
	// Disk is what is used of a disk cap.
	Disk int64
}

// Activity is what a container's processes have done. The sums fall when one ends that none of the others waits for.
type Activity struct {
	Processes int
	CPU       time.Duration
	// Written counts bytes of files on a disk.
	Written int64
	// Marked says that a process runs for which Exec.Mark was called.
	Marked bool
}

// Installation is a request for system packages.
type Installation struct {
	Packages []string
	// Configured marks the workspace's `packages`. They come from a cache if they can, and last over a stop.
	Configured bool
}
