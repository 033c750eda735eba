package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// busyboxRoot makes a small image with no bash, whose own uid 1000 is "node".
func busyboxRoot(s *server) string {
	s.t.Helper()
	root := s.path("busybox")
	sh(s.t, `mkdir -p "$1" && cd "$1" && mkdir bin etc srv && cp "$(command -v busybox)" bin/ &&
		printf 'root:x:0:0::/:/bin/sh\nnode:x:1000:1000::/home/node:/bin/sh\nmail:x:8:8::/:/bin/false\n' >etc/passwd &&
		printf 'root:x:0:\nnode:x:1000:\n' >etc/group && echo 'PATH=/bin:/games; export FROM_PROFILE=yes' >etc/profile &&
		echo theirs >srv/file && chown 1000:1000 srv/file && echo secret >srv/private && chmod 600 srv/private`, root)
	for name := range strings.FieldsSeq(sh(s.t, "busybox --list")) {
		if name != "busybox" {
			must(s.t, os.Symlink("busybox", root+"/bin/"+name))
		}
	}
	return root
}

// sh runs a script on the host, with a umask that lets others read.
func sh(t testing.TB, script string, args ...string) string {
	t.Helper()
	return run(t, exec.Command("sh", append([]string{"-ec", "umask 022; " + script, "sh"}, args...)...)).ok()
}

func allOn(root string) string { return fmt.Sprintf("[defaults]\nimage = %q\n", "dir:"+root) }

// noMountsLeft checks the host's own table, while containers run and after.
func (s *server) noMountsLeft() {
	s.t.Helper()
	for line := range strings.Lines(readFile(s.t, "/proc/self/mountinfo")) {
		if strings.Contains(line, s.dir) || strings.Contains(line, "/run/berth") {
			s.t.Errorf("mounted on the host: %s", line)
		}
	}
}

func TestAnImageAsTheRoot(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	root := busyboxRoot(s)
	writeFile(t, s.path("hello.c"), "int puts(const char *); int main(void) { puts(\"from musl\"); }\n")
	sh(t, `musl-gcc -o "$1/bin/hello" "$2" && mkdir "$1/lib" && cp -L /lib/ld-musl-*.so.1 "$1/lib/"`, root, s.path("hello.c"))
	s.configure(team + allOn(root))
	s.start()
	inside := func(command string) string {
		t.Helper()
		return s.ssh("mia", "shop", command).ok()
	}

	equal(t, "the user", inside("id -un; id -gn; echo $HOME $SHELL; grep -c :1000: /etc/passwd"), "user\nuser\n/workspace /bin/sh\n1")
	equal(t, "the image's other accounts", inside("id -u mail"), "8")
	equal(t, "owners", inside("stat -c %u:%g /bin/busybox /srv/file /etc/passwd"), "0:0\n1000:1000\n0:0")
	equal(t, "a program linked to musl", inside("hello"), "from musl")
	equal(t, "names", inside("hostname; hostname -i; grep ^hosts /etc/nsswitch.conf"), "shop\n127.0.1.1\nhosts: files dns")
	s.ssh("mia", "shop", "echo mine >/srv/file").fails(1, "Read-only")
	s.ssh("mia", "shop", "cat /srv/private").fails(1, "Permission denied")
	contains(t, inside("grep ' / / ' /proc/self/mountinfo"), " ro,nosuid,nodev")
	s.ssh("mia", "shop", "sudo ls").fails(1, "berth install")
	s.ssh("mia", "shop", "true; berth install jq").fails(125, "neither apt nor apk")

	p := launchOnTerminal(t, s.client("mia", "shop"))
	p.expect(`/workspace \$ `)
	p.press("echo $FROM_PROFILE ${PATH%%:*} ${PATH##*:} $(command -v berth)\r")
	p.expect("yes /opt/berth/bin /games /opt/berth/bin/berth")

	s.ssh("ada", "other", "true").ok()
	equal(t, "what the second workspace copied", sh(t, `find "$1" -type f -size +0 ! -name '*.json'`, filepath.Dir(s.home("other"))), "")
	s.noMountsLeft()

	inside("touch /tmp/kept")
	s.stop(syscall.SIGKILL)
	s.noMountsLeft()
	s.start()
	equal(t, "after adoption", inside("ls /tmp; hello"), "kept\nfrom musl")
	row := having(s.berth("workspace", "list", "--json").objects(), "name", "shop")[0]
	equal(t, "the listed image", row.text("image"), "dir:"+root)
}

// Each link names a directory of this test's, so a write that followed one would harm nothing.
func TestLinksInAnImageStayInIt(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	root, bait := busyboxRoot(s), s.path("bait")
	sh(t, `mkdir "$2" && echo 'host:x:5:5::/:/bin/sh' >"$2/passwd" && cd "$1" && mv etc settings && ln -s /settings etc &&
		ln -sf "$2/passwd" settings/passwd && ln -s "$2/resolv.conf" settings/resolv.conf && ln -sf "../../../../../../../..$2/passwd" settings/profile &&
		for name in opt var tmp workspace proc dev; do ln -s "$2" $name; done`, root, bait)
	s.configure(team + allOn(root))
	s.start()
	equal(t, "accounts", s.ssh("mia", "shop", "cut -d: -f1 /etc/passwd; cat /opt/berth/image-profile").ok(), "user")
	equal(t, "through the image's own link", s.ssh("mia", "shop", "touch /tmp/a ~/b && readlink /etc && cat /etc/hostname").ok(), "/settings\nshop")
	equal(t, "the bait", sh(t, `cd "$1" && ls -A && cat passwd`, bait), "passwd\nhost:x:5:5::/:/bin/sh")
	s.noMountsLeft()
}
