//go:build dist

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// doesItsMainJob runs an installed berth, far from the checkout: a sandboxed shell, the policy, the gate and an approval.
func doesItsMainJob(t *testing.T, program string) {
	t.Helper()
	s := prepare(t, withStandIns)
	daemon := s.command("serve")
	daemon.Path = program
	s.startWith(daemon)
	s.installStandIns()
	equal(t, "the sandbox", s.ssh("coder", "shop", "echo $(id -un)@$(uname -n):$PWD; grep Seccomp: /proc/self/status").ok(), "user@shop:/workspace\nSeccomp:\t2")
	s.put("job", "#!/bin/sh\nterraform destroy\n")
	held := s.agent("./job")
	approve := s.command("approve", held.held())
	approve.Path = program
	run(t, approve).ok()
	equal(t, "the approved command", held.wait().ok(), "ran terraform")
}

func TestInstalledFromThePackages(t *testing.T) {
	t.Parallel()
	needBinary(t)
	dir := t.TempDir()
	files := strings.Fields(slowly(t, exec.Command("../../.ci/dist", binary, dir)))
	for _, name := range []string{"tar", "deb/var/lib/dpkg"} {
		must(t, os.MkdirAll(filepath.Join(dir, name), 0o755))
	}
	slowly(t, exec.Command("tar", "-xzf", files[0], "-C", dir+"/tar", "--strip-components=1"))
	slowly(t, exec.Command("dpkg", "--root="+dir+"/deb", "--log=/dev/null", "--force-script-chrootless", "--install", files[1]))
	for _, prefix := range []string{dir + "/tar", dir + "/deb/usr"} {
		doesItsMainJob(t, prefix+"/bin/berth")
		contains(t, slowly(t, exec.Command("man", "-M", prefix+"/share/man", "berth-approve")), "--remember")
		complete := exec.Command("bash", "-c", ". "+prefix+"/share/bash-completion/completions/berth; complete -p berth; berth __complete appr")
		complete.Env = []string{"PATH=" + prefix + "/bin"}
		contains(t, slowly(t, complete), "-F __start_berth", "approve")

		// The unit names where berth is meant to be, and systemd looks.
		unit := strings.NewReplacer("/usr/local/bin", prefix+"/bin", "/usr/bin", prefix+"/bin").Replace(readFile(t, prefix+"/lib/systemd/system/berth.service"))
		must(t, os.WriteFile(dir+"/berth.service", []byte(unit), 0o644))
		verify := exec.Command("systemd-analyze", "verify", dir+"/berth.service")
		verify.Env = append(os.Environ(), "MANPATH="+prefix+"/share/man")
		r := run(t, verify)
		equal(t, "what systemd-analyze says", r.ok()+r.stderr, "")
	}
}

func TestInstalledByGoInstall(t *testing.T) {
	t.Parallel()
	needBinary(t)
	const module = "github.com/berth-ssh/berth"
	dir := t.TempDir()
	// A repository of the files as they are now, with a tag that no module cache has seen.
	version := fmt.Sprint("v0.0.", time.Now().UnixNano())
	slowly(t, exec.Command("sh", "-ec", `cd ../..; git init -q --bare "$0/repo"; export GIT_DIR="$0/repo" GIT_WORK_TREE=.
		git add -A; git -c user.name=test -c user.email=test@example.com commit -qm test; git tag "$1"`, dir, version))
	cache := slowly(t, exec.Command("go", "env", "GOMODCACHE"))
	t.Cleanup(func() {
		files, _ := filepath.Glob(cache + "/cache/download/" + module + "/@v/" + version + ".*")
		for _, path := range append(files, cache+"/"+module+"@"+version) {
			must(t, os.RemoveAll(path))
		}
	})
	install := exec.Command("go", "install", module+"/cmd/berth@"+version)
	install.Dir = dir
	install.Env = append(os.Environ(), "GOBIN="+dir+"/bin", "GOPRIVATE="+module, "GONOPROXY="+module, "GONOSUMDB=*", "GOFLAGS=", "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+dir+"/repo.insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	slowly(t, install)
	equal(t, "version", slowly(t, exec.Command(dir+"/bin/berth", "version")), "berth "+version[1:])
	doesItsMainJob(t, dir+"/bin/berth")
}
