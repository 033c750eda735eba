package rootfs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/container/internal/wire"
	"github.com/berth-ssh/berth/internal/hostetc"
)

const (
	// ownEtc has the files that differ between containers on the host's programs. Their shared /etc has links to these.
	ownEtc = "/opt/berth/etc"

	codexSettings = "/etc/codex/config.toml"
	gitSettings   = "/etc/gitconfig"
	// lfsFilter is what `git lfs install --system` would add. Without it, git stores large files whole and says nothing.
	lfsFilter = "[filter \"lfs\"]\n\tclean = git-lfs clean -- %f\n\tsmudge = git-lfs smudge -- %f\n\tprocess = git-lfs filter-process\n\trequired = true\n"
)

// identity is the files that name the workspace.
func (l Layer) identity() map[string]hostetc.Entry {
	return map[string]hostetc.Entry{
		"/etc/hostname":   hostetc.File(l.Hostname + "\n"),
		"/etc/hosts":      hostetc.File("127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n127.0.1.1 " + l.Hostname + "\n"),
		"/etc/machine-id": hostetc.File(l.MachineID + "\n"),
	}
}

// addCommon adds what every root has in /etc. passwd and group are the image's own. has asks it for a file.
func addCommon(etc hostetc.Tree, passwd, group string, has func(path string) bool) {
	shell := "/bin/sh"
	if has("/bin/bash") {
		shell = "/bin/bash"
	}
	etc.Put("/etc/passwd", hostetc.File(others(passwd)+fmt.Sprintf("%s:x:%d:%d::%s:%s\n", wire.User, wire.UID, wire.GID, wire.Home, shell)))
	etc.Put("/etc/group", hostetc.File(others(group)+fmt.Sprintf("%s:x:%d:\n", wire.User, wire.GID)))
	etc.Put("/etc/mtab", hostetc.Link("/proc/self/mounts"))
	etc.Put("/etc/nsswitch.conf", hostetc.File("passwd: files\ngroup: files\nhosts: files dns\n"))
	etc.Put("/etc/resolv.conf", hostetc.File("nameserver 127.0.0.53\n"))
	etc.Put("/etc/bash.bashrc", hostetc.File(bashrc))
}

// others keeps the lines of passwd or group that do not clash with the user.
func others(lines string) string {
	var kept strings.Builder
	for line := range strings.Lines(lines) {
		line = strings.TrimSpace(line)
		if fields := strings.Split(line, ":"); len(fields) > 2 && fields[0] != wire.User && fields[2] != fmt.Sprint(wire.UID) {
			kept.WriteString(line + "\n")
		}
	}
	return kept.String()
}

// defaults are the settings that berth gives programs where nobody else has.
func defaults(has func(path string) bool) map[string]hostetc.Entry {
	files := map[string]hostetc.Entry{codexSettings: hostetc.File(codex)}
	if slices.ContainsFunc([]string{"/usr/bin/git-lfs", "/usr/local/bin/git-lfs", "/bin/git-lfs"}, has) {
		files[gitSettings] = hostetc.File(lfsFilter)
	}
	return files
}

// CompleteEtc adds berth's own files to what was chosen of the host's /etc, with a place for each mount there.
func CompleteEtc(etc hostetc.Tree, mountPoints []string, has func(path string) bool) {
	addCommon(etc, "root:x:0:0::/:/usr/sbin/nologin\nnobody:x:65534:65534::/:/usr/sbin/nologin\n", "root:x:0:\ntty:x:5:\nnogroup:x:65534:\n", has)
	etc.Put("/etc/profile", hostetc.File(hostProfile+profile))
	for name := range (Layer{}).identity() {
		etc.Put(name, hostetc.Link(ownEtc+strings.TrimPrefix(name, "/etc")))
	}
	for name, entry := range defaults(has) {
		if _, chosen := etc[name]; !chosen {
			etc.Put(name, entry)
		}
	}
	for _, dir := range mountPoints {
		etc.Put(dir, hostetc.Directory)
	}
}
