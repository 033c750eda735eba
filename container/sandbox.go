package container

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/runc/libcontainer/configs"
	"github.com/opencontainers/runc/libcontainer/specconv"
	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/cgroup"
	"github.com/berth-ssh/berth/container/internal/wire"
)

const (
	// IDsPerContainer is the length of the host uid and gid range that starts at Spec.FirstID.
	IDsPerContainer = 65536
	// UserID is the uid and gid of sessions, and so their offset in that range.
	UserID = wire.UID

	// Room for the guest, beyond what sessions may use.
	guestMemory = 256 << 20
	guestTasks  = 64
	// installerTasks is room for the package manager, whose scripts may start a JVM.
	installerTasks = 256

	// maxTerminals keeps one workspace from using up the host's kernel.pty.max.
	maxTerminals = 256
	// inotifyShares is how many workspaces it takes to use up the host's inotify instances or watches.
	// A smaller share would be too few watches for an editor and a dev server on a large project.
	inotifyShares = 4
	cpuPeriod     = 100_000 // microseconds

	plain  = unix.MS_NOSUID | unix.MS_NODEV
	noExec = plain | unix.MS_NOEXEC
)

// sandbox spells out the container. libcontainer has no safe defaults: what is
// not named here is shared with the host. The guest adds the seccomp filter and
// empties the capability sets of sessions.
func sandbox(spec Spec, l layout, tree cgroup.Tree) *configs.Config {
	ids := []configs.IDMap{{ContainerID: 0, HostID: int64(spec.FirstID), Size: IDsPerContainer}}
	// To become the user, hand over a PTY, signal sessions, empty the bounding set and route the way out.
	capabilities := []string{"CAP_SETUID", "CAP_SETGID", "CAP_CHOWN", "CAP_KILL", "CAP_SETPCAP", "CAP_NET_ADMIN"}

	resources := &cgroups.Resources{
		Memory:    spec.Memory + guestMemory,
		PidsLimit: new(spec.Pids + guestTasks + installerTasks),
	}
	if spec.CPUs > 0 {
		resources.CpuPeriod, resources.CpuQuota = cpuPeriod, int64(spec.CPUs*cpuPeriod)
	}
	for _, device := range specconv.AllowedDevices {
		resources.Devices = append(resources.Devices, &device.Rule)
	}

	mounts := []*configs.Mount{
		{Device: "proc", Source: "proc", Destination: "/proc", Flags: noExec, Data: "hidepid=2"},
		{Device: "sysfs", Source: "sysfs", Destination: "/sys", Flags: noExec | unix.MS_RDONLY},
		// Runtimes size their heaps and thread pools by what they read here.
		{Device: "cgroup", Source: "cgroup", Destination: "/sys/fs/cgroup", Flags: noExec | unix.MS_RDONLY},
		{Device: "tmpfs", Source: "tmpfs", Destination: "/dev", Flags: noExec | unix.MS_RDONLY, Data: "mode=755,size=64k"},
		{Device: "devpts", Source: "devpts", Destination: "/dev/pts", Flags: unix.MS_NOSUID | unix.MS_NOEXEC,
			Data: fmt.Sprintf("newinstance,ptmxmode=0666,mode=0620,gid=5,max=%d", maxTerminals)},
		// Files here count as memory. Full, the three and System V's segments still leave room for a shell that can delete them.
		{Device: "tmpfs", Source: "shm", Destination: "/dev/shm", Flags: plain, Data: scratch(spec.Memory / 4)},
		{Device: "tmpfs", Source: "tmpfs", Destination: "/tmp", Flags: plain, Data: scratch(spec.Memory / 2)},
		{Device: "tmpfs", Source: "tmpfs", Destination: wire.Run, Flags: plain, Data: scratch(spec.Memory / 32)},
		{Device: "bind", Source: l.home, Destination: wire.Home, Flags: unix.MS_BIND | plain},
	}
	mounts = append(mounts, l.mounts...)

	return &configs.Config{
		Rootfs:     l.root,
		Readonlyfs: true,
		// What the host mounts later must not appear inside, where it would be writable.
		RootPropagation: unix.MS_PRIVATE | unix.MS_REC,
		Hostname:        spec.Name,
		Namespaces: configs.Namespaces{
			{Type: configs.NEWUSER}, {Type: configs.NEWPID}, {Type: configs.NEWNS}, {Type: configs.NEWNET},
			{Type: configs.NEWIPC}, {Type: configs.NEWUTS}, {Type: configs.NEWCGROUP},
		},
		UIDMappings:     ids,
		GIDMappings:     ids,
		Capabilities:    &configs.Capabilities{Bounding: capabilities, Effective: capabilities, Permitted: capabilities},
		NoNewPrivileges: true,
		Networks:        []*configs.Network{{Type: "loopback"}},
		Sysctl: map[string]string{
			"user.max_user_namespaces":            "0", // a new one would bring capabilities
			"net.ipv4.ip_unprivileged_port_start": "0",
			"kernel.shmall":                       fmt.Sprint(spec.Memory / 8 / int64(os.Getpagesize())),
			"user.max_inotify_instances":          inotifyShare("instances", 128),
			"user.max_inotify_watches":            inotifyShare("watches", 8192),
		},
		Cgroups:     &cgroups.Cgroup{Path: string(tree), Resources: resources},
		OomScoreAdj: new(500), // a host short of memory takes from workspaces before the daemon
		Umask:       new(uint32(0o022)),
		Devices:     specconv.AllowedDevices,
		Mounts:      mounts,
		MaskPaths: append([]string{
			"/proc/acpi", "/proc/asound", "/proc/interrupts", "/proc/kallsyms", "/proc/kcore", "/proc/keys",
			"/proc/key-users", "/proc/latency_stats", "/proc/sched_debug", "/proc/scsi", "/proc/timer_list",
			"/proc/timer_stats", "/proc/cmdline", "/sys/firmware", "/sys/devices/virtual/powercap",
			"/sys/devices/virtual/dmi", "/sys/kernel/debug", "/sys/kernel/tracing", "/sys/kernel/security",
		}, l.hidden...),
		ReadonlyPaths: []string{"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"},
	}
}

// inotifyShare is a container's part of one of the host's limits, or of the kernel's least default if that cannot be read.
// The kernel charges what a user namespace takes to its owner too, who is the daemon's user. The same
// rule makes the limit hold in the namespace that the guest nests when there is no root.
func inotifyShare(name string, least int) string {
	text, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_" + name)
	limit, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		limit = least
	}
	return strconv.Itoa(limit / inotifyShares)
}

// scratch gives the options of a tmpfs for everyone. Inodes take memory that size does not count.
func scratch(size int64) string {
	return fmt.Sprintf("mode=1777,size=%d,nr_inodes=%d", size, size/(8<<10))
}
