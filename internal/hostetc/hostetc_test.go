package hostetc

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// hostBy returns a host that a script has filled. In it, `put FILE TEXT` makes a file and its directories.
func hostBy(t *testing.T, script string) *Host {
	t.Helper()
	h := &Host{Root: t.TempDir()}
	change(t, h, "mkdir etc; "+script)
	return h
}

func change(t *testing.T, h *Host, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", `umask 022; put() { mkdir -p "$(dirname "$1")"; echo "$2" >"$1"; }; `+script)
	cmd.Dir = h.Root
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

// chosen lists what is not a directory, without "/etc/".
func chosen(t *testing.T, h *Host, named ...string) string {
	t.Helper()
	s, err := h.Survey(named)
	if err != nil && !errors.Is(err, ErrNoPackages) {
		t.Fatal(err)
	}
	maps.DeleteFunc(s.Tree, func(_ string, e Entry) bool { return e.Mode.IsDir() })
	return strings.ReplaceAll(strings.Join(slices.Sorted(maps.Keys(s.Tree)), ","), "/etc/", "")
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEachPackageManager(t *testing.T) {
	const files = `put etc/a/plain one; put "etc/a/with space" one; put etc/a/edited one; `
	for name, record := range map[string]string{
		"dpkg-query": `mkdir -p var/lib/dpkg; { echo Conffiles:; md5sum etc/a/* | sed -E 's|(.*)  (.*)| /\2 \1 obsolete|'; echo Description:; echo " /etc/a/made $(echo one | md5sum | cut -c-32)"; } >var/lib/dpkg/status`,
		"rpmbuild": `printf 'Name: a\nVersion: 1\nRelease: 1\nSummary: a\nLicense: a\n%%description\n%%install\ncp -r %s/etc %%{buildroot}\n%%files\n%%config /etc/a\n' $PWD >spec
			HOME=$PWD rpmbuild --quiet --define "_topdir $PWD/top" --define "_tmppath $PWD" -bb spec; rpm --dbpath $PWD/var/lib/rpm --justdb --nodeps -i top/RPMS/*/*.rpm`,
		"gzip":    `mkdir -p var/lib/pacman/local/a-1; sha256sum etc/a/* | sed -E 's|h s|h\\040s|; s|(.*)  (.*)|./\2 time=1.0 size=4 md5digest=0 sha256digest=\1|' | gzip >var/lib/pacman/local/a-1/mtree`,
		"openssl": `mkdir -p lib/apk/db; { echo F:etc/a; for f in etc/a/*; do echo "R:${f##*/}"; echo "Z:Q1$(openssl sha1 -binary "$f" | base64)"; done; } >lib/apk/db/installed`,
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := exec.LookPath(name); err != nil && os.Getenv("CI") == "" {
				t.Skip(err)
			}
			equal(t, chosen(t, hostBy(t, files+record+"; put etc/a/edited two; put etc/a/made one")), "a/plain,a/with space")
		})
	}
}

// packaging records every file that is in /etc so far as a package's.
const packaging = `; put var/lib/dpkg/status ""; mkdir -p var/lib/dpkg/info; find etc usr -type f 2>/dev/null | xargs md5sum >var/lib/dpkg/info/a.md5sums; `

func TestRedHatsCertificates(t *testing.T) {
	h := hostBy(t, `put etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem "-----BEGIN CERTIFICATE-----"; put etc/pki/ca-trust/extracted/java/cacerts roots
		put etc/pki/tls/certs/both.pem "-----BEGIN CERTIFICATE----- -----BEGIN RSA PRIVATE KEY-----"; put etc/pki/tls/private/key.pem key
		put etc/pki/tls/certs/server.p12 binary; put etc/pki/tls/certs/keystore.pass word
		mkdir etc/ssl etc/pki/java; ln -s ../pki/tls/certs etc/ssl/certs; ln -s /etc/pki/ca-trust/extracted/java/cacerts etc/pki/java/
		ln -s /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem etc/pki/tls/cert.pem; ln -s ../pki/tls/cert.pem etc/ssl/ca-bundle.pem`)
	equal(t, chosen(t, h), "pki/ca-trust/extracted/java/cacerts,pki/ca-trust/extracted/pem/tls-ca-bundle.pem,pki/java/cacerts,pki/tls/cert.pem,ssl/ca-bundle.pem,ssl/certs")
}

func TestWhatStaysOut(t *testing.T) {
	h := hostBy(t, `for f in kept closed hidden/a berth/berth.toml ssh/sshd_config passwd fonts/closed; do put etc/$f one; done; put usr/share/a.ini two`+packaging+`
		chmod o-r etc/closed etc/fonts/closed; chmod o-x etc/hidden; mkfifo etc/fonts/fifo
		ln -s loop etc/loop; ln -s closed etc/to-closed; ln -s /home/ada etc/to-home; ln -s ../usr/share etc/to-usr
		put etc/copied.ini two; put etc/filled.ini "password=three"; mkdir var/lib/ucf; md5sum etc/*.ini | sed 's| etc| /etc|' >var/lib/ucf/hashfile`)
	equal(t, chosen(t, h), "copied.ini,kept,to-usr")
}

