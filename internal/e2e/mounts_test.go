package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// checkout makes a directory of the host with one file, owned by a uid that has no account.
func checkout(s *server, name string) string {
	s.t.Helper()
	sh(s.t, `mkdir -p "$1/sub" && echo code >"$1/file" && chown -R 54321:54322 "$1"`, s.path(name))
	return s.path(name)
}

func TestMounts(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	api, docs := checkout(s, "api"), checkout(s, "docs")
	s.configure(team + `[defaults]
mounts = [{ host = "api", at = "/workspace/src/api" }, { host = "docs", at = "/srv/docs", read_only = true }]
[workspaces.other]
disk = "16MiB"
image = "dir:` + busyboxRoot(s) + `"
`)
	s.start()
	for _, name := range []string{"shop", "other"} {
		equal(t, "inside "+name, s.ssh("ada", name, "stat -c %U:%G src src/api/file /srv/docs/file | uniq; touch src/beside src/api/"+name).ok(), "user:user")
		equal(t, "outside", sh(t, `stat -c %u:%g "$1"`, filepath.Join(api, name)), "54321:54322")
		s.ssh("ada", name, "touch /srv/docs/new").fails(1, "Read-only")
	}
	s.noMountsLeft()

	// The files are empty, so a bit that got through would give nothing.
	s.ssh("mia", "shop", "chmod 755 src/api/shop; chmod u+s src/api/shop").fails(1, "not permitted")
	s.ssh("mia", "shop", "chmod g+s src/api/shop").fails(1, "not permitted")
	s.ssh("mia", "shop", `/usr/bin/python3 -c 'import os; os.open("src/api/made", os.O_CREAT, 0o4755)'`).fails(1, "not permitted")
	s.ssh("mia", "shop", `/usr/bin/python3 -c 'import os; os.mknod("src/api/made", 0o104755)'`).fails(1, "not permitted")
	equal(t, "setuid files on the host", sh(t, `find "$1" -perm /6000`, api), "")

	for _, name := range []string{"shop", "other"} {
		s.berth("workspace", "delete", name, "--yes").ok()
	}
	equal(t, "after the deletion", sh(t, `cat "$1/file" "$2/file" && ls "$1" | xargs`, api, docs), "code\ncode\nfile other shop sub")
}

// Each link leads to a directory of this test's.
func TestAPlantedLinkRedirectsNoMount(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	api, bait := checkout(s, "api"), checkout(s, "bait")
	const mounts = `[workspaces.shop]
mounts = [{ host = "api", at = "src/api" }]
[workspaces.other]
mounts = [{ host = "api/sub", at = "sub" }]
[workspaces.nested]
mounts = [{ host = "api", at = "api" }, { host = "bait", at = "api/sub" }]
`
	s.configure(team + mounts)
	s.start()
	s.ssh("ada", "nested", "test -e api/sub/file").ok()
	s.berth("workspace", "stop", "nested").ok()
	s.ssh("mia", "shop", fmt.Sprintf("rmdir src/api/sub && ln -s %s src/api/sub && mv src old && ln -s %[1]s src", bait)).ok()
	s.berth("workspace", "stop", "shop").ok()

	equal(t, "the mount is in its place, and the link beside it", s.ssh("mia", "shop", "cat src/api/file; readlink src.moved-*").ok(), "code\n"+bait)
	s.ssh("ada", "other", "true").fails(125, "mount at /workspace/sub", "link")
	must(t, os.Remove(api+"/sub"))
	must(t, os.Symlink("/tmp", api+"/sub"))
	s.ssh("ada", "nested", "true").fails(125, "mount at /workspace/api/sub", "link")
	equal(t, "the bait", sh(t, `ls "$1" | xargs`, bait), "file sub")

	for config, problem := range map[string]string{
		`{ host = ".", at = "all" }`:                  "berth's own",
		`{ host = "state/workspaces", at = "all" }`:   "berth's own",
		`{ host = "api", at = "/proc/api" }`:          "would hide",
		`{ host = "api" }`:                            "must be a list such as",
		`{ host = "api", at = "a", readonly = true }`: "read_only",
	} {
		before := len(s.log())
		s.reload(team + "[defaults]\nmounts = [" + config + "]\n")
		contains(t, s.log()[before:], "reload refused", problem)
	}
}

func (s *server) usage(key string) float64 {
	s.t.Helper()
	n, _ := having(s.berth("workspace", "list", "--json").objects(), "name", "shop")[0][key].(float64)
	return n
}

