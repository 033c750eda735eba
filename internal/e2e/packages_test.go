package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

// aptRepository serves packages that each have one program of their name. Each
// one's script notes what it could see. It returns the address and a count of requests.
func aptRepository(s *server, packages ...string) (address string, requests *atomic.Int32) {
	s.t.Helper()
	dir := s.path("repository")
	for _, name := range packages {
		sh(s.t, `mkdir -p "$1/$2/DEBIAN" "$1/$2/usr/bin" && cd "$1"
			printf 'Package: %s\nVersion: 1\nArchitecture: all\nMaintainer: Test <test@example.com>\nDescription: test\n' $2 >$2/DEBIAN/control
			printf '#!/bin/sh\necho I am %s\n' $2 >$2/usr/bin/$2
			printf '#!/bin/sh\n{ id -u; ls -A /workspace /tmp; env; grep Seccomp: /proc/self/status; } >/etc/%s.saw\n' $2 >$2/DEBIAN/postinst
			cp "$(command -v id)" $2/usr/bin/$2-id && chmod 4755 $2/usr/bin/$2-id && chmod 755 $2/usr/bin/$2 $2/DEBIAN/postinst
			dpkg-deb --root-owner-group -b $2 $2.deb
			{ cat $2/DEBIAN/control; printf 'Filename: ./%s.deb\nSize: %s\nSHA256: %s\n\n' $2 $(stat -c %s $2.deb) $(sha256sum <$2.deb | cut -c-64); } >>Packages`,
			dir, name)
	}
	requests = new(atomic.Int32)
	files := http.FileServer(http.Dir(dir))
	repository := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		files.ServeHTTP(w, r)
	}))
	s.t.Cleanup(repository.Close)
	return fmt.Sprint("host.berth.internal:", repository.Listener.Addr().(*net.TCPAddr).Port), requests
}

// aptRoot is Debian with one repository, and without what only slows a test down.
func aptRoot(s *server, address string) string {
	s.t.Helper()
	root := s.path("debian")
	sh(s.t, `mkdir "$2" && tar -C "$1" -c --exclude='./dev/*' --exclude='./var/cache/apt/*' --exclude='./var/lib/apt/lists/*' \
			--exclude=./usr/share/locale --exclude=./usr/share/doc --exclude=./usr/share/man --exclude=./usr/share/zoneinfo . | tar -C "$2" -xp
		echo "deb [trusted=yes] http://$3/ ./" >"$2/etc/apt/sources.list"`, debianRoot(s.t), root, address)
	return root
}

func TestPackages(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	address, requests := aptRepository(s, "one", "two", "three")
	image := team + allOn(aptRoot(s, address))
	online := fmt.Sprintf("network = \"allowlist\"\nallow_hosts = [%q]\n", address)
	s.configure(image + online + "env = { PLANTED = \"by the operator, for sessions\" }\n")
	s.start()

	// Neither the home directory, /tmp nor a session's variables reach the installer.
	shell := s.shell("mia")
	shell.press(`mkdir -p .local/bin && printf '#!/bin/sh\nexit 7\n' >.local/bin/apt-get && chmod +x .local/bin/apt-get && touch /tmp/planted; ` +
		`echo 'Dir::Bin::dpkg "/bin/false";' >apt.conf; APT_CONFIG=~/apt.conf berth install one && one` + "\r")
	shell.expect("packages last until shop stops.*`packages`")
	shell.expect("I am one")
	saw := s.ssh("mia", "shop", "cat /etc/one.saw").ok()
	contains(t, saw, "0\n/tmp:\n", "/workspace:\n", "Seccomp:\t2")
	for _, planted := range []string{"planted", "apt.conf", "PLANTED", "APT_CONFIG", "DAEMON_ONLY"} {
		equal(t, planted+" was seen", strings.Contains(saw, planted), false)
	}
	equal(t, "a setuid program's user", s.ssh("mia", "shop", "one-id -u").ok(), "1000")
	s.ssh("mia", "shop", "touch /usr/bin/mine").fails(1, "Read-only")
	s.ssh("mia", "shop", "touch /opt/berth/cache/mine").fails(1, "Read-only")

	// An agent may install, also in an adopted container, and running shells have the program at once.
	id := s.ssh("mia", "shop", "berth open").ok()
	s.stop(syscall.SIGKILL)
	s.start()
	contains(t, s.ssh("coder", "shop", "berth install two").ok(), "Setting up two")
	s.recorded("event", "workspace.install", "user", "coder")
	run(t, withInput(s.client("mia", "shop", "berth write "+id), "two\n")).ok()
	s.ssh("mia", "shop", "berth wait "+id+" --for 'I am two'").ok()
	s.berth("install", "--workspace", "shop", "t.ree").fails(1, "package manager failed")
	s.ssh("ada", "other", "one").fails(127)
	s.ssh("mia", "shop", "berth install --workspace other one").fails(126, "may not use")

	// They last until the stop. Configured ones come back, with no network: from the downloads, and then as they were.
	restart := func(config string) {
		t.Helper()
		s.berth("workspace", "stop", "shop").ok()
		s.reload(config)
	}
	before := requests.Load()
	restart(image + "packages = [\"two\"]\n")
	r := s.ssh("mia", "shop", "two; command -v one; stat -c %y /etc/two.saw")
	contains(t, r.ok(), "I am two\n2")
	equal(t, "what berth added", r.stderr, "")
	restart(image + "packages = [\"two\"]\n")
	equal(t, "at the next start", s.ssh("mia", "shop", "two; stat -c %y /etc/two.saw").ok(), r.ok())
	s.ssh("mia", "shop", "berth install three").fails(1, "package manager failed", "network")
	equal(t, "requests with no network", requests.Load(), before)

	restart(image + "packages = [\"three\"]\n")
	s.ssh("mia", "shop", "three").fails(127, "`packages` is not installed")
	restart(image + online + "packages = [\"three\"]\ndisk = \"64MiB\"\n")
	equal(t, "on a capped disk", s.ssh("mia", "shop", "three; command -v two; ls apt.conf").ok(), "I am three\napt.conf")
	s.noMountsLeft()
}

