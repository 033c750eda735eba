package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// unconfigured starts a daemon with no file, and returns the line that it prints.
func unconfigured(s *server) string {
	s.t.Helper()
	s.flags = []string{"--state-dir", s.state, "--config", os.DevNull}
	s.startWith(s.command("serve", "--listen", "127.0.0.1:0"))
	s.daemon.expect(`demo@berth\n`)
	return regexp.MustCompile(`ssh -F .*`).FindString(s.daemon.stdout.String())
}

func shellLine(line string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", "exec "+line)
	cmd.Env = []string{"PATH=/usr/bin:/bin", "TERM=xterm-256color"}
	return cmd
}

func TestNewcomerEditsCompilesAndFindsTheFilesAfterARestart(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	line := unconfigured(s)
	equal(t, "the printed line", line, "ssh -F "+s.state+"/ssh_config demo@berth")
	contains(t, readFile(t, s.state+"/ssh_config"), "IdentityFile ", "IdentitiesOnly yes")
	hostKey := strings.Fields(readFile(t, s.state+"/known_hosts"))[2]

	p := launchOnTerminal(t, shellLine(line))
	p.expect(`~ \$ `)
	p.press("vim hello.c\r")
	p.expect(`\[New\]`)
	p.press("iint puts(const char *); int main(void) { puts(\"grüße 世界\" \"!\"); }\x1b:wq\r")
	p.expect(`~ \$ `)
	p.press("cc -o hello hello.c && ./hello\r")
	p.expect("grüße 世界!")
	p.press("exit\r")
	p.wait().ok()

	s.stop(syscall.SIGINT).ok()
	s.leftNothing()
	line = unconfigured(s)
	equal(t, "the program's output", run(t, shellLine(line+" ./hello")).ok(), "grüße 世界!")
	equal(t, "the host key", strings.Fields(readFile(t, s.state+"/known_hosts"))[2], hostKey)
	s.ssh("stranger", "demo", "true").fails(255, "Permission denied (publickey)")

	// Adding a user must not displace the owner, and the printed recipe must work as it stands.
	added := s.berth("user", "add", "bot", "--role", "agent", "--workspaces", "demo", "--owner", "owner").ok()
	contains(t, added, "IdentityFile ", "IdentitiesOnly yes")
	agent := regexp.MustCompile(`ssh -F .*`).FindString(added)
	equal(t, "the agent's view", run(t, shellLine(agent+" ./hello")).ok(), "grüße 世界!")
	run(t, shellLine(line+" true")).ok()
	s.recorded("event", "session.close", "user", "bot", "role", "agent")
}

func TestOwnerGetsTheCallersKeys(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	s.state = s.path("a state directory with spaces and a very long name " + strings.Repeat("x", 100))
	must(t, os.Mkdir(s.path(".ssh"), 0o700))
	s.makeKey(".ssh/id_rsa", "-t", "rsa", "-b", "2048")
	writeFile(t, s.path(".ssh/broken.pub"), "not a key\n")

	line := unconfigured(s)
	equal(t, "host name", run(t, shellLine(line+" cat /etc/hostname")).ok(), "demo")
	contains(t, readFile(t, s.state+"/ssh_config"), s.path(".ssh/id_rsa"))
	contains(t, s.log(), "broken.pub")
	if _, err := os.Stat(filepath.Join(s.state, "clients")); err == nil {
		t.Error("a key was made although the caller has one")
	}
}

func TestKeyMadeUnderSudoBelongsToTheCaller(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	s.configure("")
	cmd := s.command("serve")
	cmd.Env = append(cmd.Env, "SUDO_UID=61234", "SUDO_GID=61234")
	s.startWith(cmd)
	info, err := os.Stat(filepath.Join(s.state, "clients/owner/id_ed25519"))
	must(t, err)
	equal(t, "owner", info.Sys().(*syscall.Stat_t).Uid, 61234)
	equal(t, "mode", info.Mode(), 0o600)
}

func TestConfiguredUsersDisplaceTheOwner(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	s.configure("")
	s.start()
	s.ssh("state/clients/owner/id_ed25519", "demo", "true").ok()
	s.reload(team)
	s.ssh("state/clients/owner/id_ed25519", "demo", "true").fails(255, "Permission denied")
	s.ssh("ada", "demo", "true").ok()
}

func TestStateDirectoryHasOneDaemonAndOneFormat(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	held := s.hold("ada", "shop")
	s.berth("serve").fails(1, "another berth daemon is already running")
	equal(t, "the first daemon's session runs on", held.running(), true)
	s.berth("list").ok()
	info, err := os.Stat(filepath.Join(s.state, "admin.sock"))
	must(t, err)
	equal(t, "mode of admin.sock", info.Mode().Perm(), 0o600)

	s.stop(syscall.SIGINT).ok()
	s.berth("list").fails(1, "no daemon is running")
	writeFile(t, filepath.Join(s.state, "format"), "2\n")
	snapshot := func() string { return run(t, exec.Command("find", s.state, "-printf", "%p %s %T@\n")).ok() }
	before := snapshot()
	s.berth("serve").fails(1, "format version 2", "upgrade berth")
	equal(t, "the state directory", snapshot(), before)
}
