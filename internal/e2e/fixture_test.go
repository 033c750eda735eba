package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// fixtureConfig lets a request in a fixture last for as long as anyone will test it.
const fixtureConfig = `policy = "strict"
[agents]
approval_wait = "0s"
approval_expiry = "60000d"
[workspaces.shop]
journal = true
setup = "echo once >>setup"
`

// Each archive is a state directory, with its users' keys, that a release wrote. None is ever changed or removed.
func TestEveryReleasedStateOpens(t *testing.T) {
	t.Parallel()
	archives, err := filepath.Glob("testdata/states/*.tar.gz")
	if err != nil || len(archives) == 0 {
		t.Fatal("no fixture", err)
	}
	for _, archive := range archives {
		s := prepare(t, fixtureConfig)
		run(t, exec.Command("tar", "--numeric-owner", "-xzf", archive, "-C", s.dir)).ok()
		hostKey, head := readFile(t, s.state+"/host_keys/ed25519.pub"), s.berth("audit", "verify", "--json").objects()[0].text("head")
		s.start()
		equal(t, "the host key", readFile(t, s.state+"/host_keys/ed25519.pub"), hostKey)
		equal(t, "the files, to a stored user", s.ssh("stranger", "shop", "stat -c %U file; cat file setup").ok(), "user\nkept\nonce")
		equal(t, "the open request", s.request().text("command"), "touch asked")
		s.ssh("coder", "shop", "touch approved").ok()
		s.ssh("coder", "shop", "git version").ok()
		task := having(s.berth("list", "--all", "--json").objects(), "name", "job")[0].text("id")
		s.berth("wait", task).fails(3)
		equal(t, "a task's output", s.berth("read", task).ok(), "printed")
		recorded := s.journaled("command", "echo recorded", "user", "mia")
		contains(t, s.berth("recording", recorded.text("session")).ok(), `recorded\r\n`)
		equal(t, "tokens", len(having(s.berth("token", "list", "--json").objects(), "user", "mia")), 1)
		equal(t, "images", len(s.berth("image", "list", "--json").objects()), 1)
		s.stop(syscall.SIGINT)
		s.berth("audit", "verify", "--head", head).ok()
		s.balanced()
	}
}

// With BERTH_WRITE_STATE=NAME, this adds a fixture. Do that for each release that stores something new.
func TestWriteAState(t *testing.T) {
	name := os.Getenv("BERTH_WRITE_STATE")
	if name == "" {
		t.Skip("it writes a fixture only when asked to")
	}
	s := serve(t, fixtureConfig)
	s.berth("user", "add", "sam", "--role", "member", "--key", "stranger.pub", "--workspaces", "shop").ok()
	s.ssh("mia", "shop", "echo kept >file").ok()
	s.berth("approve", "--remember", s.agent("git version").held()).ok()
	late := s.agent("touch approved")
	late.wait()
	s.berth("approve", late.held()).ok()
	s.agent("touch asked").wait()
	s.berth("wait", s.ssh("mia", "shop", "berth run --background --name job -- echo printed; exit 3").ok()).fails(3)
	s.berth("wait", s.ssh("mia", "shop", "berth open --record -- echo recorded").ok()).ok()
	s.berth("token", "add", "--user", "mia").ok()
	must(t, os.Mkdir(s.path("image"), 0o755))
	writeFile(t, s.path("image/file"), "small\n")
	s.berth("image", "pull", "dir:"+s.path("image")).ok()
	s.stop(syscall.SIGINT)
	files := strings.Fields("state ada ada.pub mia mia.pub coder coder.pub stranger stranger.pub")
	run(t, exec.Command("tar", append([]string{"--numeric-owner", "-czf", "testdata/states/" + name + ".tar.gz", "-C", s.dir}, files...)...)).ok()
}
