package container

import (
	"context"
	_ "embed" // the script
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/opencontainers/runc/libcontainer"
	"github.com/opencontainers/runc/libcontainer/configs"
	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/mountns"
	"github.com/berth-ssh/berth/container/internal/rootfs"
	"github.com/berth-ssh/berth/container/internal/seccomp"
	"github.com/berth-ssh/berth/container/internal/wire"
	"github.com/berth-ssh/berth/internal/names"
)

//go:embed install.sh
var installScript string

const (
	installerArgument = "installer"
	// exitNoManager is the script's exit code for an image with neither apt nor apk.
	exitNoManager = 96
)

// ErrInstallFailed says that the package manager failed. Its output says why.
var ErrInstallFailed = errors.New("the package manager failed")

// Installation is a request for system packages.
type Installation struct {
	Packages []string
	// Cached tries what was downloaded before, and uses the network only if that is not enough.
	Cached bool
	// Output is a pipe that takes what the package manager prints.
	Output *os.File
}

// CanInstall returns a *SpecError if the container cannot take packages.
func (c *Container) CanInstall() error {
	switch {
	case c.record.Image.Root == "":
		return &SpecError{"it uses the host's own programs; an operator can install the package on the host, where it is here at once, " +
			"or set an `image` that has apt or apk"}
	case rootless():
		return &SpecError{"the server runs without root, so there is only one uid; use an `image` that has the package, " +
			"or install it in the home directory with pip, npm or go"}
	case c.record.NoPackages != "":
		return &SpecError{"it started with no place for them (" + c.record.NoPackages + "); free some disk space and stop the workspace, " +
			"or have an operator run `berth doctor`"}
	}
	return nil
}

