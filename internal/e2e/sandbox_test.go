package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestSandboxFromInside(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	inside := func(command string) string {
		t.Helper()
		return s.ssh("mia", "shop", command).ok()
	}

	for _, kind := range []string{"user", "pid", "mnt", "net", "ipc", "uts", "cgroup"} {
		path := "/proc/self/ns/" + kind
		host, err := os.Readlink(path)
		must(t, err)
		own, other := inside("readlink "+path), s.ssh("ada", "other", "readlink "+path).ok()
		if own == host || own == other {
			t.Errorf("the %s namespace is shared: %s", kind, own)
		}
		equal(t, "another user's "+kind+" namespace", s.ssh("coder", "shop", "readlink "+path).ok(), own)
	}

	shop, other := s.firstID("shop"), s.firstID("other")
	for _, file := range []string{"uid_map", "gid_map"} {
		equal(t, file, inside("xargs </proc/self/"+file), fmt.Sprintf("0 %d 65536", shop))
	}
	if shop < 1<<30 || max(shop, other)-min(shop, other) < 65536 {
		t.Errorf("uid ranges at %d and %d", shop, other)
	}
	equal(t, "id", inside("id"), "uid=1000(user) gid=1000(user) groups=1000(user)")

	const none = "\t0000000000000000"
	contains(t, inside("cat /proc/self/status"),
		"CapInh:"+none, "CapPrm:"+none, "CapEff:"+none, "CapBnd:"+none, "CapAmb:"+none, "NoNewPrivs:\t1", "Seccomp:\t2")
	equal(t, "user namespaces", inside("cat /proc/sys/user/max_user_namespaces"), "0")
	equal(t, "others' processes", inside("ps -eo user= | sort -u; test ! -e /proc/1"), "user")
	equal(t, "/dev", inside("ls /dev | grep -vx core | xargs"), "fd full null ptmx pts random shm stderr stdin stdout tty urandom zero")
	equal(t, "masked files", inside("cat /proc/{kcore,keys,kallsyms,timer_list,cmdline} 2>/dev/null | head -c 9 | wc -c"), "0")
	equal(t, "masked directories", inside("find /sys/firmware /proc/acpi -mindepth 1 2>/dev/null; true"), "")
	equal(t, "interfaces", inside("ls /sys/class/net | grep -vE '^(sit|tunl|ip6tnl|gre|gretap|erspan|ip_vti|ip6_vti|ip6gre)0$'"), "lo")
	equal(t, "routes", inside("tail -n +2 /proc/net/route"), "")

	for line := range strings.Lines(inside("cat /proc/self/mountinfo")) {
		point, options := strings.Fields(line)[4], strings.Fields(line)[5]
		image := point == "/" || point == "/sys" || point == "/proc/sys" || strings.HasPrefix(point, "/usr") || strings.HasPrefix(point, "/etc")
		if image && !strings.HasPrefix(options, "ro,") {
			t.Errorf("%s is mounted %s", point, options)
		}
		if slices.Contains([]string{"/", "/usr", "/workspace", "/tmp"}, point) || strings.HasPrefix(point, "/etc/") {
			contains(t, options, "nosuid", "nodev")
		}
	}
	equal(t, "writable places", inside(`find / /sys/fs/cgroup \( -path /proc -o -path /sys -o -path '/usr/*/*' \) -prune -o -type d -writable -print -prune 2>/dev/null | sort | xargs`),
		"/dev/shm /run /tmp /workspace")
	equal(t, "writable cgroup files", inside("find /sys/fs/cgroup -type f -writable"), "")
	equal(t, "tools that need /etc", inside("echo a b | awk '{print $2}'; which sh >/dev/null && getent hosts shop >/dev/null"), "b")
}

func TestTheHostAndOtherWorkspacesAreAbsent(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.ssh("ada", "other", "touch /workspace/theirs /tmp/theirs /dev/shm/theirs").ok()
	paths := []string{s.dir, s.state, s.home("other"), "/root", "/home", "/run/berth", "/var/lib/dpkg", "/var/log", "/etc/shadow", "/etc/ssh/sshd_config", "/etc/ssh/ssh_host_ed25519_key.pub", "/etc/fstab",
		"/etc/ssl/private", "/workspace/theirs", "/tmp/theirs", "/dev/shm/theirs"}
	r := s.ssh("mia", "shop", "ls -d "+strings.Join(paths, " "))
	equal(t, "what exists", r.stdout, "")
	equal(t, "paths that are absent, not merely unreadable", strings.Count(r.stderr, "No such file"), len(paths))

	// The test's own listener on the host's loopback is not on the workspace's.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	s.ssh("mia", "shop", fmt.Sprintf(": </dev/tcp/127.0.0.1/%d", listener.Addr().(*net.TCPAddr).Port)).fails(1, "Connection refused")
	s.ssh("mia", "shop", `python3 -c 'import socket; s = socket.create_server(("127.0.0.1", 80)); socket.create_connection(("localhost", 80))'`).ok()
}

