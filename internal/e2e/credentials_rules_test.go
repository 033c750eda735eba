package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestACredentialsRules(t *testing.T) {
	t.Parallel()
	site := newSite(t, http.NewServeMux())
	s := site.serve(credentialTable("defaults") + `allow = ["GET /public/*", "POST /repos/acme/*", "GET /@acme/*"]`)
	for request, allowed := range map[string]bool{
		"/public/a": true, "/repos/acme/x -d a": true, "/@acme%2fpackage": true, "/public/a/../b?../../x": true, "/public/a -I -o /dev/null": true,
		"/secret-path": false, "/public/a -X DELETE": false, "/public/../secret-path": false, "/public/%2e%2E/secret-path": false,
		"/public//../secret-path": false, "/public/..%2fsecret-path": false, "/public/%252e%252e/secret-path": false, "/public/..;/secret-path": false,
		`/public/..%5csecret-path`: false, "/repos/acme/x -d a -H X-HTTP-Method-Override:DELETE": false, "/repos/acme/x?_method=delete -d a": false,
	} {
		path, options, _ := strings.Cut(request, " ")
		for _, protocol := range []string{"--http1.1", "--http2"} {
			answer := s.ssh("mia", "shop", fmt.Sprintf("%s --path-as-is %s %s 'https://www.example.com%s'", send, protocol, options, path)).ok()
			if allowed {
				contains(t, answer, "200")
			} else {
				contains(t, answer, "berth: the credential TOKEN may not be used", `"GET /public/*"`, "ask an operator", " 403")
			}
		}
	}
	equal(t, "without the credential", s.ssh("mia", "shop", "curl -sS https://www.example.com/secret-path").ok(), "key=false")
	contains(t, s.ssh("mia", "shop", send+`--http1.1 -H "X: $(printf %070000d)" https://www.example.com/public/a`).ok(), " 431")
	equal(t, "refusals", len(having(s.trail(), "event", "credential.refused", "reason", "allow", "credential", "TOKEN")), 22)
	equal(t, "the trail has a path", strings.Contains(readFile(t, s.trailFile()), "secret-path"), false)
}

func TestARequestWaitsForAPerson(t *testing.T) {
	t.Parallel()
	site := newSite(t, http.NewServeMux())
	s := site.serve(credentialTable("defaults") + "allow = [\"GET /*\"]\nask = [\"DELETE /*\", \"PUT /*\"]\n")
	const remove, arrived = send + "-X DELETE 'https://www.example.com/repos/secret-path?all=1'", "www.example.com DELETE /repos/secret-path?all=1 true"

	held := launch(t, s.client("mia", "shop", remove))
	r := s.request()
	equal(t, "the request", r.values("kind", "user", "credential", "method", "host", "path"), "http|mia|TOKEN|DELETE|www.example.com|/repos/secret-path?all=1")
	contains(t, s.berth("inbox").ok(), "DELETE https://www.example.com/repos/secret-path?all=1", `"DELETE /*" under ask`)
	s.ssh("coder", "shop", "berth approve "+r.text("id")).fails(126)
	s.berth("approve", "--remember", r.text("id")).fails(126, "once only")
	equal(t, "requests so far", site.count(arrived), 0)
	s.berth("approve", r.text("id")).ok()
	equal(t, "once approved", held.wait().ok(), "key=true 200")

	held = launch(t, s.client("mia", "shop", remove))
	s.berth("deny", s.request().text("id"), "--reason", "not that one").ok()
	contains(t, held.wait().ok(), "says: not that one", " 403")
	equal(t, "requests", site.count(arrived), 1)

	// A client gives up, whether or not berth has read all that it sent. The approval then waits, also for the next daemon.
	s.ssh("mia", "shop", "head -c 30M /dev/zero >large; echo one >small").ok()
	for _, options := range []string{"--http1.1 -X PUT", "--http1.1 -T small", "--http1.1 -T large", "--http2 -T large"} {
		put := send + options + " https://www.example.com/upload"
		task := s.ssh("mia", "shop", "berth run --background -- "+put).ok()
		id := s.request().text("id")
		s.berth("close", task).ok()
		time.Sleep(time.Second) // nothing says when berth has noticed
		equal(t, "used by a client that has gone", s.berth("approve", id, "--json").objects()[0]["used"], any(false))
		s.stop(syscall.SIGTERM)
		s.start()
		equal(t, options, s.ssh("mia", "shop", put).ok(), "key=true 200")
	}
	equal(t, "uploads", site.count("www.example.com PUT /upload true"), 4)

	s.reload(team + "[agents]\napproval_wait = \"0s\"\n" + site.network() + credentialTable("defaults") + `ask = ["POST /*"]`)
	contains(t, s.ssh("mia", "shop", send+"-d one https://www.example.com/").ok(), "has no answer yet", "send the same HTTP request again", " 403")
	s.berth("approve", s.request().text("id")).ok()
	contains(t, s.ssh("mia", "shop", send+"-d two https://www.example.com/").ok(), " 403")
	equal(t, "the approved body", s.ssh("mia", "shop", send+"-d one https://www.example.com/").ok(), "key=true 200")

	s.recorded("event", "approval.granted", "kind", "http", "credential", "TOKEN", "host", "www.example.com", "rule", "ask")
	equal(t, "the trail has a path", strings.Contains(readFile(t, s.trailFile()), "secret-path"), false)
	s.keptNoKey()
}

