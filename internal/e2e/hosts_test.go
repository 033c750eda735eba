package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"golang.org/x/sys/unix"
)

func TestARegistryLoginWithoutHOME(t *testing.T) {
	t.Parallel()
	r := startRegistry(t, "open")
	ref := r.push("small:1", imageOfTrees(t, "A=1", smallTree(t, "one")), remote.WithAuth(&authn.Basic{Username: "ada", Password: "open"}))
	s := prepare(t, "")
	must(t, os.Mkdir(s.path(".docker"), 0o700))
	writeFile(t, s.path(".docker/config.json"), fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, r.address, base64.StdEncoding.EncodeToString([]byte("ada:open"))))
	writeFile(t, s.path("passwd"), "root:x:0:0::"+s.dir+":/bin/sh\n")
	s.startAfter("mount --bind $dir/passwd /etc/passwd; unset HOME")
	s.berth("image", "pull", ref).ok()
}

func TestNamesOfTheHost(t *testing.T) {
	t.Parallel()
	n := newInternet(t)
	sayAddress(n.listen(80))
	n.point("unlisted.corp.example", siteV4)
	// More silent addresses than could be tried in turn. Nothing on the link answers for them.
	silent := []string{siteV4}
	for i := range 20 {
		silent = append(silent, fmt.Sprintf("2001:db8::f:%d", i))
	}
	n.point("mixed.example.com", silent...)
	s := prepare(t, allowing("allowlist", "forge", "unlisted", "mixed.example.com"))
	writeFile(t, s.path("hosts"), siteV4+" Forge\n")
	writeFile(t, s.path("resolv.conf"), "nameserver "+siteV4+"\nsearch corp.example\n")
	s.startAfter("mount --bind $dir/hosts /etc/hosts; mount --bind $dir/resolv.conf /etc/resolv.conf")
	s.arrives(map[string]string{"forge": siteV4 + ":80", "unlisted": "", "mixed.example.com": siteV4 + ":80"})
	equal(t, "a search domain was tried", n.wasAsked("corp"), false)
}

func TestListenersUsePlainTCP(t *testing.T) {
	t.Parallel()
	s := serve(t, withWeb)
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", s.daemon.cmd.Process.Pid))
	var protocols []string
	for _, file := range files {
		name := make([]byte, 32)
		if n, err := unix.Getxattr(file, "system.sockprotoname", name); err == nil {
			protocols = append(protocols, strconv.Quote(unix.ByteSliceToString(name[:n])))
		}
	}
	contains(t, strings.Join(protocols, " "), `"TCP"`)
	equal(t, "Multipath TCP", strings.Contains(strings.Join(protocols, " "), "MPTCP"), false)
}

// WSL's mirrored networking does this to every process: the kernel allows only one listener.
func TestUnderAnotherSeccompListener(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	underListener := func(args ...string) *exec.Cmd {
		plain := s.command(args...)
		cmd := exec.Command("/usr/bin/python3", append([]string{"-c", fmt.Sprintf(`import ctypes, os, struct, sys
allow = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, %d))
listener = ctypes.CDLL(None).syscall(%d, 1, %d, struct.pack("HP", 1, ctypes.addressof(allow)))
os.set_inheritable(listener, True)
os.execv(sys.argv[1], sys.argv[1:])`, unix.SECCOMP_RET_ALLOW, unix.SYS_SECCOMP, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)}, plain.Args...)...)
		cmd.Env, cmd.Dir = plain.Env, plain.Dir
		return cmd
	}
	report := run(t, underListener("doctor", "--json"))
	equal(t, "exit code", report.code, 1)
	contains(t, having(objects(t, report.stdout), "check", "gate", "status", "failed")[0].text("fix"), "networkingMode=nat")
	s.startWith(underListener("serve"))
	s.ssh("mia", "shop", "true").fails(125, "seccomp listener", "networkingMode=nat")
}

// As in Docker, the top of what the daemon sees is an ordinary group, with other processes in it.
func TestInAContainerOnCgroupV2(t *testing.T) {
	t.Parallel()
	s := prepare(t, small)
	needOnlyCgroupV2(t)
	group := fmt.Sprint("/sys/fs/cgroup/berth-test-", os.Getpid())
	sh(t, `echo +memory +pids +cpu >/sys/fs/cgroup/cgroup.subtree_control; mkdir "$1"`, group)
	t.Cleanup(func() { sh(t, `find "$1" -depth -type d -delete`, group) })
	contained := func(options string, args ...string) *exec.Cmd {
		plain := s.command(args...)
		const enter = `echo $$ >"$0/cgroup.procs"; exec unshare -Cm sh -ec "$@"`
		mount := `umount /sys/fs/cgroup; mount -t cgroup2 cgroup2 /sys/fs/cgroup; mount -o remount,bind,` + options + ` /sys/fs/cgroup; exec "$0" "$@"`
		cmd := exec.Command("sh", append([]string{"-ec", enter, group, mount}, plain.Args...)...)
		cmd.Env, cmd.Dir = plain.Env, plain.Dir
		return cmd
	}
	launch(t, exec.Command("sh", "-ec", `echo $$ >"$0/cgroup.procs"; echo ready; exec sleep 3600`, group)).expect("ready")
	contains(t, run(t, contained("ro", "doctor")).stdout, "--privileged")
	s.startWith(contained("rw", "serve"))
	s.ssh("mia", "shop", "true").ok()
	equal(t, "the limit", sh(t, `cat "$1"/berth-*/ws-shop/sessions/memory.max`, group), fmt.Sprint(64<<20))
}

// As in privileged pods, each daemon sees the host's cgroups, and both have the same path for their state.
func TestDaemonsInContainersKeepBelowTheirOwnCgroups(t *testing.T) {
	t.Parallel()
	needBinary(t)
	const enter = `for top in /sys/fs/cgroup /sys/fs/cgroup/*/; do
			test -e $top/cgroup.procs || continue
			mkdir -p $top/$0; for f in cpuset.cpus cpuset.mems; do ! test -e $top/$f || cp $top/$f $top/$0; done; echo $$ >$top/$0/cgroup.procs
		done
		exec unshare --pid --fork --kill-child --mount-proc sh -ec 'mount -t tmpfs none /run; mount --bind "$1" "$0"; shift; exec "$@"' "$@"`
	shared := t.TempDir()
	var terminals []func()
	for i := range 2 {
		s, group := prepare(t, ""), fmt.Sprintf("berth-test-%d-%d", os.Getpid(), i)
		must(t, os.Mkdir(s.state, 0o700))
		t.Cleanup(func() {
			eventually(t, "the cgroups to go", func() bool {
				return run(t, shellLine("find /sys/fs/cgroup -depth -type d -path '*/"+group+"*' -delete")).code == 0
			})
		})
		cmd := s.command("--state-dir", shared, "serve")
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-ec", enter, group, shared, s.state}, cmd.Args...)
		daemon := launch(t, cmd) // its end takes its PID namespace along
		eventually(t, "the daemon to listen", func() bool { return listening.MatchString(daemon.stderr.String()) || !daemon.running() })
		contains(t, daemon.stderr.String(), "msg=listening")
		s.address = listening.FindStringSubmatch(daemon.stderr.String())[1]
		id := s.ssh("mia", "shop", "berth open").ok()
		terminals = append(terminals, func() { s.stillWorks(id) })
		contains(t, sh(t, `find /sys/fs/cgroup -path "*/$1/berth-*" -name ws-shop 2>/dev/null || true`, group), "ws-shop")
	}
	for _, stillWorks := range terminals {
		stillWorks()
	}
}
