package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
)

const selfServing = "self_service = true\n" + team

func serveSelf(t *testing.T, config string) *server {
	t.Helper()
	s := prepare(t, "")
	s.configure(selfServing + config)
	s.start()
	return s
}

func (s *server) crash() {
	s.stop(syscall.SIGKILL)
	s.start()
}

func TestCreateGoesOnAfterEachFailure(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	host, trust := gitHost(s)
	template := selfServing + trust + fmt.Sprintf(`[templates.web]
users = ["*"]
network = "allowlist"
allow_hosts = [%q]
setup = "echo setting up; echo run >>~/runs; test -f ~/go-on && make"
on_start = "test -f built && touch started"
`, host)
	s.configure(template + `image = "dir:missing"`)
	s.start()
	create := "berth workspace create scratch-1 --template web --repo https://" + host + "/team/api.git"
	for _, secret := range []string{"u:%zz", "ghp_0123"} {
		s.ssh("mia", "shop", create+" --repo https://"+secret+"@"+host+"/b").fails(1, "has a password")
	}
	s.ssh("mia", "shop", create).fails(125, `step "start" failed`, "run the same command")
	s.ssh("mia", "shop", "berth workspace create scratch-1").fails(1, "give --repo again")

	s.reload(template)
	s.ssh("mia", "shop", create).fails(125, `step "clone" failed`, "fatal: ", "berth credential list")
	equal(t, "what is left", s.ssh("mia", "scratch-1", "ls -d .clone-* api runs 2>/dev/null; true").ok(), "")
	run(t, withInput(s.client("mia", "shop", "berth credential set TOKEN --hosts "+host), "\ufeff"+apiKey+"\r\n")).ok()
	s.crash()
	s.ssh("mia", "shop", create).fails(125, "setting up", `step "setup" failed`)

	s.ssh("mia", "scratch-1", "touch go-on").ok()
	made := s.ssh("mia", "shop", create+" --json").objects()[0]
	equal(t, "the workspace", made.values("name", "template", "maker", "command"), "scratch-1|web|mia|ssh scratch-1@berth")
	eventually(t, "on_start", func() bool { return s.ssh("mia", "scratch-1", "test -f api/started").code == 0 })
	equal(t, "runs of the setup", s.ssh("mia", "scratch-1", "test -f api/built && cat runs").ok(), "run\nrun")
	s.ssh("mia", "shop", create).fails(1, "already a workspace")
	s.recorded("event", "workspace.create", "user", "mia", "template", "web")

	s.ssh("mia", "shop", "berth credential remove TOKEN").ok()
	s.ssh("mia", "scratch-1", "GIT_TERMINAL_PROMPT=0 git -C api fetch").fails(128)
	s.recorded("event", "credential.remove", "credential", "TOKEN", "owner", "mia")
	s.keptNoKey()
}

func TestAnAgentsSetupPassesItsPolicy(t *testing.T) {
	t.Parallel()
	s := serveSelf(t, `policy = "p"
[policies.p]
block = ["touch"]
[templates.t]
users = ["*"]
setup = "printf 'all:\\n\\ttouch made' >Makefile; make"
`)
	s.ssh("coder", "shop", "berth workspace create shop --template t").fails(125, `step "setup" failed`, "blocks")
	s.berth("workspace", "stop", "shop").ok()
	s.ssh("mia", "shop", "test -e made").fails(1, "has not finished")
	s.ssh("mia", "shop", "berth workspace create shop").ok()
	s.ssh("mia", "shop", "test -e made").ok()
}

func TestTheExampleTemplatesLoad(t *testing.T) {
	t.Parallel()
	s := serveSelf(t, readFile(t, "../../etc/templates.toml"))
	var names []string
	for _, row := range s.ssh("coder", "shop", "berth template list --json").objects() {
		names = append(names, row.text("name"))
	}
	equal(t, "the templates", strings.Join(names, " "), "go node python")
}

