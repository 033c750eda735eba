package e2e

import (
	"net/http/cgi"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// It takes the configuration and the command from the page, and changes only the addresses.
func TestTheTeamGuide(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	git := func(args ...string) string {
		return run(t, exec.Command("git", append([]string{"-C", s.dir}, args...)...)).ok()
	}
	git("init", "-q", "--bare", "team/shop.git")
	backend := &cgi.Handler{Path: git("--exec-path") + "/git-http-backend", Env: []string{"GIT_PROJECT_ROOT=" + s.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=token"}}
	host, trust := onLoopback(t, guarded(backend))

	page := readFile(t, "../../docs/team.md")
	config := regexp.MustCompile("(?s)```toml\nlisten = .*?(\\[users.*?)```").FindStringSubmatch(page)[1]
	command := regexp.MustCompile(`(?m)^ssh shop@berth '(.*)'$`).FindStringSubmatch(page)[1]
	writeFile(t, s.path("git-token"), apiKey+"\n")
	s.configure(trust + strings.NewReplacer("git.example.com:443", host, "git.example.com", host).Replace(config))
	s.berth("config", "check").ok()
	s.start()
	contains(t, s.berth("ssh-config", "--user", "ada").ok(), "IdentitiesOnly yes")
	for _, user := range []string{"coder", "ada"} {
		s.ssh(user, "shop", command).ok()
	}
	equal(t, "the commits on the server", git("-C", "team/shop.git", "log", "--format=%an %ce"), "ada ada@example.com\ncoder coder@example.com")
	s.keptNoKey()
}