func TestGitsHelperNeedsNoApprovalOfItsOwn(t *testing.T) {
	t.Parallel()
	packages, _ := greetings(t)
	site := newSite(t, guarded(packages))
	s := prepare(t, `policy = "strict"`+"\n"+site.network()+credentialTable("defaults"))
	writeFile(t, s.path("token.txt"), apiKey)
	s.start()
	clone := s.agent("git clone -q https://www.example.com/git/repo")
	s.berth("approve", clone.held()).ok()
	clone.wait().ok()
}

func TestTheLimitOnHeldRequests(t *testing.T) {
	t.Parallel()
	site := newSite(t, http.NewServeMux())
	s := site.serve(credentialTable("defaults") + `ask = ["* /*"]` + "\n[limits]\nopen_requests = 100\n")
	many := launch(t, s.client("mia", "shop", send+"--parallel 'https://www.example.com/[1-32]' >/dev/null"))
	eventually(t, "the requests", func() bool { return len(s.inbox()) == 32 })
	contains(t, s.ssh("mia", "shop", send+"https://www.example.com/more").ok(), "32 requests of this workspace already wait", " 403")
	for _, r := range s.inbox() {
		s.berth("deny", r.text("id")).ok()
	}
	many.wait()
	more := launch(t, s.client("mia", "shop", send+"https://www.example.com/more"))
	s.berth("approve", s.request().text("id")).ok()
	equal(t, "afterwards", more.wait().ok(), "key=true 200")
}

