package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestEverydayToolsUseACredential(t *testing.T) {
	t.Parallel()
	packages, _ := greetings(t)
	packages.HandleFunc("/api/v3/hello", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") })
	s := newSite(t, guarded(packages)).serve(credentialTable("workspaces.shop"))
	const url, bearer = "https://www.example.com/hello", "Bearer $TOKEN"
	s.put("Get.java", `import java.net.http.*;
class Get { public static void main(String[] a) throws Exception { System.out.println(HttpClient.newHttpClient().send(
	HttpRequest.newBuilder(java.net.URI.create(a[0])).header("X-Api-Key", a[1]).build(), HttpResponse.BodyHandlers.ofString()).body()); } }`)
	for tool, script := range map[string]string{
		"curl":           `curl -sS -H "Authorization: ` + bearer + `" ` + url,
		"curl, HTTP/1.1": `curl -sS --http1.1 -u "user:$TOKEN" ` + url,
		"wget":           `wget -qO- --user user --password "$TOKEN" ` + url,
		"git":            "git clone -q https://www.example.com/git/repo a; cd a; git push -q origin HEAD:other; cat greeting",
		"gh":             "GH_ENTERPRISE_TOKEN=$TOKEN gh api --hostname www.example.com hello",
		"urllib":         `/usr/bin/python3 -c "from urllib.request import *; print(urlopen(Request('` + url + `', headers={'Authorization': '` + bearer + `'})).read().decode())"`,
		"requests":       `/usr/bin/python3 -c "import requests; print(requests.get('` + url + `', auth=('user', '$TOKEN')).text)"`,
		"pip": `/usr/bin/python3 -m pip install --disable-pip-version-check -i "https://user:$TOKEN@www.example.com/pip" --target py greeting >&2
			cd py; /usr/bin/python3 -m greeting`,
		"fetch": `node -e "fetch('` + url + `', {headers: {authorization: '` + bearer + `'}}).then(r => r.text()).then(console.log)"`,
		"npm": `echo '//www.example.com/:_authToken=${TOKEN}' >.npmrc; npm install --registry https://www.example.com/npm --no-audit --no-update-notifier greeting >&2
			node -e 'require("greeting")'`,
		"go": `GOMODCACHE=/tmp/mod GOPROXY=https://user:$TOKEN@www.example.com/go GOSUMDB=off go mod download example.com/greeting@v1.0.0
			cat /tmp/mod/example.com/greeting@v1.0.0/greeting`,
		"java": "java Get.java " + url + " $TOKEN",
	} {
		if r := s.ssh("mia", "shop", "set -e; "+script); s.onCluster && r.code == 127 {
			t.Log("the test image lacks", tool)
		} else if strings.TrimSpace(r.stdout) != "hello" {
			t.Errorf("%s: exit %d, %q\n%s", tool, r.code, r.stdout, r.stderr)
		}
	}
	equal(t, "an agent's clone", s.ssh("coder", "shop", "git clone -q https://www.example.com/git/repo b; cat b/greeting").ok(), "hello")
	inside := s.ssh("mia", "shop", "env; cat /opt/berth/trust/*").ok()
	equal(t, "the workspace has the value or a key", showsKey(inside) || strings.Contains(inside, "PRIVATE KEY"), false)
	s.keptNoKey()
}

func TestACredentialOnAnImage(t *testing.T) {
	t.Parallel()
	packages, _ := greetings(t)
	site := newSite(t, guarded(packages))
	root := treeBy(t, `for program in /bin/sh /usr/bin/curl; do cp -L --parents $program $(ldd $program | grep -o '/[^ ]*') .; done`)
	s := site.serve(onImage("shop", "dir:"+root) + credentialTable("workspaces.shop"))
	equal(t, "on an image without certificates", s.ssh("mia", "shop", send+"https://www.example.com/hello").ok(), "hello 200")
}

func TestOnlyTheNamedHostsAreRead(t *testing.T) {
	t.Parallel()
	site := newSite(t, http.NewServeMux())
	site.Handle("/away", http.RedirectHandler("https://other.example.org/arrived", http.StatusFound))
	site.serveOn(site.listen(8443))
	s := site.serve("")
	s.put("site.pem", readFile(t, site.dir+"/site.pem"))
	unread := func(url string) string { return send + "--cacert site.pem " + url }
	earlier := s.ssh("mia", "shop", "berth open").ok()
	s.reload(team + site.network() + credentialTable("defaults") + strings.NewReplacer("TOKEN", "BY_ADDRESS", "www.example.com", siteV4+":8443").Replace(credentialTable("defaults")))

	inside := func(command string) string { return s.ssh("mia", "shop", command).ok() }
	equal(t, "the host", inside(send+"https://WWW.example.com./"), "key=true 200")
	equal(t, "an address", inside("TOKEN=$BY_ADDRESS; "+send+"https://"+siteV4+":8443/"), "key=true 200")
	equal(t, "another credential's host", inside(send+"https://"+siteV4+":8443/"), "key=false 200")
	for _, url := range []string{"https://other.example.org/", "https://www.example.com:8443/", "https://" + siteV4} {
		equal(t, url, inside(unread(url)), "key=false 200")
	}
	equal(t, "a redirect", inside("cat site.pem $SSL_CERT_FILE >both.pem; "+send+"--cacert both.pem --location-trusted https://www.example.com/away"), "key=false 200")
	equal(t, "elsewhere in a request", inside(`curl -sS -A "$TOKEN" -e "$TOKEN" -d "$TOKEN" "https://www.example.com/?$TOKEN"`), "key=false")
	for _, options := range []string{"-H 'Host: other.example.org'", "--http1.1 -H 'Host: www.example.com:8443'", "--http1.1 --request-target https://other.example.org/"} {
		contains(t, inside(send+options+" https://www.example.com/"), "Host is not www.example.com", " 403")
	}
	s.ssh("mia", "shop", send+"-k --connect-to other.example.org:443:www.example.com:443 https://other.example.org/").fails(35)
	equal(t, "refusals", len(having(s.trail(), "event", "credential.refused", "reason", "host", "user", "mia")), 4)
	equal(t, "the other host got the value", site.count("other.example.org GET / true"), 0)

	// A session from before the credential does not trust berth's authority, and must go on working.
	s.write("mia", earlier, unread("https://www.example.com/")+"\n")
	s.await(earlier, "key=false 200")

	s.put("theirs.pem", s.ssh("ada", "other", "cat $NODE_EXTRA_CA_CERTS").ok())
	s.ssh("mia", "shop", send+"--cacert theirs.pem https://www.example.com/").fails(60)
	contains(t, inside("TOKEN="+s.ssh("ada", "other", "echo $TOKEN").ok()+"; "+send+"https://www.example.com/"), "stands for no credential here", " 403")

	s.reload(team + useResolver + "[defaults]\nnetwork = \"public\"\n" + credentialTable("defaults"))
	contains(t, inside(send+"https://www.example.com/unverified"), "unknown authority", "egress.ca_file", " 502")
	equal(t, "requests to a host that was not verified", site.count("www.example.com GET /unverified true"), 0)
}

func TestAUsersCredential(t *testing.T) {
	t.Parallel()
	site := newSite(t, http.NewServeMux())
	site.HandleFunc("/stream", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "begun")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	s := site.serve(credentialTable("users.mia"))
	const get = send + "https://www.example.com/"
	for user, want := range map[string]string{"mia": "key=true 200", "coder": "key=true 200", "ada": "key=false 200"} {
		equal(t, user, s.ssh(user, "shop", get+"; "+send+"-o /dev/null -w '' https://www.example.com/").ok(), want)
	}
	row := s.ssh("coder", "shop", "berth credential list --json").objects()[0]
	equal(t, "the row", row.values("name", "owner", "hosts", "requests"), "TOKEN|mia|[www.example.com]|4")
	contains(t, s.berth("credential", "list").ok(), row.text("last_used"))

	// Whoever reads a placeholder can use it, and the trail names them.
	borrowed := "TOKEN=" + s.ssh("mia", "shop", "echo $TOKEN").ok() + "; "
	idle := s.hold("mia", "shop")
	stream := launch(t, s.client("ada", "shop", borrowed+send+"-N https://www.example.com/stream"))
	stream.expect("begun")
	uses := having(s.trail(), "event", "credential.use", "credential", "TOKEN", "owner", "mia", "host", "www.example.com")
	equal(t, "uses", len(uses), 3)
	for _, use := range uses {
		equal(t, "the user of a use", use.text("user"), s.session(use.text("session")).text("user"))
	}
	equal(t, "the last", uses[2].text("user"), "ada")

	s.reload(strings.Replace(team, `["shop", "scratch-*"]`, `["scratch-*"]`, 1) + site.network() + credentialTable("users.mia") +
		strings.ReplaceAll(credentialTable("workspaces.shop"), "TOKEN", "OTHER"))
	idle.wait()
	equal(t, "the stream went on", stream.wait().code == 0, false)
	contains(t, s.ssh("ada", "shop", borrowed+get).ok(), "lost access", " 403")
	equal(t, "her agent's", s.ssh("coder", "shop", "echo ${TOKEN-none}").ok(), "none")
}

func TestCredentialsInTheAPI(t *testing.T) {
	t.Parallel()
	s := prepare(t, withWeb+credentialTable("users.ada")+strings.ReplaceAll(credentialTable("defaults"), "TOKEN", "SHARED"))
	writeFile(t, s.path("token.txt"), apiKey)
	s.start()
	api, _ := s.withToken("mia")
	equal(t, "a member's list", strings.TrimSpace(api.send("GET /workspaces/shop/credentials", "").is(200)),
		`[{"name":"SHARED","workspace":"shop","hosts":["www.example.com"],"requests":0,"last_used":null}]`)
	api.send("GET /workspaces/other/credentials", "").is(403)
}

func TestAValueChanges(t *testing.T) {
	t.Parallel()
	site := newSite(t, http.NewServeMux())
	site.HandleFunc("/old", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, apiKey) })
	const others = `[defaults.credentials.FETCHED]
command = ["sh", "-c", "echo >>runs; cat token.txt; cat token.txt >&2; exit $(cat status)"]
refresh = "1s"
hosts = ["www.example.com"]
[defaults.credentials.INHERITED]
env = "DAEMON_KEY"
hosts = ["www.example.com"]
`
	s := prepare(t, site.network()+credentialTable("defaults")+others)
	writeFile(t, s.path("token.txt"), apiKey)
	writeFile(t, s.path("status"), "0")
	start := func() {
		daemon := s.command("serve")
		daemon.Env = append(daemon.Env, "DAEMON_KEY="+apiKey)
		s.startWith(daemon)
	}
	start()
	placeholders := strings.Fields(s.ssh("mia", "shop", "echo $TOKEN $FETCHED $INHERITED").ok())
	with := func(i int) string {
		return s.ssh("mia", "shop", "TOKEN="+placeholders[i]+"; "+send+"https://www.example.com/").ok()
	}
	for i := range placeholders {
		equal(t, placeholders[i], with(i), "key=true 200")
	}

	terminal := s.ssh("mia", "shop", "berth open").ok()
	s.stop(syscall.SIGKILL)
	start()
	s.write("mia", terminal, send+"https://www.example.com/\n")
	s.await(terminal, "key=true 200")

	writeFile(t, s.path("token.txt"), "another-value")
	equal(t, "a changed file", with(0), "key=false 200")
	eventually(t, "the refresh", func() bool { return with(1) == "key=false 200" })
	equal(t, "the earlier value", s.ssh("mia", "shop", "curl -sS https://www.example.com/old").ok(), strings.Repeat("*", len(apiKey)))

	writeFile(t, s.path("token.txt"), apiKey)
	writeFile(t, s.path("status"), "3")
	eventually(t, "the failure", func() bool {
		return strings.Contains(with(1), "FETCHED has no value, since its command failed (exit status 3)")
	})
	must(t, os.Remove(s.path("token.txt")))
	contains(t, with(0), "TOKEN has no value, since its file cannot be read", " 502")
	contains(t, s.log(), "credential=FETCHED", "exit status 3", "token.txt: no such file")
	s.reload(strings.Replace(team, `["shop", "scratch-*"]`, `["other"]`, 1) + site.network() + credentialTable("defaults"))
	equal(t, "mia gets in after a reload that lacks the file", s.ssh("mia", "shop", "true").code == 0, false)
	s.berth("config", "check").fails(1, "berth.toml:", "token.txt: no such file")
	s.keptNoKey()
}

