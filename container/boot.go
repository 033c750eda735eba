package container

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/opencontainers/runc/libcontainer"
	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/cgroup"
	"github.com/berth-ssh/berth/container/internal/guest"
	"github.com/berth-ssh/berth/container/internal/mountns"
	"github.com/berth-ssh/berth/container/internal/wire"
	"github.com/berth-ssh/berth/internal/names"
)

// Files in a container's directory.
const (
	socketFile = "guest.sock"
	recordFile = "container.json"
	ledgerFile = "gate"
)

// Spec describes a container.
type Spec struct {
	// Name is also the host name.
	Name string
	// Home is the host directory that becomes /workspace. No container may be able to alter the path.
	Home string
	// FirstID starts the container's own range of host uids and gids.
	FirstID int
	// Hide lists host paths that must not be seen even if the image holds them.
	Hide []string
	// HostEtc lists files and directories below the host's /etc to show, if others may read them.
	HostEtc []string
	// MachineID is 32 hexadecimal digits. Without one, each start makes one up.
	MachineID string

	Image Image
	// System is a host directory for installed packages and their downloads, as safe from containers as Home.
	// The packages of the last container are dropped, unless KeepPackages is set.
	System       string
	KeepPackages bool
	Mounts       []Mount
	Disk         Disk

	// Limits for all sessions together. Zero CPUs means an equal share and no cap.
	Memory int64
	CPUs   float64
	Pids   int64
	// Enclosed says that the daemon has a cgroup to itself and this container, as in a pod, and that Memory is the limit of that.
	Enclosed bool
}

// SpecError says what a container's Spec rules out, or why it cannot be met. Its
// text is for the container's user: it has the next step, and no path of the host.
type SpecError struct{ Reason string }

func (e *SpecError) Error() string { return e.Reason }

// record is what a later daemon needs to take a container over. It is written
// last and removed first, so a container without one was starting or stopping.
type record struct {
	FirstID int       `json:"first_id"`
	Memory  int64     `json:"memory"`
	Pids    int64     `json:"pids"`
	Started time.Time `json:"started"`
	Home    fileID    `json:"home"`
	// NoteKey signs the notes that the guest keeps.
	NoteKey string `json:"note_key"`
	Image   Image  `json:"image"`
	// NoPackages says why the root of an image could not be made writable for the installer.
	NoPackages  string   `json:"no_packages,omitempty"`
	MountPoints []string `json:"mount_points,omitempty"`
	Enclosed    bool     `json:"enclosed,omitempty"`
	Capped      bool     `json:"capped,omitempty"`
	// PIDNamespace is the inode of that, and is set only for a container without cgroups.
	PIDNamespace uint64 `json:"pid_namespace,omitempty"`
	GuestPID     int    `json:"guest_pid"`
	// Etc is nil on an image. Earlier releases set neither it nor HasRun, which says that /run is writable.
	Etc      *etcPlan `json:"etc,omitempty"`
	HasRun   bool     `json:"has_run,omitempty"`
	HasTrust bool     `json:"has_trust,omitempty"`
}

// readRecord reads the record in a container's directory.
func readRecord(dir string) (r record, err error) {
	data, err := os.ReadFile(filepath.Join(dir, recordFile))
	if err != nil {
		return r, err
	}
	err = json.Unmarshal(data, &r)
	return r, err
}

type fileID struct {
	Device uint64 `json:"device"`
	Inode  uint64 `json:"inode"`
}

func identify(path string) (fileID, error) {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return fileID{}, &os.PathError{Op: "stat", Path: path, Err: err}
	}
	return fileID{stat.Dev, stat.Ino}, nil
}

// Start starts a container. The caller runs at most one of each name.
func (r *Runtime) Start(spec Spec) (*Container, error) {
	return r.StartContext(context.Background(), spec)
}

// StartContext is Start, which gives up when ctx ends. Files that it was moving into a Disk or out of one stay where they were.
func (r *Runtime) StartContext(ctx context.Context, spec Spec) (*Container, error) {
	if spec.FirstID <= 0 || spec.Memory <= 0 || spec.Pids <= 0 {
		return nil, errors.New("a container needs a uid range, a memory limit and a process limit")
	}
	if spec.Disk.Size > 0 || spec.Disk.exists() {
		if err := r.CanLimit("disk"); err != nil {
			return nil, &SpecError{"its disk cannot be mounted: " + err.Error()}
		}
	}
	if spec.MachineID == "" {
		spec.MachineID = fmt.Sprintf("%.16x", sha256.Sum256([]byte(rand.Text())))
	}
	var expecting sync.WaitGroup
	defer expecting.Wait()
	if !r.noCgroups {
		expecting.Go(cgroup.ExpectMove) // runc's, of the first process
	}
	if err := r.reserve(spec.Name); err != nil {
		return nil, err
	}
	c := r.newContainer(spec.Name, record{FirstID: spec.FirstID, Memory: spec.Memory, Pids: spec.Pids, Enclosed: spec.Enclosed, Started: time.Now(), NoteKey: rand.Text(), Image: spec.Image})
	if err := c.boot(ctx, spec); err != nil {
		c.disconnect()
		return nil, errors.Join(err, c.destroy())
	}
	go c.listen()
	return c, nil
}