func TestDiskCap(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	restart := func(size string) {
		t.Helper()
		s.berth("workspace", "stop", "shop").ok()
		s.reload(team + fmt.Sprintf("[workspaces.shop]\ndisk = %q\n", size))
	}
	const check = "md5sum --quiet -c sum && test kept -ef twin && test -L link && touch kept"
	s.ssh("mia", "shop", "head -c 20M /dev/urandom >kept && ln kept twin && ln -s /etc link && md5sum kept >sum").ok()
	restart("16MiB")
	s.ssh("mia", "shop", "true").fails(125, "do not fit", "raise `disk`")

	restart("48MiB")
	s.ssh("mia", "shop", check).ok()
	s.ssh("mia", "shop", "head -c 64M /dev/zero >fill").fails(1, "No space left")
	s.ssh("ada", "other", "head -c 64M /dev/zero >fill").ok()
	if used := s.usage("disk"); used < 32<<20 || used > 48<<20 {
		t.Errorf("%.0f bytes are listed", used)
	}
	s.stop(syscall.SIGKILL)
	s.start()
	restart("48MiB")
	s.ssh("mia", "shop", check).ok()

	restart("200MiB")
	s.ssh("mia", "shop", check+" && head -c 64M /dev/zero >fill").ok()
	restart("32MiB")
	s.ssh("mia", "shop", "true").fails(125, "do not fit")
	restart("0")
	s.ssh("mia", "shop", check+" && rm fill").ok()
	equal(t, "the files are back on the host", s.exists("kept"), true)

	restart("48MiB")
	s.ssh("mia", "shop", check).ok()
	s.noMountsLeft()
	s.berth("workspace", "delete", "shop", "--yes").ok()
	eventually(t, "the loop device to go", func() bool {
		return !strings.Contains(sh(t, "cat /sys/block/loop*/loop/backing_file 2>/dev/null || true"), s.state)
	})
}

func TestAFullDiskStillGivesAShellOnAnImage(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	s.configure(team + allOn(busyboxRoot(s)) + "disk = \"16MiB\"\n")
	s.start()
	s.ssh("mia", "shop", "head -c 32000000 /dev/zero >fill; sync; for i in $(seq 3000); do mkdir d$i || exit; done").fails(1, "No space left")
	s.berth("workspace", "stop", "shop").ok()
	s.ssh("mia", "shop", "rm fill").ok()
}

func TestUsage(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.ssh("mia", "shop", "head -c 30M /dev/zero >/tmp/memory; head -c 5M /dev/zero >file; ln -s /usr link").ok()
	if memory, cpu := s.usage("memory"), s.usage("cpu_seconds"); memory < 30<<20 || cpu <= 0 {
		t.Errorf("memory %.0f, CPU %f", memory, cpu)
	}
	listed := func(mebibytes int) func() bool {
		return func() bool { return int(s.usage("disk"))>>20 == mebibytes }
	}
	eventually(t, "the disk's use", listed(5))
	s.ssh("mia", "shop", "cp file copy").ok()
	s.berth("workspace", "stop", "shop").ok()
	eventually(t, "the disk's use after the stop", listed(10))
	equal(t, "memory after the stop", s.usage("memory"), 0)
}

func TestDoctor(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	report := s.berth("doctor", "--json").objects()
	for _, check := range []string{"kernel", "user namespaces", "seccomp", "cgroups", "gate", "network", "overlay", "port"} {
		equal(t, check, len(having(report, "check", check, "status", "ok")), 1)
	}
	s.ssh("ada", "shop", "berth doctor").fails(126, "only on the server")

	// Another state directory, on a small file system of its own, and the port that the first has.
	full := s.path("full")
	must(t, os.Mkdir(full, 0o700))
	must(t, unix.Mount("tmpfs", full, "tmpfs", 0, "size=10m"))
	defer unix.Unmount(full, unix.MNT_DETACH) //nolint:errcheck // the directory's removal would then fail the test
	sh(t, `cd "$1" && mkdir -p workspaces/a workspaces/b && head -c 1M /dev/zero >workspaces/a/f && head -c 8500K /dev/zero >workspaces/b/f`, full)
	writeFile(t, s.path("full.toml"), fmt.Sprintf("listen = %q\nstate_dir = \"full\"\n", s.address))
	r := s.berth("doctor", "--config", s.path("full.toml"))
	equal(t, "exit code", r.code, 1)
	contains(t, r.stdout, "the largest workspaces are b (8.3", "a (1MiB)", s.address+" is in use; stop what listens")
	equal(t, "what it left", sh(t, `ls -A "$1"`, full), "workspaces")
}