func TestACommandThatHangs(t *testing.T) {
	t.Parallel()
	site := newSite(t, http.NewServeMux())
	s := site.serve(strings.Replace(credentialTable("defaults"), `file = "token.txt"`, `command = ["sh", "-c", "sleep 100 & echo $! >child; wait"]`, 1) +
		credentialTable("users.ada"))
	hanging := launch(t, s.client("mia", "shop", send+"https://www.example.com/"))
	equal(t, "another's request", s.ssh("ada", "shop", send+"https://www.example.com/").ok(), "key=true 200")
	equal(t, "that waited for the command's end", strings.Contains(s.log(), "did not end"), false)
	contains(t, hanging.wait().ok(), "TOKEN has no value, since its command did not end within 15s", " 502")
	contains(t, s.log(), "credential=TOKEN", "did not end")
	eventually(t, "its child to end", func() bool {
		status, err := os.ReadFile("/proc/" + strings.TrimSpace(readFile(t, s.path("child"))) + "/status")
		return err != nil || strings.Contains(string(status), "zombie")
	})
}

func TestACredentialThatTheNetworkRulesOut(t *testing.T) {
	t.Parallel()
	site := newSite(t, http.NewServeMux())
	const closed = "[workspaces.shop]\nnetwork = \"allowlist\"\nallow_hosts = [\"other.example.org\"]\n"
	s := site.serve(credentialTable("defaults"))
	s.ssh("mia", "shop", send+"https://www.example.com/").ok()
	equal(t, "warnings", s.berth("config", "check").stderr, "")
	s.reload(team + site.network() + credentialTable("defaults") + closed)
	const warning = "the credential TOKEN is unusable for www.example.com in shop"
	contains(t, s.log(), warning, "reloaded")
	s.berth("config", "check").fails(0, warning)
	s.ssh("mia", "shop", send+"https://www.example.com/").fails(6)
}

func TestOrdinaryCredentials(t *testing.T) {
	onlyAsOrdinaryUser(t)
	site := newSite(t, http.NewServeMux())
	sh(t, `chmod 755 "$1" "$1/.."`, site.dir)
	s := site.serve(credentialTable("defaults"))
	s.hold("ada", "shop")
	equal(t, "the answer", s.ssh("mia", "shop", send+"https://www.example.com/").ok(), "key=true 200")
	s.recorded("event", "credential.use", "user", "mia")
}

func TestACredentialsFilesAreOutOfAWorkspacesReach(t *testing.T) {
	t.Parallel()
	mounted := t.TempDir()
	writeFile(t, mounted+"/token.sh", "echo a-long-value")
	for source, want := range map[string]string{
		`file = "/usr/local/etc/token.txt"`:                      "workspaces see /usr",
		fmt.Sprintf(`command = ["sh", %q]`, mounted+"/token.sh"): "a workspace could change",
	} {
		s := prepare(t, fmt.Sprintf("[defaults]\nmounts = [{ host = %q, at = 'm' }]\n[defaults.credentials.A]\nhosts = ['a.example']\n%s\n", mounted, source))
		s.berth("serve").fails(1, "berth.toml:", want)
	}
}
