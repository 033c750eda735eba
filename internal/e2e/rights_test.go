package e2e

import (
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestEachRoleAgainstEachCommand(t *testing.T) {
	t.Parallel()
	s := serve(t, "[defaults]\njournal = true\n")
	const everyone, people, operators, nobody = "ada mia coder", "ada mia", "ada", ""
	s.ssh("ada", "vault", "true").ok()
	s.ssh("ada", "shop", "true").ok()
	ended := s.berth("list", "--all", "--workspace", "shop", "--json").objects()[0].text("id")
	s.makeKey("second")
	key := readFile(t, s.path("second.pub"))

	commands := []struct{ line, allowed string }{
		{"version", everyone},
		{"--help", everyone},
		{"ssh-config", everyone},
		{"ssh-config --user ada", operators},
		{"list", everyone},
		{"list --all", everyone},
		{"list --workspace vault", operators},
		{"close " + ended, everyone},
		{"policy check -- ls", everyone},
		{"policy remembered", everyone},
		{"policy remembered --workspace vault", operators},
		{"inbox", everyone},
		{"inbox --workspace vault", operators},
		{"run -- true", everyone},
		{"run --workspace vault -- true", operators},
		{"open", everyone},
		{"open --workspace vault", operators},
		{"history", everyone},
		{"history --workspace vault", operators},
		{"checkpoint add", everyone},
		{"checkpoint add --workspace vault", operators},
		{"checkpoint list", everyone},
		{"checkpoint list --workspace vault", operators},
		{"diff", everyone},
		{"diff --workspace vault", operators},
		{"restore --at 0s --dry-run", everyone},
		{"restore --at 0s --workspace vault", operators},
		{"report", everyone},
		{"report --workspace vault", operators},
		{"workspace fork vault scratch-1", operators},
		{"workspace list", everyone},
		{"workspace stop shop", people},
		{"workspace stop vault", operators},
		{"workspace create scratch-2", operators},
		{"workspace share scratch-2 coder", operators},
		{"workspace unshare scratch-2 coder", operators},
		{"template list", operators},
		{"credential list", everyone},
		{"credential set KEY --hosts a.example", operators},
		{"credential remove KEY", operators},
		{"config reload", operators},
		{"workspace delete shop --yes", operators},
		{"audit show", operators},
		{"audit who --at 1s", operators},
		{"audit verify", operators},
		{"user list", operators},
		{"user add sam --role member", operators},
		{"user set sam --role operator", operators},
		{"user key add sam --key -", operators},
		{"user key remove sam --key -", operators},
		{"user remove sam", operators},
		{"serve", nobody},
		{"config check", nobody},
		{"version --config /etc/passwd", nobody},
		{"audit show --state-dir /tmp", nobody},
		{"user add sam --role member --key /etc/passwd", nobody},
	}
	for _, c := range commands {
		for _, user := range []string{"coder", "mia", "ada"} {
			r := run(t, withInput(s.client(user, "shop", "berth "+c.line), key))
			if allowed := strings.Contains(c.allowed, user); allowed && r.code != 0 || !allowed && (r.code != 126 || r.stdout != "") {
				t.Errorf("%s: berth %s: exit %d, %q", user, c.line, r.code, r.stderr)
			}
		}
	}

	s.ssh("ada", "shop", "true").ok()
	// Those who may use these get as far as finding that nothing has that ID.
	for line, allowed := range map[string]string{
		"approve none": people, "deny none": people, "answer none": people, "policy forget none": people,
		"attach none": everyone, "read none": everyone, "write none": everyone, "wait none": everyone, "signal none INT": everyone,
		"resize none 1 1": everyone, "request-input none --prompt x": everyone, "recording none": everyone,
		"checkpoint remove none": people, "restore none": everyone,
	} {
		commands = append(commands, struct{ line, allowed string }{line, allowed})
		for _, user := range []string{"coder", "mia", "ada"} {
			if r := s.ssh(user, "shop", "berth "+line); strings.Contains(allowed, user) {
				r.fails(1, `"none"`)
			} else {
				r.fails(126, "only a person")
			}
		}
	}

	// Every command has examples, and a row above.
	testedElsewhere := []string{"image", "install", "doctor", "network", "preview", "web", "token", "mcp", "undo"} // with the set-up that they need
	var visit func(path ...string)
	visit = func(path ...string) {
		help := s.ssh("ada", "shop", "berth "+strings.Join(path, " ")+" --help").ok()
		contains(t, help, "Examples:")
		_, list, isGroup := strings.Cut(help, "Available Commands:\n")
		list, _, _ = strings.Cut(list, "\n\n")
		for line := range strings.Lines(list) {
			if name := strings.Fields(line)[0]; name != "help" {
				visit(append(slices.Clone(path), name)...)
			}
		}
		if !isGroup && !slices.Contains(testedElsewhere, path[0]) && !slices.ContainsFunc(commands, func(c struct{ line, allowed string }) bool {
			return strings.HasPrefix(c.line, strings.Join(path, " "))
		}) {
			t.Errorf("no row for %v", path)
		}
	}
	visit()
}

func TestOthersWorkspacesStayOutOfSight(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	secret := s.hold("ada", "vault")
	s.hold("mia", "shop")
	s.hold("mia", "scratch-1")
	id := s.berth("list", "--workspace", "vault", "--json").objects()[0].text("id")

	equal(t, "the host's list", len(s.berth("list", "--json").objects()), 3)
	equal(t, "this workspace", len(s.ssh("mia", "shop", "berth list --json").objects()), 1)
	equal(t, "a member's sessions", len(s.ssh("mia", "shop", "berth list --all --json").objects()), 2)
	equal(t, "an agent's workspaces", len(s.ssh("coder", "shop", "berth workspace list --json").objects()), 1)
	s.ssh("mia", "shop", "berth close "+id).fails(1, "no session")
	equal(t, "the session runs on", secret.running(), true)
}

func TestLosingAccessEndsSessionsAtOnce(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.makeKey("laptop")
	bystander := s.hold("ada", "shop")
	for _, c := range []struct {
		change string
		// keepsAccess says that the user can still come in, so what they left running stays.
		keepsAccess bool
	}{
		{"user set sam --workspaces other", false},
		{"user key remove sam --key stranger.pub", true},
		{"user set sam --role agent", true},
		{"user remove sam", false},
	} {
		s.berth("user", "add", "sam", "--role", "member", "--key", "stranger.pub", "--workspaces", "shop").ok()
		s.berth("user", "key", "add", "sam", "--key", "laptop.pub").ok()
		s.ssh("stranger", "shop", "setsid -f tail -f /dev/null >/dev/null 2>&1").ok()
		session := launch(t, s.client("stranger", "shop", detach+"echo ready; sleep 300"))
		session.expect("ready")
		idle, err := s.handshake(s.connect(), "shop", publicKey(s, "stranger"))
		must(t, err)
		before := len(having(s.trail(), "reason", "revoked"))

		s.berth(strings.Fields(c.change)...).ok()
		equal(t, c.change+": revoked records", len(having(s.trail(), "reason", "revoked"))-before, 3)
		equal(t, c.change+": sleeping processes", s.ssh("ada", "shop", "pgrep -cr S sleep").ok(), "1")
		equal(t, c.change+": left running", s.ssh("ada", "shop", "pkill -r S tail").code == 0, c.keepsAccess)
		session.wait().fails(125, "berth: ")
		_ = idle.Wait()
		s.berth("user", "remove", "sam")
	}
	equal(t, "another user's session runs on", bystander.running(), true)
	s.ssh("stranger", "shop", "true").fails(255, "Permission denied")
}

func TestReload(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	member, agent, operator := s.hold("mia", "shop"), s.hold("coder", "shop"), s.hold("ada", "shop")
	follower := launch(t, s.client("ada", "shop", "berth audit show --follow"))

	s.reload(strings.Replace(team, "workspaces", "workspace", 1))
	contains(t, s.log(), "reload refused", "berth.toml:11", "workspaces")
	s.ssh("mia", "shop", "true").ok()
	s.berth("list").ok()
	s.berth("config", "check").fails(1, "berth.toml:11")

	// Removing a person takes their agent's access too.
	s.reload(regexp.MustCompile(`(?s)\[users\.mia\].*?\n\n`).ReplaceAllString(team, ""))
	member.wait().fails(125, "revoked")
	agent.wait().fails(125, "revoked")
	s.ssh("coder", "shop", "true").fails(255, "Permission denied")
	equal(t, "the operator's session runs on", operator.running(), true)
	contains(t, s.berth("config", "check").stderr, "coder has no access: its owner mia is not a user")
	follower.expect("server.reload")

	writeFile(t, s.path("ada.pub"), "# no keys\n")
	s.reload(team)
	operator.wait().fails(125, "revoked")
	follower.wait().fails(125, "revoked")
	s.ssh("mia", "shop", "true").ok()
}

func TestUsersAddedByCommand(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	// Over SSH the private key is all of standard output, and the server keeps no copy.
	r := s.ssh("ada", "shop", "berth user add Bot --role AGENT --workspaces 'scratch-*' --owner mia")
	writeFile(t, s.path("bot"), r.ok()+"\n")
	contains(t, r.stderr, "IdentityFile ~/.ssh/berth_bot", "IdentitiesOnly yes", "ssh scratch-demo@berth")
	run(t, shellLine("test ! -e "+s.state+"/clients/bot")).ok()

	s.stop(syscall.SIGKILL)
	s.start()
	s.ssh("bot", "scratch-1", "true").ok()
	row := having(s.berth("user", "list", "--json").objects(), "name", "bot", "role", "agent", "owner", "mia", "policy", "guarded", "source", "state")[0]
	s.recorded("event", "user.add", "user", "bot", "by", "ada")

	s.berth("user", "add", "twin", "--role", "member", "--key", "ada.pub").fails(1, "both ada and twin")
	s.berth("user", "add", "ADA", "--role", "member").fails(1, "already a user named ada")
	s.berth("user", "add", "sam", "--role", "member", "--key", "ada").fails(1, "private key", "ssh-keygen -y")
	s.berth("user", "add", "sam", "--role", "agent", "--owner", "nobody").fails(1, "nobody is not a user")
	s.berth("user", "add", "sam", "--role", "agent", "--owner", "coder").fails(1, "must be a person")
	s.berth("user", "remove", "mia").fails(1, "in the configuration file")
	s.reload(team + "[users.bot]\nrole = \"operator\"\n")
	contains(t, s.log(), "reload refused", "already a user named bot")
	equal(t, "users", len(s.berth("user", "list", "--json").objects()), 4)

	s.berth("user", "key", "remove", "bot", row["keys"].([]any)[0].(string)).ok()
	s.ssh("bot", "scratch-1", "true").fails(255, "Permission denied")
	s.berth("user", "remove", "bot").ok()
	s.recorded("event", "user.remove", "user", "bot", "by", "@host")
}

func TestCommandsOnATerminal(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	p := launchOnTerminal(t, s.client("ada", "shop", "-t", "berth audit show --follow"))
	p.expect(`server\.start\r\n`)
	p.press("\x03")
	equal(t, "exit code", p.wait().code, 130)
}