// Install runs the image's package manager, after any other that is under way. Sessions see the result
// at once, and it is on the disk when Install returns. The error can be ErrInstallFailed or a *SpecError.
//
// The manager runs as root in a container of its own, which shares only the root file system and
// the network. It has none of the sessions' files, processes or variables, so they cannot steer it.
func (c *Container) Install(ctx context.Context, request Installation) error {
	for _, name := range request.Packages {
		if err := names.CheckPackage(name); err != nil {
			return err
		}
	}
	if err := c.CanInstall(); err != nil {
		return err
	}
	select {
	case c.installing <- struct{}{}:
		defer func() { <-c.installing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	select {
	case <-c.done:
		return ErrStopped
	default:
	}
	if err := c.clearInstaller(); err != nil { // a killed daemon's
		return err
	}
	process, err := c.startInstaller(request)
	if err == nil {
		err = c.awaitInstaller(ctx, process)
	}
	return errors.Join(err, c.clearInstaller())
}

func (c *Container) clearInstaller() error {
	if err := c.tree.Installer().Kill(); err != nil {
		return err
	}
	return errors.Join(c.tree.Installer().Remove(), os.RemoveAll(c.path(installerArgument)))
}

func (c *Container) awaitInstaller(ctx context.Context, process *libcontainer.Process) error {
	ended := make(chan int)
	go func() {
		state, _ := process.Wait()
		ended <- state.ExitCode()
	}()
	var cause error
	select {
	case <-ctx.Done():
		cause = context.Cause(ctx)
	case <-c.done:
		cause = ErrStopped
	case code := <-ended:
		switch code {
		case 0:
			_ = c.guest.Send(wire.Request{RunDirs: c.runDirs()}) // if it has gone, nothing needs them
			return c.syncPackages()
		case exitNoManager:
			return &SpecError{"its image has neither apt nor apk; an operator can set an `image` that has one of them, or the package"}
		}
		return ErrInstallFailed
	}
	_ = process.Signal(unix.SIGKILL)
	<-ended
	return cause
}

// openInRoot opens a directory that sessions cannot replace, as the guest sees it.
func (c *Container) openInRoot(path string, flags uint64) (*os.File, error) {
	root, err := c.runtime.openGuest(c.name, "root", unix.O_PATH)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	how := &unix.OpenHow{Flags: flags | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS}
	fd, err := unix.Openat2(int(root.Fd()), path, how)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// syncPackages goes by the cache, which is on the same file system, since the overlay passes no sync on.
func (c *Container) syncPackages() error {
	cache, err := c.openInRoot(rootfs.Cache, unix.O_RDONLY)
	if err != nil {
		return err
	}
	defer cache.Close()
	return unix.Syncfs(int(cache.Fd()))
}

// mountWritable mounts one of the container's read-only mounts, without those below it, at a new directory.
func (c *Container) mountWritable(path, at string) error {
	namespace, err := c.runtime.openGuest(c.name, "ns/mnt", os.O_RDONLY)
	if err != nil {
		return err
	}
	defer namespace.Close()
	dir, err := c.openInRoot(path, unix.O_PATH)
	if err != nil {
		return err
	}
	defer dir.Close()
	tree, err := mountns.Writable(namespace, dir)
	if err != nil {
		return err
	}
	defer tree.Close()
	return mountns.Attach(tree, at)
}

func (c *Container) startInstaller(request Installation) (*libcontainer.Process, error) {
	network, err := c.runtime.openGuest(c.name, "ns/net", os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer network.Close()
	mode := "fresh"
	if request.Cached {
		mode = "cached"
	}
	process := &libcontainer.Process{
		Init: true, Cwd: "/", Stdout: request.Output, Stderr: request.Output,
		Args: append([]string{"/proc/self/exe", installerArgument, rootfs.Cache, mode}, request.Packages...),
		Env:  []string{"GOMAXPROCS=1"},
	}
	env := c.record.Image.variables()
	env["HOME"], env["PATH"] = "/root", systemPath+":"+env["PATH"]
	for name, value := range env {
		process.Env = append(process.Env, name+"="+value)
	}
	// So that a package's script can open /dev/stderr.
	if err := request.Output.Chown(c.hostID(0), c.hostID(0)); err != nil {
		return nil, err
	}
	root, cache := c.path("installer-root"), c.path("installer-cache")
	return process, mountns.Run(func() error {
		if err := errors.Join(c.mountWritable("/", root), c.mountWritable(rootfs.Cache, cache)); err != nil {
			return err
		}
		config := c.installerSandbox(root, cache, fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), network.Fd()))
		box, err := libcontainer.Create(c.runtime.dir(c.name), installerArgument, config)
		if err != nil {
			return err
		}
		return box.Run(process)
	})
}

// installerSandbox is the sessions' sandbox with a writable root, no home, and the rights to own files.
// Its user namespace is a new one, so it has no say over the network that it joins.
func (c *Container) installerSandbox(root, cache, network string) *configs.Config {
	spec := Spec{Name: c.name, FirstID: c.record.FirstID, Memory: c.record.Memory}
	downloads := &configs.Mount{Device: "bind", Source: cache, Destination: rootfs.Cache, Flags: unix.MS_BIND | plain}
	config := sandbox(spec, layout{root: root, mounts: []*configs.Mount{downloads}}, c.tree.Installer())
	config.Mounts = slices.DeleteFunc(config.Mounts, func(m *configs.Mount) bool {
		return m.Destination == wire.Home || m.Destination == wire.Run || m.Device == "sysfs" || m.Device == "cgroup"
	})
	config.Readonlyfs = false
	config.Namespaces.Add(configs.NEWNET, network)
	config.Networks = nil
	delete(config.Sysctl, "net.ipv4.ip_unprivileged_port_start")
	capabilities := []string{
		"CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_FSETID", "CAP_SETUID", "CAP_SETGID", "CAP_KILL", "CAP_SYS_CHROOT",
	}
	config.Capabilities = &configs.Capabilities{Bounding: capabilities, Effective: capabilities, Permitted: capabilities}
	config.Cgroups.Memory, config.Cgroups.PidsLimit = c.record.Memory, new(int64(installerTasks))
	config.OomScoreAdj = new(1000)
	return config
}

// runInstaller is the installer's first process. When the script ends, so does whatever a package started.
func runInstaller(args []string) error {
	if err := seccomp.Install(unix.SYS_CHROOT); err != nil { // apk runs a package's scripts in one
		return fmt.Errorf("install the seccomp filter: %w", err)
	}
	return unix.Exec("/bin/sh", append([]string{"sh", "-c", installScript, "install"}, args...), os.Environ())
}