func TestStateBelowUsrIsHidden(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	// The daemon gets a mount namespace in which this test's directory is below /usr.
	must(t, os.Chmod(s.dir, 0o755))
	writeFile(t, s.path("visible"), "")
	const below = "/usr/local"
	daemon := exec.Command("unshare", "-m", "sh", "-c", `mount --bind "$1" "$2" && exec /proc/self/fd/3 serve --config "$2/berth.toml"`, "-", s.dir, below)
	program, err := os.Open(binary)
	must(t, err)
	defer program.Close()
	daemon.Env, daemon.ExtraFiles = s.command().Env, []*os.File{program}
	s.startWith(daemon)

	equal(t, "what is seen", s.ssh("mia", "shop", "cd "+below+" && ls visible && ls -A state && cat berth.toml ada ada.pub").ok(), "visible")
	s.ssh("mia", "shop", "touch "+below+"/state/new").fails(1)
	equal(t, "the mount below /usr", s.ssh("mia", "shop", "grep ' "+below+" ' /proc/self/mountinfo | cut -d' ' -f6 | cut -c-3").ok(), "ro,")
}

// In a cgroup namespace the daemon's group is called "/", which in the host's mount is another group.
func TestAStartLeavesTheDaemonInItsCgroup(t *testing.T) {
	t.Parallel()
	const tree = "/sys/fs/cgroup/unified"
	s := prepare(t, "")
	if _, err := os.Stat(tree); err != nil {
		t.Skip("needs a hybrid host; others usually let no process leave its cgroup namespace")
	}
	group, err := os.MkdirTemp(tree, "berth-test")
	must(t, err)
	t.Cleanup(func() { must(t, os.Remove(group)) })
	plain := s.command("serve")
	daemon := exec.Command("sh", append([]string{"-c", `echo $$ >"$0/cgroup.procs" && exec unshare -C "$@"`, group}, plain.Args...)...)
	daemon.Env, daemon.Dir = plain.Env, plain.Dir
	s.startWith(daemon)

	s.ssh("mia", "shop", "true").ok()
	equal(t, "the group's processes", strings.TrimSpace(readFile(t, group+"/cgroup.procs")), fmt.Sprint(daemon.Process.Pid))
}

// Every call here is harmless if it gets through: the arguments are invalid, or the effect ends with the probe.
func TestSeccompFromInside(t *testing.T) {
	t.Parallel()
	calls := []struct {
		name, arguments string
		number          int
		want            unix.Errno
	}{
		{"keyctl", "-1", unix.SYS_KEYCTL, unix.EPERM},
		{"bpf", "-1", unix.SYS_BPF, unix.EPERM},
		{"perf_event_open", "0", unix.SYS_PERF_EVENT_OPEN, unix.EPERM},
		{"userfaultfd", "-1", unix.SYS_USERFAULTFD, unix.EPERM},
		{"mount", "1, 1, 1", unix.SYS_MOUNT, unix.EPERM},
		{"setns", "-1", unix.SYS_SETNS, unix.EPERM},
		{"io_uring_setup", "0", unix.SYS_IO_URING_SETUP, unix.ENOSYS},
		{"new user namespace", fmt.Sprint(unix.CLONE_NEWUSER), unix.SYS_UNSHARE, unix.EPERM},
		{"vsock", fmt.Sprintf("%d, 1, 0", unix.AF_VSOCK), unix.SYS_SOCKET, unix.EAFNOSUPPORT},
		{"TIOCSTI", fmt.Sprintf("-1, %d, 0", unix.TIOCSTI), unix.SYS_IOCTL, unix.EPERM},
		{"an ordinary ioctl", fmt.Sprintf("-1, %d, 0", unix.TIOCGWINSZ), unix.SYS_IOCTL, unix.EBADF},
	}
	s := serve(t, "")
	script := "import ctypes\nlibc = ctypes.CDLL(None, use_errno=True)\n"
	for _, call := range calls {
		script += fmt.Sprintf("ctypes.set_errno(0); libc.syscall(%d, %s); print(ctypes.get_errno())\n", call.number, call.arguments)
	}
	errnos := strings.Fields(run(t, withInput(s.client("mia", "shop", "/usr/bin/python3 -"), script)).ok())
	for i, call := range calls {
		equal(t, call.name, errnos[i], fmt.Sprint(int(call.want)))
	}

	guest := s.processesOf(s.firstID("shop"))[0]
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", guest))
	must(t, err)
	for _, thread := range threads {
		contains(t, readFile(t, thread), "Seccomp:\t2", "NoNewPrivs:\t1")
	}
}
