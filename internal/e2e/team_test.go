package e2e

import (
	"fmt"
	"net"
	"net/http/cgi"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// gitHost serves team/api.git, which wants apiKey. It returns what onLoopback does.
func gitHost(s *server) (host, trust string) {
	sh(s.t, `cd "$1"; git init -q -b main api; cd api; echo api >README; printf 'all:\n\ttouch built\n' >Makefile; git add .
		git -c user.name=Ada -c user.email=ada@example.com commit -qm Begin; git clone -q --bare . ../team/api.git`, s.dir)
	return onLoopback(s.t.(*testing.T), guarded(&cgi.Handler{
		Path: sh(s.t, "git --exec-path") + "/git-http-backend", Env: []string{"GIT_PROJECT_ROOT=" + s.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=token"},
	}))
}

// It takes the configuration and every command from the page, and changes only the addresses and where ssh finds its settings.
func TestTheTeamGuide(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	s.makeKey("bob")
	host, trust := gitHost(s)
	page := strings.NewReplacer("git.example.com:443", host, "git.example.com", host, "127.0.0.1:2280", "127.0.0.1:0").Replace(readFile(t, "../../docs/team.md"))
	s.configure(regexp.MustCompile("(?s)```toml\n.*?(self_service.*?)```").FindStringSubmatch(page)[1] + trust)
	writeFile(t, s.path("token.txt"), apiKey+"\r\n")
	s.start()

	_, port, _ := net.SplitHostPort(s.address)
	prelude := fmt.Sprintf(`sudo() { shift; %q --config berth.toml "$@"; }
		ssh() {
			if [ "$1" = -F ]; then set -- -i coder "$@"; else set -- -F none -p %s -i mia -o HostName=127.0.0.1 "$@"; fi
			command ssh -o BatchMode=yes -o UserKnownHostsFile=state/known_hosts -o LogLevel=ERROR "$@"
		}
	`, s.binary, port)
	after := map[string]func(printed string){
		"workspace create": func(printed string) {
			equal(t, "the line", printed, "ssh mia-api@berth")
			s.ssh("mia", "mia-api", "test -f api/built").ok()
		},
		"git commit": func(string) {
			equal(t, "the author", sh(t, `git -C "$1" log -1 --format='%an <%ae>' hello`, s.path("team/api.git")), "mia-coder <mia-coder@berth.invalid>")
		},
		" share":      func(string) { s.ssh("bob", "mia-api", "true").ok() },
		"unshare":     func(string) { equal(t, "bob gets in", s.ssh("bob", "mia-api", "true").code == 0, false) },
		"preview add": func(printed string) { contains(t, printed, ".localhost:") },
		"network allow": func(id string) {
			s.ssh("ada", "any", "berth approve "+id).ok()
			contains(t, s.ssh("mia", "mia-api", "berth network list").ok(), "api.example.org:443")
		},
		"workspace delete": func(string) { equal(t, "workspaces", len(s.berth("workspace", "list", "--json").objects()), 0) },
	}
	for _, line := range regexp.MustCompile(`(?m)^(ssh|sudo berth) .*$`).FindAllString(page, -1) {
		cmd := exec.Command("sh", "-c", prelude+line)
		cmd.Dir, cmd.Env = s.dir, []string{"PATH=" + os.Getenv("PATH")}
		printed := run(t, cmd).ok()
		for words, check := range after {
			if strings.Contains(line, words) {
				check(printed)
				delete(after, words)
			}
		}
	}
	equal(t, "steps that the page lacks", len(after), 0)
	equal(t, "the log or the trail has the token", showsKey(s.log()+readFile(t, s.trailFile())), false)
}