func TestNamedPaths(t *testing.T) {
	h := hostBy(t, `put opt/settings one; put root/settings two; chmod 700 root; ln -s /opt/settings etc/open; ln -s /root/settings etc/closed
		put etc/dir/a one; mkfifo etc/dir/fifo; ln -s loop etc/loop; truncate -s 65M etc/huge`)
	named := []string{"/etc/open", "/etc/closed", "/etc/dir", "/etc/loop", "/etc/huge", "/etc/absent"}
	equal(t, chosen(t, h, named...), "dir/a,open")
	s, _ := h.Survey(named)
	equal(t, s.Tree["/etc/open"].Data, "one\n")
	equal(t, errors.Join(s.Problems...).Error(), `/etc/closed is left out: others may not read it
/etc/dir/fifo is left out: it is not a file
/etc/loop is left out: file does not exist
/etc/huge is left out: the files come to more than 64 MiB
/etc/absent is left out: file does not exist`)
}

func TestAMirrorFollowsTheHost(t *testing.T) {
	h := hostBy(t, `put etc/a one; put etc/b/c one; put etc/d one; ln -s a etc/link; put etc/same one`+packaging)
	dir := filepath.Join(h.Root, "mirror")
	m := h.Mirror(dir, nil, func(tree Tree, has func(string) bool) {
		if has("/usr/bin/tool") {
			tree.Put("/etc/tool/settings", File("own\n"))
		}
	})
	agrees := func(update func() error, want string) {
		t.Helper()
		var updates sync.WaitGroup
		for range 4 {
			updates.Go(func() {
				if err := update(); err != nil {
					t.Error(err)
				}
			})
		}
		updates.Wait()
		output, _ := exec.Command("sh", "-c", `cd "$0"; find . ! -type d | sort | xargs grep -H . | cut -c3- | xargs`, dir).Output()
		equal(t, strings.TrimSpace(string(output)), want)
	}
	agrees(m.Update, "a:one b/c:one d:one link:one same:one")
	before, _ := os.Stat(dir + "/same")

	change(t, h, `rm -r etc/b etc/d; put etc/b two; put etc/d/e two; ln -sf b etc/link; put etc/a two`+packaging+`echo >>var/lib/dpkg/status`)
	agrees(m.Refresh, "a:two b:two d/e:two link:two same:one")
	change(t, h, "put usr/bin/tool ''")
	agrees(m.Refresh, "a:two b:two d/e:two link:two same:one tool/settings:own")
	change(t, h, "put etc/d/e secret; put mirror/a damaged; put mirror/.berth-new left")
	agrees(m.Update, "a:two b:two link:two same:one tool/settings:own")
	if after, _ := os.Stat(dir + "/same"); !os.SameFile(before, after) {
		t.Error("a file that had not changed was written again")
	}
}

func TestEditedSettingsOfTLSComeWithoutPasswords(t *testing.T) {
	const lines = "MinProtocol = TLSv1.3\ninput_password = a\n# secret = pass:b\nPIN=c\nkey = pkcs11:id=1;pin-value=d\njavax.net.ssl.keyStorePassword=e\nmapping = f"
	s, _ := hostBy(t, `put etc/ssl/openssl.cnf "`+lines+`"`).Survey(nil)
	equal(t, s.Tree["/etc/ssl/openssl.cnf"].Data, "MinProtocol = TLSv1.3\nmapping = f\n")
}

func TestSSHIncludesNothing(t *testing.T) {
	h := hostBy(t, `put etc/ssh/ssh_config "Include ssh_config.d/*.conf
Host a
include=/etc/ssh/ssh_config.d/2.conf /etc/ssh/made"; put etc/ssh/ssh_config.d/1.conf "Match final all
	Include /etc/crypto-policies/back-ends/openssh.config"; put etc/ssh/ssh_config.d/2.conf "Port 2"; put usr/share/policy "Ciphers aes128-ctr"`+packaging+`
		put etc/ssh/made "User secret"; mkdir -p etc/crypto-policies/back-ends; ln -s /usr/share/policy etc/crypto-policies/back-ends/openssh.config`)
	s, _ := h.Survey(nil)
	equal(t, strings.Join(strings.Fields(s.Tree["/etc/ssh/ssh_config"].Data), " "),
		"Match final all Ciphers aes128-ctr Match final all Match all Port 2 Match all Host a Port 2 Host a")
}

func TestAFailedQueryKeepsWhatWasKnown(t *testing.T) {
	h := hostBy(t, "put etc/a one"+packaging)
	equal(t, chosen(t, h), "a")
	change(t, h, "rm -r var/lib/dpkg/*; mkdir var/lib/dpkg/status")
	if s, err := h.Survey(nil); err == nil || s.Tree["/etc/a"].Data != "one\n" {
		t.Errorf("%v, %v", s.Tree, err)
	}
}