func TestAPushWaitsForAPerson(t *testing.T) {
	t.Parallel()
	packages, dir := greetings(t)
	s := newSite(t, guarded(packages)).serve(credentialTable("defaults") + `ask_refs = ["main", "release/*"]`)
	const commit = "cd repo; head -c %s /dev/urandom >data; git add data; git -c user.name=Ada -c user.email=ada@example.com commit -qm More; git rev-parse HEAD"
	push := func(refs string) *process {
		return launch(t, s.client("mia", "shop", "git -C repo push -q origin "+refs))
	}
	onServer := func() string { return sh(t, `git -C "$1/repo" rev-parse -q --verify main || true`, dir) }
	sh(t, `git -C "$1/repo" checkout -q -B parked; git -C "$1/repo" branch -qD main 2>/dev/null || true`, dir)
	s.ssh("mia", "shop", "git clone -q https://www.example.com/git/repo").ok()

	old := strings.Repeat("0", 40)
	for _, size := range []string{"1k", "3M"} { // git sends a large push in chunks, after a probe
		next := s.ssh("mia", "shop", fmt.Sprintf(commit, size)).ok()
		held := push("HEAD:refs/heads/feature HEAD:refs/heads/main")
		r := s.request()
		equal(t, "the refs", r.values("refs"), fmt.Sprintf("[map[new:%s old:%s ref:refs/heads/main]]", next, old))
		contains(t, s.berth("inbox").ok(), "main: "+old+" -> "+next)
		s.berth("approve", r.text("id")).ok()
		held.wait().ok()
		equal(t, "the branch", onServer(), next)
		old = next
	}

	s.ssh("mia", "shop", fmt.Sprintf(commit, "1k")).ok()
	push("HEAD:refs/heads/main-2").wait().ok()
	for _, refs := range []string{":main", "HEAD:refs/heads/release/1"} {
		held := push(refs)
		s.berth("deny", s.request().text("id"), "--reason", "open a pull request").ok()
		held.wait().fails(1, "403", "open a pull request")
	}
	const forged = `printf '%04x%s' $((${#c} + 4)) "$c" >body; echo -n 0000 >>body; `
	const deletion = `c="$(git -C repo rev-parse origin/main) $(printf %040d) refs/heads/main"; ` + forged
	const post = send + "-H 'Content-Type: application/x-git-receive-pack-request' https://www.example.com/git/repo/git-receive-pack "
	held := launch(t, s.client("mia", "shop", deletion+"gzip body; "+post+"-H 'Content-Encoding: gzip' --data-binary @body.gz"))
	s.berth("deny", s.request().text("id")).ok()
	contains(t, held.wait().ok(), " 403")
	contains(t, s.ssh("mia", "shop", post+"-d nonsense").ok(), "ask_refs", " 403")
	equal(t, "the branch", onServer(), old)
}

// The site, like any Go server, drops a connection that has chosen HTTP/2 and then says nothing for ten seconds.
func TestAPersonTakesTheirTime(t *testing.T) {
	t.Parallel()
	s := newSite(t, http.NewServeMux()).serve(credentialTable("defaults") + `ask = ["PUT /*"]`)
	held := launch(t, s.client("mia", "shop", send+"--http2 -X PUT -d x https://www.example.com/"))
	id := s.request().text("id")
	time.Sleep(11 * time.Second)
	s.berth("approve", id).ok()
	equal(t, "the answer", held.wait().ok(), "key=true 200")
}

func TestACredentialChangesUnderARequest(t *testing.T) {
	t.Parallel()
	site := newSite(t, http.NewServeMux())
	site.HandleFunc("/stream", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "begun")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	const asking = `ask = ["PUT /*"]`
	s := site.serve(credentialTable("defaults") + asking)
	elsewhere := strings.Replace(credentialTable("defaults"), "www.example.com", "other.example.org", 1)
	for _, changed := range []string{elsewhere, credentialTable("defaults") + `allow = ["GET /public/*"]`} {
		stream := launch(t, s.client("mia", "shop", send+"-N https://www.example.com/stream"))
		stream.expect("begun")
		held := launch(t, s.client("mia", "shop", send+"-X PUT https://www.example.com/"))
		id := s.request().text("id")
		s.reload(team + site.network() + credentialTable("defaults") + asking)
		equal(t, "a stream goes on under the same rules", stream.running(), true)
		s.reload(team + site.network() + changed)
		contains(t, stream.wait().stderr, "curl: (")
		s.berth("approve", id).ok()
		contains(t, held.wait().ok(), "changed while this request waited", " 403")
		s.reload(team + site.network() + credentialTable("defaults") + asking)
	}
	equal(t, "requests that arrived", site.count("www.example.com PUT / true"), 0)
}

func TestGitHearsWhyItIsRefused(t *testing.T) {
	t.Parallel()
	packages, _ := greetings(t)
	s := newSite(t, guarded(packages)).serve(credentialTable("defaults") + `allow = ["GET /*"]`)
	s.ssh("mia", "shop", "git clone -q https://www.example.com/git/repo").fails(128, "may not be used for POST", `"GET /*"`)
}
