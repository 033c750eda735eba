package e2e

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

func TestEachWorkspaceHasALastingMachineID(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	root := busyboxRoot(s)
	sh(t, `cd "$1"; mkdir -p var/lib/dbus; echo 00000000000000000000000000000001 | tee etc/machine-id >var/lib/dbus/machine-id`, root)
	s.configure(team + onImage("small", "dir:"+root))
	s.start()
	id := func(workspace string) string { return s.ssh("ada", workspace, "dbus-uuidgen --get").ok() }
	first := id("shop")
	s.berth("workspace", "fork", "shop", "copy").ok()
	s.stop(syscall.SIGINT)
	s.start()
	equal(t, "after a restart", id("shop"), first)
	host, _ := os.ReadFile("/etc/machine-id")
	ids := []string{first, id("copy"), s.ssh("ada", "small", "cat /etc/machine-id /var/lib/dbus/machine-id | uniq").ok()}
	s.berth("workspace", "delete", "shop", "--yes").ok()
	seen := map[string]bool{strings.TrimSpace(string(host)): true, "00000000000000000000000000000001": true}
	for _, id := range append(ids, id("shop")) {
		if seen[id] || !regexp.MustCompile(`^[0-9a-f]{32}$`).MatchString(id) {
			t.Errorf("the ID %q is malformed, or another's", id)
		}
		seen[id] = true
	}
}

func TestRunIsWritable(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	root := busyboxRoot(s)
	sh(t, `cd "$1"; mkdir -p run/shipped usr/lib/tmpfiles.d; chmod 755 run/shipped
		printf '# d /run/comment\nd /run/postgresql 2775 postgres\r\nD! /var/run/old/sub\nL /run/link\nd /run/../x\nd /run/systemd/system\n' >usr/lib/tmpfiles.d/a.conf`, root)
	s.configure(team + onImage("small", "dir:"+root))
	s.start()
	equal(t, "on an image", s.ssh("ada", "small", "cd /var/run; touch shipped/a postgresql/a /var/lock/a; ls | xargs").ok(), "lock old postgresql shipped user")
	for _, workspace := range []string{"shop", "small"} {
		equal(t, workspace, s.ssh("ada", workspace, `stat -c '%U %a' "$XDG_RUNTIME_DIR"; mkdir /run/new`).ok(), "user 700")
	}
	s.ssh("mia", "shop", "screen -dmS a sleep 300 && until screen -ls | grep -q Detached; do sleep .1; done").ok()
}

func TestMountsWhereBerthHasPlacesOfItsOwn(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	must(t, os.Mkdir(s.path("api"), 0o755))
	mounts := `mounts = [{ host = "api", at = "/var/lock/a" }, { host = "api", at = "/var/run/a" }, { host = "api", at = "/var/lib/gems/a" }, ` +
		`{ host = "api", at = "/run/lock/b" }, { host = "api", at = "/run/user/b" }]`
	s.configure(team + onImage("small", "dir:"+busyboxRoot(s)) + "[defaults]\n" + mounts)
	s.start()
	for _, workspace := range []string{"shop", "small"} {
		s.ssh("ada", workspace, `touch /var/lock/a/1 /var/run/a/2 /var/lib/gems/a/3 /run/lock/b/4 /run/lock/own "$XDG_RUNTIME_DIR/own"`).ok()
		equal(t, workspace, sh(t, `cd "$1"; echo *; rm ./*`, s.path("api")), "1 2 3 4")
	}
}

func TestSharedMemoryOutlivesItsMaker(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	id := s.ssh("mia", "shop", "ipcmk -M 4096 | tr -dc 0-9").ok()
	s.ssh("mia", "shop", "ipcrm -m "+id).ok()
}

func TestNamesBelowLocalhost(t *testing.T) {
	t.Parallel()
	n := newInternet(t)
	n.point("app.localhost", siteV4)
	s := serve(t, allowing("allowlist", "www.example.com")+"[workspaces.open]\nnetwork = \"public\"\n")
	const connect = `/usr/bin/python3 -c 'import socket; s = socket.create_server(("127.0.0.1", 80)); socket.create_connection(("a.B.localhost", 80))'`
	for _, workspace := range []string{"shop", "open", "closed"} {
		equal(t, workspace, s.ssh("ada", workspace, "getent hosts app.localhost | xargs; "+connect).ok(), "::1 app.localhost")
	}
	equal(t, "a lookup left the host", n.wasAsked("localhost"), false)
	equal(t, "refusals", s.berth("network", "denied", "--json").ok(), "")
}

