// Package hostimage lays out the "host" image: the host's programs, read-only,
// around a small generated /etc.
package hostimage

import (
	_ "embed" // the shell start-up files
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/container/internal/wire"
)

var (
	//go:embed profile.sh
	profile string
	//go:embed bashrc.sh
	bashrc string
	//go:embed berth.sh
	helper string
)

// Helper is the path of the `berth` command inside a workspace.
const Helper = "/opt/berth/bin/berth"

// programs are trees on some hosts and links into /usr on most.
var programs = [...]string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"}

// settings are what programs in /usr need from the host's /etc. Nothing that
// commonly holds an account, a key or a credential belongs here.
var settings = [...]string{
	"alternatives", "ld.so.cache", "localtime", "os-release", "debian_version", "protocols", "services", "mime.types",
	"ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates/extracted", "pki/ca-trust", "pki/tls/certs",
	"crypto-policies", "terminfo", "inputrc", "vim", "vimrc", "nanorc", "fonts", "groff", "manpath.config",
	"python3*", "java-*", "maven/m2.conf", "maven/logging",
}

// Build fills root, a new directory, and returns the host's paths that must be
// bound read-only at the same place inside it.
func Build(root, hostname string) (binds []string, err error) {
	b := builder{root: root}
	for _, dir := range []string{"/", "/etc", "/var", "/run", "/proc", "/sys", "/dev", "/tmp", wire.Home, "/opt", "/opt/berth", filepath.Dir(Helper)} {
		b.mkdir(dir)
	}
	b.link("/var/tmp", "/tmp")
	b.link("/var/run", "/run")
	b.link("/etc/mtab", "/proc/self/mounts")
	for name, text := range generated(hostname) {
		b.write("/etc/"+name, text)
	}
	b.write(Helper, helper)
	b.do(os.Chmod(root+Helper, 0o755))

	shared := slices.Clone(programs[:])
	for _, pattern := range settings {
		matches, _ := filepath.Glob("/etc/" + pattern)
		shared = append(shared, matches...)
	}
	for _, path := range shared {
		if b.share(path) {
			binds = append(binds, path)
		}
	}
	return binds, b.err
}

func generated(hostname string) map[string]string {
	return map[string]string{
		"passwd": fmt.Sprintf("root:x:0:0::/:/usr/sbin/nologin\n%s:x:%d:%d::%s:/bin/bash\nnobody:x:65534:65534::/:/usr/sbin/nologin\n",
			wire.User, wire.UID, wire.GID, wire.Home),
		"group":         fmt.Sprintf("root:x:0:\ntty:x:5:\n%s:x:%d:\nnogroup:x:65534:\n", wire.User, wire.GID),
		"hostname":      hostname + "\n",
		"hosts":         "127.0.0.1 localhost\n::1 localhost\n127.0.1.1 " + hostname + "\n",
		"nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
		"resolv.conf":   "nameserver 127.0.0.53\n",
		"profile":       profile,
		"bash.bashrc":   bashrc,
	}
}

// Exposed returns those of the absolute paths that a workspace could reach through binds.
func Exposed(paths, binds []string) []string {
	var exposed []string
	for _, path := range paths {
		path, err := filepath.EvalSymlinks(path)
		if err != nil || !filepath.IsAbs(path) || !reachable(filepath.Dir(path)) {
			continue
		}
		if slices.ContainsFunc(binds, func(bind string) bool { return strings.HasPrefix(path, bind+"/") }) {
			exposed = append(exposed, path)
		}
	}
	return exposed
}

// reachable reports whether a user with no account on the host may enter dir.
func reachable(dir string) bool {
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.Mode()&0o001 == 0 {
			return false
		}
	}
	return true
}

// builder keeps the first error. It sets each mode itself, whatever the daemon's umask.
type builder struct {
	root string
	err  error
}

func (b *builder) do(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *builder) mkdir(path string) {
	if err := os.Mkdir(b.root+path, 0o755); !os.IsExist(err) {
		b.do(err)
		b.do(os.Chmod(b.root+path, 0o755))
	}
}

func (b *builder) link(path, target string) { b.do(os.Symlink(target, b.root+path)) }

func (b *builder) write(path, text string) {
	b.do(os.WriteFile(b.root+path, []byte(text), 0o644))
	b.do(os.Chmod(b.root+path, 0o644))
}

// share copies a link, or makes a mount point and returns true. A link is never
// followed, so it cannot bring in anything that is not listed.
func (b *builder) share(path string) bool {
	info, err := os.Lstat(path)
	if err != nil {
		return false
	}
	var parent string
	for part := range strings.SplitSeq(filepath.Dir(path)[1:], "/") {
		parent += "/" + part
		b.mkdir(parent)
	}
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		b.do(err)
		b.link(path, target)
		return false
	case info.IsDir():
		b.mkdir(path)
	default:
		b.write(path, "")
	}
	return true
}
