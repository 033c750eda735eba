package rootfs

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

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

// AroundHost fills the layer as the "host" image, and returns the host's paths
// that must be bound read-only at the same place inside it.
func AroundHost(layer Layer) (binds []string, err error) {
	b := start(layer, func(dir string) string { return dir })
	b.mkdir("/run")
	b.link("/var/run", "/run")
	b.write("/etc/profile", profile, 0o644)
	b.write(codexSettings, codex, 0o644)
	b.accounts("root:x:0:0::/:/usr/sbin/nologin\nnobody:x:65534:65534::/:/usr/sbin/nologin\n", "root:x:0:\ntty:x:5:\nnogroup:x:65534:\n", "/bin/bash")

	shared := slices.Clone(programs[:])
	for _, pattern := range settings {
		matches, _ := filepath.Glob("/etc/" + pattern)
		shared = append(shared, matches...)
	}
	for _, path := range shared {
		if b.share(path, path) {
			binds = append(binds, path)
		}
	}
	return binds, b.finish()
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

// reachable reports whether a workspace's user may enter dir. With root, that is a user with no account on the host.
func reachable(dir string) bool {
	if os.Geteuid() != 0 {
		return true
	}
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.Mode()&0o001 == 0 {
			return false
		}
	}
	return true
}

// share copies the link at source, or makes a mount point for it and returns true.
// A link is never followed, so it cannot bring in anything that is not listed.
func (b *builder) share(source, name string) bool {
	info, err := os.Lstat(source)
	switch {
	case err != nil:
		return false
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(source)
		b.do(err)
		b.link(name, target)
		return false
	case info.IsDir():
		b.mkdir(name)
	case info.Mode().IsRegular():
		b.write(name, "", 0o644)
	default:
		return false
	}
	return true
}