func TestOneMoreHost(t *testing.T) {
	t.Parallel()
	site := newSite(t, http.NewServeMux())
	s := serveSelf(t, useResolver)
	const fetch = "curl -sSk -m 20 https://www.example.com/"
	s.ssh("coder", "shop", fetch).fails(6)
	contains(t, s.ssh("coder", "shop", "berth network denied").ok(), "berth network allow www.example.com")

	waiting := launch(t, s.client("coder", "shop", "berth network allow WWW.example.com --wait"))
	r := s.request()
	equal(t, "the request", r.values("kind", "user", "host"), "network|coder|www.example.com")
	s.ssh("mia", "shop", "berth approve "+r.text("id")).fails(126, "only an operator")
	s.berth("deny", r.text("id"), "--reason", "use the mirror").ok()
	waiting.wait().fails(126, "use the mirror")

	id := s.ssh("coder", "shop", "berth network allow www.example.com").ok()
	s.crash()
	s.ssh("ada", "shop", "berth approve "+id).ok()
	equal(t, "once approved", s.ssh("coder", "shop", fetch).ok(), "key=false")
	s.crash()
	s.ssh("coder", "shop", fetch).ok()
	s.recorded("event", "network.allow", "user", "coder", "by", "ada", "host", "www.example.com")

	s.reload(selfServing + useResolver + "[defaults]\nnetwork = 'none'")
	s.ssh("coder", "shop", fetch).fails(6)
	s.reload(selfServing + useResolver)
	s.ssh("mia", "shop", "berth network remove www.example.com").ok()
	s.ssh("coder", "shop", fetch).fails(6)

	for _, host := range []string{"10.0.0.1", "127.0.0.1:22", "host.berth.internal:22", "169.254.169.254", "0.0.0.0/0", "'[::ffff:10.0.0.1]'", "'*.com'"} {
		s.ssh("ada", "shop", "berth network allow "+host).fails(126)
	}
	// An address that looks public can be the host's own.
	s.reload(selfServing + useResolver + fmt.Sprintf("host_addresses = [%q]\n", siteV4))
	s.ssh("ada", "shop", "berth network allow "+siteV4).ok()
	before := site.count(siteV4 + " GET / false")
	equal(t, "it is reached", s.ssh("ada", "shop", "curl -sSk -m 20 https://"+siteV4+"/").code == 0, false)
	equal(t, "requests", site.count(siteV4+" GET / false"), before)
}

func TestKeptPackagesComeBackOnAnotherImage(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	address, _ := aptRepository(s, "one", "two")
	root, online := aptRoot(s, address), fmt.Sprintf("network = 'allowlist'\nallow_hosts = [%q]\n", address)
	s.configure(selfServing + allOn(root) + online)
	s.start()
	s.ssh("coder", "shop", "true; berth install --keep one && berth install two").ok()
	s.ssh("coder", "shop", "berth install --keep missing").fails(1)
	s.berth("workspace", "stop", "shop").ok()
	sh(t, `mv "$1" "$1-new" && touch "$1-new/new"`, root)
	s.configure(selfServing + allOn(root+"-new") + online)
	s.crash()
	equal(t, "on the new image", s.ssh("coder", "shop", "ls /new; one; command -v two; true").ok(), "/new\nI am one")
	s.ssh("mia", "shop", "berth install --forget one").ok()
	s.berth("workspace", "stop", "shop").ok()
	s.ssh("coder", "shop", "one").fails(127)
	s.recorded("event", "package.keep", "workspace", "shop")
}

func TestCommitsBearTheirAuthor(t *testing.T) {
	t.Parallel()
	s := serveSelf(t, "")
	const commit = "git init -q r; git -C r commit -q --allow-empty -m A && git -C r log -1 --format='%an <%ae> %cn'"
	equal(t, "a person's", s.ssh("mia", "shop", commit).ok(), "mia <mia@berth.invalid> mia")
	run(t, withInput(s.client("mia", "shop", "berth user add bot --role agent --workspaces shop --key -"), readFile(t, s.path("stranger.pub")))).ok()
	equal(t, "an agent's", s.ssh("stranger", "shop", commit).ok(), "bot <bot@berth.invalid> bot")
	s.ssh("mia", "shop", "git config --global user.name Team && git config --global user.email team@example.com").ok()
	equal(t, "git's own", s.ssh("stranger", "shop", commit).ok(), "Team <team@example.com> Team")
	s.ssh("mia", "shop", "berth user set bot --env 'GIT_AUTHOR_NAME=Night, Shift' --env GIT_AUTHOR_EMAIL=night@example.com").ok()
	equal(t, "a user's own", s.ssh("stranger", "shop", commit).ok(), "Night, Shift <night@example.com> Team")
}

func TestGrantAndRevoke(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.berth("user", "add", "bob", "--role", "member", "--workspaces", "a,b-*", "--key", "stranger.pub").ok()
	s.berth("user", "set", "bob", "--grant", "C", "--revoke", "a").ok()
	s.berth("user", "set", "bob", "--revoke", "b-1").fails(1, "would still have b-1")
	s.berth("user", "set", "bob", "--revoke", "d").fails(1, "no grant d")
	equal(t, "the grants", having(s.berth("user", "list", "--json").objects(), "name", "bob")[0].values("workspaces"), "[b-* c]")
}

