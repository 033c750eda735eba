package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// startAfter starts the daemon in a mount namespace of its own, once a script has changed that. The script has this server's directory in $dir.
func (s *server) startAfter(script string) {
	s.t.Helper()
	plain := s.command("serve")
	daemon := exec.Command("unshare", append([]string{"-m", "sh", "-ec", "dir=$0; " + script + `; exec "$@"`, s.dir}, plain.Args...)...)
	daemon.Env, daemon.Dir = plain.Env, plain.Dir
	s.startWith(daemon)
}

// ownEtc gives the daemon's host an /etc and a dpkg that the test can change.
const ownEtc = `for tree in /etc /var/lib/dpkg; do
	mkdir -p $dir/upper$tree $dir/work$tree; chmod 755 $dir/upper$tree
	mount -t overlay -o lowerdir=$tree,upperdir=$dir/upper$tree,workdir=$dir/work$tree overlay $tree
done`

// onItsHost runs a script in the daemon's mount namespace.
func (s *server) onItsHost(script string) string {
	s.t.Helper()
	return run(s.t, exec.Command("nsenter", "-m", "-t", fmt.Sprint(s.daemon.cmd.Process.Pid), "sh", "-ec", "umask 022; cd "+s.dir+"; "+script)).ok()
}

const installDemo = `mkdir -p p/DEBIAN p/etc/demo/conf.d p/etc/demo/closed p/etc/profile.d
	printf 'Package: berth-demo\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n' >p/DEBIAN/control
	printf '#!/bin/sh\necho SECRET >/etc/demo/generated; ln -s generated /etc/demo/to-generated; ln -s plain /etc/demo/to-plain\n' >p/DEBIAN/postinst
	for name in plain edited private closed/inner 'with space'; do echo public >"p/etc/demo/$name"; echo "/etc/demo/$name"; done >p/DEBIAN/conffiles
	echo 'export DEMO=from-the-package' >p/etc/profile.d/demo.sh
	(cd p; md5sum etc/profile.d/demo.sh) >p/DEBIAN/md5sums
	chmod 755 p/DEBIAN/postinst; chmod 640 p/etc/demo/private; chmod 750 p/etc/demo/closed
	dpkg-deb -b p p.deb; PATH=$PATH:/usr/sbin dpkg --log=/dev/null -i p.deb; echo SECRET >>/etc/demo/edited`

func TestPackagedSettingsComeIn(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	s.startAfter(ownEtc)
	const list = "ls /etc/demo | xargs"
	open := s.shell("mia")
	s.onItsHost(installDemo)
	equal(t, "in a workspace that was running", s.ssh("mia", "shop", list).ok(), "conf.d plain to-plain with space")
	equal(t, "a login", s.ssh("mia", "shop", `bash -lc 'echo $DEMO'`).ok(), "from-the-package")

	s.onItsHost("dpkg --log=/dev/null --purge berth-demo 2>/dev/null; rm -r /etc/demo")
	open.press("while [ -e /etc/demo ]; do read -t .1; done; echo gone$?\r")
	open.expect(`gone\d`)

	s.onItsHost(installDemo)
	s.ssh("mia", "shop", "true").ok()
	s.onItsHost("chmod o-r /etc/demo/plain; echo SECRET >'/etc/demo/with space'; echo public >/etc/demo/edited")
	equal(t, "after edits", s.ssh("ada", "other", list).ok(), "conf.d edited")
	equal(t, "copies of secrets", sh(t, `test -d "$1"; grep -rlx SECRET "$1" || true`, s.etcCopies()), "")
}