func TestProgramsCountTheWorkspacesShareOfProcessors(t *testing.T) {
	t.Parallel()
	s := serve(t, "[workspaces.\"one-*\"]\ncpus = 1\n[workspaces.half]\ncpus = 0.5\n[workspaces.many]\ncpus = 4000\n")
	const count = `{ nproc; getconf _NPROCESSORS_ONLN; /usr/bin/python3 -c 'import os; print(os.cpu_count())'; } | xargs`
	const which = "grep Cpus_allowed_list /proc/self/status"
	first := s.ssh("ada", "one-a", which).ok()
	s.stop(syscall.SIGTERM)
	s.start()
	equal(t, "two share a processor", s.ssh("ada", "one-b", which).ok() == first, runtime.NumCPU() == 1)
	for _, workspace := range []string{"one-a", "half"} {
		equal(t, workspace, s.ssh("ada", workspace, count).ok(), "1 1 1")
	}
	for _, workspace := range []string{"many", "shop"} {
		equal(t, workspace, s.ssh("ada", workspace, "nproc").ok(), fmt.Sprint(runtime.NumCPU()))
	}
}

func TestBusyWorkspacesMoveApart(t *testing.T) {
	t.Parallel()
	if runtime.NumCPU() != 2 {
		t.Skip("needs two processors, so that three workspaces must share")
	}
	s := serve(t, "[defaults]\ncpus = 1\n")
	const which = "grep Cpus_allowed_list /proc/self/status | cut -f2; cat /sys/devices/system/cpu/online"
	for _, workspace := range []string{"a", "b", "c"} {
		s.ssh("ada", workspace, "true").ok()
	}
	pair := []string{"a", "c"}
	if s.ssh("ada", "b", which).ok() == s.ssh("ada", "c", which).ok() {
		pair[0] = "b"
	}
	for _, workspace := range pair {
		s.ssh("ada", workspace, "berth run --background -- while ((SECONDS < 60)); do :; done").ok()
	}
	eventually(t, "the two to part", func() bool {
		both := s.ssh("ada", pair[0], which).ok() + " " + s.ssh("ada", pair[1], which).ok()
		return both == "0\n0 1\n1" || both == "1\n1 0\n0"
	})
}

func TestGemsAndGo(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.ssh("mia", "shop", `mkdir -p g/bin && cd g && printf '#!/usr/bin/ruby\nputs "hello"\n' >bin/greet &&
		echo 'Gem::Specification.new("greet", "1") { |s| s.summary = s.author = "none"; s.executables = ["greet"] }' >g.gemspec &&
		gem build -q g.gemspec && gem install --local greet-1.gem`).ok()
	s.berth("workspace", "stop", "shop").ok()
	equal(t, "the gem's program", s.ssh("mia", "shop", "greet").ok(), "hello")
	contains(t, s.ssh("mia", "shop", "go version").ok(), "go version go1")
}