func TestConfigReload(t *testing.T) {
	t.Parallel()
	s := serve(t, "[defaults]\nenv = { A = 'old' }\n")
	s.configure(team + "[defaults]\nenv = { A = 'new' }\nmemroy = '1GiB'\n")
	s.ssh("mia", "shop", "berth config reload").fails(126, "only an operator")
	s.ssh("ada", "shop", "berth config reload").fails(1, "berth.toml:20: defaults.memroy", `"memory"`, "the old configuration stays")
	equal(t, "the setting", s.ssh("mia", "shop", "echo $A").ok(), "old")
	s.configure(team + "[defaults]\nenv = { A = 'new' }\n[users.bob]\nrole = 'member'\n")
	s.berth("config", "reload").fails(0, "warning: user bob has no access")
	equal(t, "the setting", s.ssh("mia", "shop", "echo $A").ok(), "new")
	s.recorded("event", "server.reload", "by", "@host")
}

func TestSelfServiceOverHTTP(t *testing.T) {
	t.Parallel()
	s := serveSelf(t, "[web]\nlisten = '127.0.0.1:0'\n[templates.t]\nusers = ['mia']\nsetup = 'touch made'\n")
	mia, _ := s.withToken("mia")
	ada, _ := s.withToken("ada")
	const w = "/workspaces/scratch-1"
	key := fmt.Sprintf(`{"key": %q}`, readFile(t, s.path("stranger.pub")))
	for _, step := range []struct {
		by         httpClient
		line, body string
		status     int
		words      string
	}{
		{mia, "GET /templates", "", 200, `"name":"t"`},
		{mia, "POST /workspaces", `{"name": "other"}`, 403, "may not use"},
		{mia, "POST /workspaces", `{"name": "scratch-1", "template": "t"}`, 201, "ssh scratch-1@berth"},
		{mia, "GET " + w + "/files?path=made", "", 200, ""},
		{mia, "POST /users", `{"name": "bot", "role": "agent"}`, 403, "an API token"},
		{ada, "POST /users", `{"name": "bob", "role": "member"}`, 201, "PRIVATE KEY"},
		{ada, "PATCH /users/bob", `{"grant": ["shop"], "env": ["A=b"]}`, 204, ""},
		{ada, "POST /users/bob/keys", key, 204, ""},
		{ada, "DELETE /users/bob/keys?fingerprint=none", "", 409, "has no key"},
		{mia, "PUT " + w + "/shares/bob", "", 204, ""},
		{ada, "GET /users", "", 200, `"shared":["scratch-1"]`},
		{mia, "DELETE " + w + "/shares/bob", "", 204, ""},
		{ada, "DELETE /users/bob", "", 204, ""},
		{mia, "PUT /credentials/TOKEN", `{"value": "a-long-value", "hosts": ["a.example"]}`, 204, ""},
		{mia, "GET " + w + "/credentials", "", 200, `"owner":"mia"`},
		{mia, "DELETE /credentials/TOKEN?user=ada", "", 403, "only an operator"},
		{mia, "DELETE /credentials/TOKEN", "", 204, ""},
		{mia, "POST " + w + "/network", `{"host": "a.example"}`, 200, `"allowed":false,"request"`},
		{ada, "POST " + w + "/network", `{"host": "b.example"}`, 200, `"allowed":true`},
		{mia, "GET " + w + "/network", "", 200, "b.example"},
		{mia, "DELETE " + w + "/network/b.example", "", 204, ""},
		{mia, "GET " + w + "/denied", "", 200, "[]"},
		{mia, "POST " + w + "/packages", `{"packages": ["jq"], "keep": true}`, 409, "cannot take system packages"},
		{mia, "DELETE " + w + "/packages/jq", "", 409, "was not installed with --keep"},
		{mia, "POST " + w + "/previews", `{"port": 80, "for": "1h"}`, 201, ".localhost:"},
		{mia, "GET /previews", "", 200, `"port":80`},
		{mia, "DELETE /previews/none", "", 409, "no preview"},
		{mia, "POST /config/reload", "", 403, "only an operator"},
		{ada, "POST /config/reload", "", 200, `"warnings":[]`},
		{mia, "DELETE " + w, "", 204, ""},
		{mia, "GET /previews", "", 200, "[]"},
	} {
		step.by.send(step.line, step.body).is(step.status, step.words)
	}
}
