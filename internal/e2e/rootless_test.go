package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// ordinary is set for a run of these tests in which the binary is that of an ordinary user.
const ordinary = "BERTH_TEST_ORDINARY"

// asOrdinaryUser runs tests again, against a berth that has a bare uid and no rights. The tests
// themselves keep root. The stand-in for the binary hands each server's directory to that uid.
func asOrdinaryUser(t *testing.T, delegated bool, tests ...string) {
	needBinary(t)
	uid := 1<<29 + 2*os.Getpid()
	dir, enter, mode := t.TempDir(), "", "alone"
	if delegated {
		uid, mode = uid+1, "delegated"
		group := fmt.Sprint("/sys/fs/cgroup/berth-test-", uid)
		sh(t, `echo +memory +pids +cpu >/sys/fs/cgroup/cgroup.subtree_control; mkdir -p "$1/login" && chown -R "$2:$2" "$1"`, group, fmt.Sprint(uid))
		t.Cleanup(func() { sh(t, `rmdir "$1/login" "$1"`, group) })
		enter = "echo $$ >" + group + "/login/cgroup.procs"
	}
	sh(t, `cp "$1" "$2/berth" && chmod 755 "$2/berth" "$2" "$2/.."`, binary, dir)
	must(t, os.WriteFile(dir+"/stand-in", fmt.Appendf(nil, `#!/bin/sh
case $PWD in %[4]s/*) chmod 711 .. && chown -h %[1]d:%[1]d . ./*; esac
%[2]s
exec setpriv --reuid %[1]d --regid %[1]d --clear-groups %[3]s/berth "$@"
`, uid, enter, dir, filepath.Dir(filepath.Dir(dir))), 0o755))
	t.Cleanup(func() {
		if err := os.Remove(fmt.Sprint("/tmp/berth-", uid)); err != nil && !os.IsNotExist(err) {
			t.Errorf("containers were left behind: %v", err)
		}
	})

	cmd := exec.Command(os.Args[0], "-test.v", "-test.run", "^Test("+strings.Join(tests, "|")+")$")
	cmd.Env = append(os.Environ(), "BERTH_TEST_BINARY="+dir+"/stand-in", ordinary+"="+mode)
	out, err := cmd.CombinedOutput()
	if passed := strings.Count(string(out), "\n--- PASS"); err != nil || passed != len(tests) {
		t.Errorf("%d of %d passed: %v\n%s", passed, len(tests), err, out)
	}
}

func TestWithoutRoot(t *testing.T) {
	asOrdinaryUser(t, false, "SessionParity", "TransferParity", "OrdinaryLimits", "OrdinaryImageAndMounts",
		"TheGateSeesWhatScriptsStart", "TheGateInATerminal", "AgentPrograms", "AHeldProgramWaitsForTheNextDaemon",
		"Tasks", "TerminalsAndTasksOutliveTheDaemon", "OrdinaryUndo", "FileTools", "WorkKeepsAWorkspaceAwake",
		"OrdinaryNoexec", "OrdinaryCredentials", "GitLFS", "SharedMemoryOutlivesItsMaker")
}

func TestWithoutRootOrCgroups(t *testing.T) {
	asOrdinaryUser(t, false, "OrdinarySandbox", "OrdinarySessions")
}

func needOnlyCgroupV2(t *testing.T) {
	var stat unix.Statfs_t
	if must(t, unix.Statfs("/sys/fs/cgroup", &stat)); stat.Type != unix.CGROUP2_SUPER_MAGIC {
		t.Skip("needs pure cgroup v2; `make test-cgroup-v2` has it")
	}
}

func TestWithoutRootInADelegatedCgroup(t *testing.T) {
	needOnlyCgroupV2(t)
	asOrdinaryUser(t, true, "OrdinarySandbox", "OrdinarySessions", "MemoryLimit", "CPULimit")
}

func onlyAsOrdinaryUser(t *testing.T) {
	if os.Getenv(ordinary) == "" {
		t.Skip("TestWithoutRoot runs this")
	}
	t.Parallel()
}