func (c *Container) boot(ctx context.Context, spec Spec) (err error) {
	var box *libcontainer.Container
	l := layout{home: spec.Home, system: spec.System}
	create := func() (err error) {
		box, err = c.create(ctx, spec, &l)
		return err
	}
	if rootless() {
		err = create()
	} else {
		err = mountns.Run(create)
	}
	if err != nil {
		return err
	}
	if c.record.Home, err = identify(spec.Home); err != nil {
		return err
	}
	tasks, err := c.divide(spec)
	defer wire.CloseAll(tasks)
	if err != nil {
		return fmt.Errorf("set the limits: %w", err)
	}
	if err := box.Exec(); err != nil {
		return err
	}
	c.record.HasRun = !slices.ContainsFunc(c.record.MountPoints, func(at string) bool { return names.Within(wire.UserRun, at) })
	runDirs := c.runDirs() // while the guest starts
	if err := c.connect(ctx); err != nil {
		return err
	}
	if err := c.guest.Send(wire.Request{Enter: &wire.Enter{Processors: l.processors}}, tasks...); err != nil {
		return err
	}
	if err := c.guest.Send(wire.Request{RunDirs: runDirs}); err != nil {
		return err
	}
	if err := c.verifyMounts(l.expected); err != nil {
		return err
	}
	if c.runtime.noCgroups {
		if c.record.PIDNamespace, err = c.pidNamespace(); err != nil {
			return err
		}
	}
	data, err := json.Marshal(c.record)
	if err != nil {
		return err
	}
	return os.WriteFile(c.path(recordFile), data, 0o600)
}

// create leaves the container's first process waiting for Exec.
func (c *Container) create(ctx context.Context, spec Spec, l *layout) (*libcontainer.Container, error) {
	if err := c.layDisk(ctx, spec, l); err != nil {
		return nil, fmt.Errorf("prepare the disk: %w", err)
	}
	if err := c.layRoot(spec, l); err != nil {
		return nil, fmt.Errorf("lay out the image: %w", err)
	}
	if err := errors.Join(c.layMounts(spec, l), c.layProcessors(spec, l), c.layTrust(l)); err != nil {
		return nil, err
	}
	l.home = c.executable(l.home, "home")
	layCommands(l)
	config, env := sandbox(spec, *l, c.tree), guest.Environment()
	if rootless() {
		c.runtime.withoutRoot(config)
		env = append(env, guest.Nest+"=1")
	}
	if slices.ContainsFunc(spec.Mounts, func(m Mount) bool { return !m.ReadOnly }) {
		env = append(env, guest.NoSetID+"=1")
	}
	box, err := libcontainer.Create(c.runtime.dir(c.name), "runc", config)
	if err != nil {
		return nil, err
	}
	return box, c.startGuest(box, env)
}

// divide notes which process the guest is, and sets the sessions apart from it.
func (c *Container) divide(spec Spec) (tasks []int, err error) {
	pid, err := c.init.Pid()
	if err == nil {
		c.record.GuestPID, err = pid, c.noteGuest(pid)
	}
	if err != nil || c.runtime.noCgroups {
		return nil, err
	}
	return c.tree.Divide(pid, c.hostID(0), spec.Memory, spec.Pids)
}

// path names a file in the container's directory.
func (c *Container) path(name string) string { return filepath.Join(c.runtime.dir(c.name), name) }

func (c *Container) startGuest(box *libcontainer.Container, env []string) error {
	listener, err := listen(filepath.Join(c.runtime.dir(c.name), socketFile))
	if err != nil {
		return fmt.Errorf("make the guest's socket: %w", err)
	}
	defer listener.Close()
	init := &libcontainer.Process{
		Init:       true,
		Args:       guestArgs(),
		Env:        env,
		Cwd:        "/",
		ExtraFiles: []*os.File{listener},
		LogLevel:   strconv.Itoa(int(logrus.InfoLevel)), // or it sends each of its steps, for the daemon to parse and drop
	}
	if err := box.Start(init); err != nil {
		return err
	}
	c.init = init
	return nil
}

// listen makes a socket that only root can reach, from its first moment.
func listen(path string) (*os.File, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), path)
	if err := errors.Join(unix.Fchmod(fd, 0o600), unix.Bind(fd, &unix.SockaddrUnix{Name: path})); err != nil {
		file.Close()
		return nil, err
	}
	if err := unix.Listen(fd, 1); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}