func TestALoginReadsBashrcOnce(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	for _, files := range []string{
		`true`,
		`echo '. "$HOME/.cargo/env"' >.profile; mkdir -p .cargo; echo 'export PATH # not . ~/.bashrc' >.cargo/env`,
		`printf '# . ~/.bashrc\necho "add this to ~/.bashrc" >/dev/null\n' >.bash_profile`,
		`echo '. /etc/bash.bashrc; . /etc/profile' >.bash_login`,
		`echo '[ -f ~/.bashrc.local ] && . ~/.bashrc.local' >.profile`,
		`echo 'true' >.bash_profile; cp /etc/skel/.profile .`,
		`cp /etc/skel/.profile .`,
		`echo '[[ -f ~/.bashrc ]] && source ~/.bashrc' >.bash_profile`,
		`echo 'if [ -r "${HOME}/.bashrc" ]; then \. "${HOME}/.bashrc"; fi' >.profile`,
		`echo '. ~/.profile' >.bash_profile; printf '\t. .bashrc\n' >.profile`,
		`echo '. ~/.aliases 2>/dev/null; . ~/.bashrc' >.profile`,
		`echo 'for f in ~/.{exports,bashrc}; do [ -r $f ] && . $f; done' >.bash_profile`,
		`printf 'case $- in *i*) .\t~/.bashrc;; esac\n' >.profile`,
		`mkdir tool; touch tool/.bashrc; echo '. "$HOME/tool/.bashrc"' >.profile`,
		`ln -s .bashrc .bash_profile`,
	} {
		s.ssh("mia", "shop", "rm -f .bash_profile .bash_login .profile; echo 'reads=$((reads+1))' >.bashrc; "+files).ok()
		p := s.shell("mia")
		p.press("echo reads=$((reads+0)); exit\r")
		if output := p.wait().stdout; !strings.Contains(output, "reads=1") {
			t.Errorf("after %s:\n%s", files, output)
		}
	}
}

func TestAnUnknownTerminalType(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.ssh("mia", "shop", "printf 'mine|its own,colors#16,\\n' >t && tic t").ok()
	for term, want := range map[string]string{
		"xterm-unheard-of": "xterm-256color 256", "tmux-unheard-of": "screen-256color 256", "../../x": "xterm-256color 256", "vt100": "vt100 -1", "mine": "mine 16",
	} {
		cmd := s.client("mia", "shop", "-tt", "echo $TERM $(tput colors)")
		cmd.Env = append(cmd.Env, "TERM="+term)
		equal(t, term, run(t, cmd).ok(), want)
	}
}

func TestALocaleThatIsNotInstalled(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	sh(t, `cd "$1"; mkdir -p l/usr/lib/locale; cp -r /usr/lib/locale/C.utf8 l/usr/lib/locale; localedef --prefix l -i de_DE -f UTF-8 de_DE.UTF-8`, s.dir)
	s.startAfter("mount --bind $dir/l/usr/lib/locale /usr/lib/locale")
	const probe = "perl -e 1; printf é世 | wc -m; locale decimal_point; echo $LC_OTHER"
	for variables, want := range map[string]string{
		"LANG=en_NZ.UTF-8": "2 .", "LC_ALL=en_NZ.utf8 LC_OTHER=en_NZ.x": "2 . en_NZ.x", "LANG=C LC_CTYPE=UTF-8": "2 .", "LANG=de_DE.UTF-8": "2 ,",
		"LANG=de_DE.utf8 LC_TIME=en_NZ.UTF-8": "2 ,", "LANG=de_DE.ISO-8859-1": "5 .", "LANG=e_DE.UTF-8": "2 .", "LC_ALL=C": "5 .",
	} {
		r := s.ssh("mia", "shop", "-o", "SetEnv="+variables, probe)
		equal(t, variables, strings.Join(strings.Fields(r.ok()+" "+r.stderr), " "), want)
	}
}

func TestASignalAsAProgramStarts(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	signals := having(s.berth("doctor", "--json").objects(), "check", "signals")[0]
	failures := s.ssh("mia", "shop", `for i in {1..300}; do sh -c ': & exec /bin/true'; done 2>&1 | sort -u`).ok()
	if signals.text("status") == "ok" {
		equal(t, "failures", failures, "")
		return
	}
	contains(t, signals.text("detail"), "EINTR")
	if failures != "" {
		equal(t, "failures", failures, "sh: 1: exec: /bin/true: Interrupted system call")
	}
}

// BenchmarkSignalsAtTheGate counts the starts that fail with EINTR, in the worst case for that.
func BenchmarkSignalsAtTheGate(b *testing.B) {
	s := serve(b, "[workspaces.one]\ncpus = 1\n")
	for b.Loop() {
		for _, workspace := range []string{"shop", "one"} {
			failures := s.ssh("ada", workspace, `for i in {1..2000}; do sh -c ': & exec /bin/true' || echo; done`).stdout
			b.ReportMetric(float64(len(failures))/20, workspace+"-%")
		}
	}
}