func TestOrdinarySandbox(t *testing.T) {
	onlyAsOrdinaryUser(t)
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "outside") }))
	defer outside.Close()
	address := fmt.Sprint("host.berth.internal:", outside.Listener.Addr().(*net.TCPAddr).Port)
	s := serve(t, fmt.Sprintf("[defaults]\nnetwork = \"allowlist\"\nallow_hosts = [%q]\n", address))
	inside := func(command string) string {
		t.Helper()
		return s.ssh("mia", "shop", command).ok()
	}
	const none = "\t0000000000000000"
	equal(t, "id", inside("id; stat -c %U ."), "uid=1000(user) gid=1000(user) groups=1000(user)\nuser")
	contains(t, inside("cat /proc/self/status"), "CapPrm:"+none, "CapEff:"+none, "CapBnd:"+none, "CapAmb:"+none, "NoNewPrivs:\t1", "Seccomp:\t2")
	equal(t, "user namespaces", inside("cat /proc/sys/user/max_user_namespaces"), "0")
	equal(t, "the guest and the state", inside("ls -d /proc/1 "+s.state+" 2>/dev/null; true"), "")
	equal(t, "writable places", inside(`find / \( -path /proc -o -path /dev/pts -o -path '/sys/*/*/*/*' -o -path '/usr/*/*' \) -prune -o -type d -writable -print -prune 2>/dev/null | sort | xargs`),
		"/dev/shm /run /tmp /workspace")
	equal(t, "writable settings", inside("find /proc/sys -type f -writable"), "")
	inside(`/usr/bin/python3 -c 'import socket; s = socket.create_server(("127.0.0.1", 80)); socket.create_connection(("localhost", 80))'`)

	inside(`touch "$XDG_RUNTIME_DIR/a" /run/lock/a; dbus-uuidgen --get`)
	equal(t, "the way out", inside("curl -sS http://"+address), "outside")

	// Go's module cache is like this.
	inside("mkdir -p a/b && touch a/b/c && chmod 0 a/b && chmod 555 a .")
	s.berth("workspace", "delete", "shop", "--yes").ok()
	equal(t, "what is left", sh(t, `ls -A "$1/workspaces"`, s.state), "")
}

func TestOrdinaryLimits(t *testing.T) {
	onlyAsOrdinaryUser(t)
	for _, limit := range []string{`memory = "1GiB"`, "pids = 100", "cpus = 1", `disk = "1GiB"`} {
		key, _, _ := strings.Cut(limit, " ")
		prepare(t, "[workspaces.shop]\n"+limit).berth("serve").fails(1, "workspaces.shop."+key+" cannot be enforced", "sudo")
	}
	s := serve(t, "")
	contains(t, s.log(), "not enforced", "memory and pids", "whole-tree kills")
	s.reload(team + "[defaults]\npids = 100\n")
	contains(t, s.log(), "reload refused")
	report := s.berth("doctor", "--json").objects()
	equal(t, "the gate", len(having(report, "check", "gate", "status", "ok")), 1)
	contains(t, having(report, "check", "cgroups", "status", "warning")[0].text("fix"), "Delegate=yes")
}

func TestOrdinaryImageAndMounts(t *testing.T) {
	onlyAsOrdinaryUser(t)
	s := prepare(t, "")
	root := busyboxRoot(s)
	must(t, os.Remove(root+"/srv/private"))
	must(t, os.Mkdir(s.path("api"), 0o755))
	s.configure(team + allOn(root) + `mounts = [{ host = "api", at = "api" }, { host = "api", at = "/srv/api", read_only = true }]`)
	s.start()
	equal(t, "inside", s.ssh("mia", "shop", "id -un; id -u mail; cat /srv/file; touch api/made; ls /srv/api").ok(), "user\n8\ntheirs\nmade")
	for _, path := range []string{"/new", "/bin/new", "/etc/new", "/srv/api/new"} {
		s.ssh("mia", "shop", "touch "+path).fails(1, "Read-only")
	}
	s.ssh("mia", "shop", "berth install jq").fails(125, "only one uid")
}

func TestOrdinarySessions(t *testing.T) {
	onlyAsOrdinaryUser(t)
	s := serve(t, "")
	sleepers := func() string { return s.ssh("mia", "shop", "pgrep -cfx 'sleep 200'; true").ok() }

	// What detaches from an ended session keeps its gate, so it can go on starting programs.
	s.ssh("mia", "shop", "mkfifo go; setsid -f sh -c 'read x <go; touch done; exec sleep 200' >/dev/null 2>&1").ok()
	s.ssh("mia", "shop", "echo >go").ok()
	eventually(t, "the detached process to go on", func() bool { return s.exists("done") })

	id := s.ssh("mia", "shop", "berth run --background -- setsid -f sleep 200; (sleep 200 &); sleep 200").ok()
	eventually(t, "the task's processes", func() bool { return sleepers() == "4" })
	s.stop(unix.SIGKILL)
	s.start()
	s.ssh("mia", "shop", "berth close "+id).ok()
	equal(t, "what the close left", sleepers(), "1")
}