func TestHostEtc(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	const named = `host_etc = ["/etc/gitconfig", "/etc/corp/", "/etc/shadow", "/etc/absent", "/etc/ssh/ssh_config", "/etc/ssh/ssh_config.d"]` + "\n"
	must(t, os.Mkdir(s.path("api"), 0o755))
	s.configure(team + "[workspaces.shop]\n" + named + `mounts = [{ host = "api", at = "/etc/api/v1" }]` + "\n" + onImage("small", "dir:"+busyboxRoot(s)) + named)
	s.startAfter(ownEtc + `; umask 022; printf '[user]\nname = Corp\n' >/etc/gitconfig; echo '[global]' >/etc/pip.conf
		mkdir -p /etc/corp /etc/ssh/ssh_config.d; echo open >/etc/corp/open; echo SECRET >/etc/corp/closed; chmod 600 /etc/corp/closed; ln -s /etc/shadow /etc/corp/link
		echo 'Include /etc/ssh/ssh_config.d/*.conf' >/etc/ssh/ssh_config; echo 'Port 2022' >/etc/ssh/ssh_config.d/corp.conf; ln -s /etc/shadow /etc/ssh/ssh_config.d/x.conf`)
	for _, workspace := range []string{"shop", "small"} {
		equal(t, workspace, s.ssh("ada", workspace, "grep -c Corp /etc/gitconfig; cat /etc/corp/* /etc/shadow /etc/ssh/*.d/x.conf 2>/dev/null; ls /etc/corp").ok(), "1\nopen\nlink\nopen")
	}
	equal(t, "ssh's includes", s.ssh("mia", "shop", "ssh -G example.com | grep ^port; touch /etc/api/v1/made").ok(), "port 2022")
	equal(t, "another workspace", s.ssh("ada", "other", "grep -c Corp /etc/gitconfig; ls -d /etc/corp /etc/api 2>/dev/null; true").ok(), "0")
	s.onItsHost("echo '[init]' >/etc/gitconfig")
	equal(t, "a change", s.ssh("mia", "shop", "cat /etc/gitconfig").ok(), "[init]")
	s.onItsHost("chmod 600 /etc/corp/open")
	s.ssh("mia", "shop", "cat /etc/corp/open").fails(1, "No such file")

	berth := s.binary + " --config berth.toml "
	contains(t, s.onItsHost(berth+"config check 2>&1"), "/etc/shadow is left out: others may not read it", "/etc/absent is left out", "/etc/corp/closed")
	contains(t, having(objects(t, s.onItsHost(berth+"doctor --json")), "check", "etc", "status", "warning")[0].text("detail"), "/etc/absent")
	s.configure(team + `[defaults]` + "\n" + `host_etc = "/etc/pip.conf"`)
	fix := having(objects(t, s.onItsHost(berth+"doctor --json")), "check", "etc", "status", "ok")[0].text("fix")
	contains(t, fix, `host_etc = ["/etc/gitconfig"`)
	equal(t, "what is named already is suggested", strings.Contains(fix, "pip.conf"), false)

	s.onItsHost("cp ada.pub /etc/corp/ada.pub")
	s.reload(strings.Replace(team, "ada.pub", "/etc/corp/ada.pub", 1) + "[defaults]\n" + named)
	contains(t, s.log(), "host_etc: /etc/corp would show berth's own /etc/corp/ada.pub")
}

func TestGitLFS(t *testing.T) {
	t.Parallel()
	const add = `git init -q r && cd r && echo '*.bin filter=lfs' >.gitattributes && seq 1000 >a.bin && git add . && git cat-file -p :a.bin`
	contains(t, serve(t, "").ssh("mia", "shop", add).ok(), "oid sha256:", "size 3893")
}

// Debian and Ubuntu mount /run so, and hardened hosts /tmp and /var too.
func TestAHostThatForbidsPrograms(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	must(t, os.Mkdir(s.state, 0o700))
	s.configure(team + onImage("small", "dir:"+busyboxRoot(s)) + "[workspaces.capped]\ndisk = \"32MiB\"\n")
	s.startAfter(`mkdir -p /run/berth; for place in /run/berth $dir/state; do mount --bind $place $place; mount -o remount,bind,noexec $place; done`)
	for _, workspace := range []string{"shop", "small", "capped"} {
		s.runsPrograms(workspace)
		equal(t, "a program in the home", s.ssh("ada", workspace, "cp /bin/cat . && echo ran | ./cat").ok(), "ran")
	}
	equal(t, "doctor", len(having(objects(t, s.onItsHost(s.binary+" --config berth.toml --state-dir state doctor --json")), "check", "programs", "status", "ok")), 1)
}

func (s *server) runsPrograms(workspace string) {
	s.t.Helper()
	s.ssh("ada", workspace, "true; berth list").fails(126, "inside a workspace there is only")
	s.ssh("ada", workspace, "true; sudo ls").fails(1, "berth install")
	s.ssh("ada", workspace, "touch /opt/berth/bin/new").fails(1, "Read-only")
}

func TestOrdinaryNoexec(t *testing.T) {
	onlyAsOrdinaryUser(t)
	s := prepare(t, "")
	root := busyboxRoot(s)
	must(t, os.Remove(root+"/srv/private"))
	s.configure(team + onImage("small", "dir:"+root))
	const forbid = `mount --bind /tmp /tmp; mount -o remount,bind,noexec /tmp; `
	allow := func(dir string) string {
		return fmt.Sprintf("mount --bind %s %[1]s; mount -o remount,bind,exec %[1]s; ", dir)
	}
	program := allow(strings.TrimSuffix(s.binary, "/stand-in"))
	s.startAfter(forbid + program + allow(s.dir) + "cd $dir")
	s.runsPrograms("shop")
	s.runsPrograms("small")
	s.stop(syscall.SIGINT)

	s.startAfter(forbid + program + "cd $dir")
	contains(t, s.log(), "mounted noexec")
	s.runsPrograms("shop")
	contains(t, s.onItsHost(s.binary+" --config berth.toml doctor || true"), "mounted noexec")
}