func TestInstallTakesOnlyNames(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	for _, name := range []string{"-- -oDebug::NoLocking=1", "./a", "/tmp/a", "a.deb", "a.apk", "http://127.0.0.1/a", "a=1", "a-", "'a b'", "'a*'", "'?installed'", "''"} {
		s.ssh("mia", "shop", "true; berth install "+name).fails(126, "not a package's name")
	}
	s.ssh("mia", "shop", "berth install --reinstall a").fails(2, "unknown flag")
	s.ssh("mia", "shop", "berth install g++").fails(125, "the host's own programs", "`image`")
	s.berth("install", "jq").fails(1, "--workspace")
	s.reload(team + "[defaults]\npackages = [\"../a\"]\n")
	contains(t, s.log(), "reload refused", "not a package's name")
}

// Neither Debian 12 nor conda-forge has apk-tools, so a script stands in for it. That shows the calls, not that apk takes them.
func TestInstallCallsApk(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	root := busyboxRoot(s)
	must(t, os.WriteFile(root+"/bin/apk", []byte("#!/bin/sh\nchroot / sh -c 'echo \"$*\" >>/etc/calls' - \"$@\" && ! echo \"$*\" | grep -q no-network\n"), 0o755))
	s.configure(team + allOn(root) + "packages = [\"jq\"]\n")
	s.start()
	const add = "add --no-progress --cache-dir /opt/berth/cache/apk "
	equal(t, "calls", s.ssh("mia", "shop", "cat /etc/calls").ok(), add+"--no-network -- jq\n"+add+"--update-cache -- jq")
}

func TestAStopEndsAnInstallation(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	root := busyboxRoot(s)
	must(t, os.WriteFile(root+"/bin/apk", []byte("#!/bin/sh\necho begun\ncase $* in *slow) sleep 300; esac\n"), 0o755))
	s.configure(team + allOn(root))
	s.start()
	slow := func() *process {
		p := launch(t, s.client("mia", "shop", "berth install slow"))
		p.expect("begun")
		return p
	}
	slow()
	s.stop(syscall.SIGKILL)
	s.start()
	s.ssh("mia", "shop", "berth install quick").ok()
	equal(t, "root's processes after the next installation", len(s.processesOf(s.firstID("shop"))), 1)

	p := slow()
	s.berth("workspace", "stop", "shop").ok()
	p.wait().fails(125, "stopped before the installation was over")
	s.leftNothing()
}

func TestLanguagePackagesGoToTheHomeDirectory(t *testing.T) {
	t.Parallel()
	s := serve(t, "[defaults]\nenv = { GOTOOLCHAIN = \"local\", GOPROXY = \"off\" }\n")
	const script = `set -e; mkdir -p /tmp/p/p-1.dist-info /tmp/n /tmp/g
		cd /tmp/p; echo 'def main(): print("pip")' >p.py; cd p-1.dist-info
		printf 'Metadata-Version: 2.1\nName: p\nVersion: 1\n' >METADATA; printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >WHEEL
		printf '[console_scripts]\nfrom-pip = p:main\n' >entry_points.txt; : >RECORD
		cd ..; /usr/bin/python3 -m zipfile -c p-1-py3-none-any.whl p.py p-1.dist-info; /usr/bin/python3 -m pip -q install --no-index ./*.whl
		cd /tmp/n; echo '{"name": "n", "version": "1.0.0", "bin": {"from-npm": "n.sh"}}' >package.json; printf '#!/bin/sh\necho npm\n' >n.sh
		npm pack --silent; npm install -g --offline --silent --no-audit ./n-1.0.0.tgz
		cd /tmp/g; echo 'module from-go' >go.mod; echo 'package main; func main() { println("go") }' >main.go
		PATH=$PATH:/usr/local/go/bin go install .`
	s.ssh("mia", "shop", script).ok()
	s.berth("workspace", "stop", "shop").ok()
	equal(t, "after a stop", s.ssh("mia", "shop", "from-pip; from-npm; from-go 2>&1").ok(), "pip\nnpm\ngo")
	_, err := os.Lstat(filepath.Join(s.home("shop"), ".local/bin/from-npm"))
	must(t, err)
}
