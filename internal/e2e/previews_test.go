package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// echoApp answers with the request's headers, and tries to set cookies beyond its own origin.
const echoApp = `require("http").createServer((q, a) => {
	a.writeHead(q.url == "/moved" ? 302 : 200, {
		"Content-Type": "text/html", Location: "http://localhost:8000/there",
		"Set-Cookie": ["own=1; Domain=localhost", "berth-2280-preview=forged"],
	});
	a.end("<title>app</title><p>" + q.url + " " + JSON.stringify(q.headers));
}).listen(8000, "localhost")`

func browseSelfServed(t *testing.T, config string) *browser {
	b := browse(t, "mia", "")
	b.reload(selfServing + config + "[web]\nlisten = '127.0.0.1:2280'\n")
	return b
}

// open returns the status of the page that an address leads to.
func (b *browser) open(address string) string {
	b.t.Helper()
	return b.do("return (await page.goto(args[0])).status()", address)
}

func TestAPreviewKeepsToItself(t *testing.T) {
	b := browseSelfServed(t, "[users.bob]\nrole = 'member'\nkeys_file = 'stranger.pub'\nworkspaces = ['bobs']\n")
	link := b.ssh("mia", "scratch-1", "berth preview add 8000 --with bob").ok()
	other := b.ssh("mia", "scratch-1", "berth preview add 8000").ok()
	equal(t, "with no app", b.open(link), "502")
	b.see("main", "nothing listens on port 8000 of scratch-1")
	run(t, withInput(b.client("mia", "scratch-1", "cat >app.js"), echoApp)).ok()
	b.ssh("mia", "scratch-1", "berth run --background -- node app.js").ok()
	b.see("p", `"host":"localhost:8000"`)

	b.open(other + "moved")
	equal(t, "after a redirect", b.do("return page.url()"), other+"there")
	b.crash()
	b.open(link + "deep?a=b")
	b.see("p", "/deep?a=b")
	b.see("p", `"cookie":"own=1"`)
	equal(t, "what a script sees", b.evaluate("document.cookie"), "own=1")
	const statuses = `const seen = [];
		const cdp = await page.context().newCDPSession(page);
		await cdp.send("Network.enable");
		const answered = new Promise((done) => cdp.on("Network.responseReceivedExtraInfo", (e) => done(seen.push(e.statusCode))));
		await page.evaluate((url) => fetch(url, { mode: "no-cors", credentials: "include" }).catch(String), args[0]);
		await answered;
		return seen[0]`
	for address, want := range map[string]string{link: "200", other: "403", dashboardAt + "/api/v1/workspaces": "401"} {
		equal(t, "a script's request to "+address, b.do(statuses, address), want)
	}

	b.do("await page.context().clearCookies()")
	equal(t, "with no sign-in", b.open(link), "401")
	b.see("main", "berth web")
	b.open(b.ssh("stranger", "bobs", "berth web").ok())
	equal(t, "for bob", b.open(link)+" "+b.open(other), "200 403")
	b.recorded("event", "preview.visit", "user", "bob", "workspace", "scratch-1")

	_, token, _ := strings.Cut(b.berth("token", "add", "--user", "mia").ok(), "berth_")
	byToken := sh(t, `curl -sS --connect-to ::127.0.0.1:2280 -H "Authorization: Bearer berth_$1" "$2"`, token, link)
	contains(t, byToken, "localhost:8000")
	equal(t, "the app saw the token", strings.Contains(byToken, token), false)

	id, _, _ := strings.Cut(strings.TrimPrefix(link, "http://"), ".")
	b.ssh("mia", "shop", "berth preview remove "+id).ok()
	equal(t, "once removed", b.open(link), "404")
}

func TestVitesHotReloadThroughAPreview(t *testing.T) {
	modules, err := filepath.Abs(uiDir + "/node_modules")
	must(t, err)
	b := browseSelfServed(t, fmt.Sprintf("[defaults]\nmounts = [{ host = %q, at = '/opt/node_modules', read_only = true }]\n", modules))
	const write = `echo 'document.body.append("%s "); import.meta.hot.accept()' >app/main.js`
	b.ssh("mia", "shop", `mkdir app; echo '<body><script type=module src=/main.js></script>' >app/index.html; `+fmt.Sprintf(write, "first")).ok()
	task := b.ssh("mia", "shop", "berth run --background --cwd app -- node /opt/node_modules/vite/bin/vite.js").ok()
	b.await(task, "ready in")
	preview := b.ssh("mia", "shop", "berth preview add 5173 --json").objects()[0]
	b.do(`const connected = page.waitForEvent("console", (m) => m.text().includes("[vite] connected"));
		await page.goto(args[0]);
		await connected`, preview.text("url"))
	b.see("body", "first")
	b.ssh("mia", "shop", fmt.Sprintf(write, "second")).ok()
	b.see("body", "first second") // a reload would have lost the first

	b.do(`page.lost = page.waitForEvent("console", (m) => m.text().includes("connection lost"))`)
	b.ssh("mia", "shop", "berth preview remove "+preview.text("id")).ok()
	b.do("await page.lost")
}

func TestAPreviewUnderANameOfItsOwn(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	sh(t, `cd "$1"; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out web.pem -subj /CN=web \
		-addext 'subjectAltName=DNS:berth.example.com,DNS:*.preview.example.net' 2>/dev/null`, s.dir)
	const web = "[web]\nlisten = '127.0.0.1:2280'\nurl = 'https://berth.example.com'\ntls_cert = 'web.pem'\ntls_key = 'key.pem'\n"
	onlyLoopback(t)
	s.configure(selfServing + web)
	s.start()
	s.ssh("mia", "shop", "berth preview add 8000").fails(1, `previews = "*.preview.example.com"`)
	s.configure(selfServing + web + "previews = '*.Preview.example.net'")
	s.crash()

	run(t, withInput(s.client("mia", "shop", "cat >app.js"), echoApp)).ok()
	s.ssh("mia", "shop", "berth run --background -- node app.js").ok()
	link := s.ssh("coder", "shop", "berth preview add 8000").ok()
	contains(t, link, "https://", ".preview.example.net/")
	get := func(address string) string {
		return sh(t, `cd "$1"; curl -sSL -b jar -c jar --cacert web.pem --connect-to ::127.0.0.1:2280 -w ' %{http_code}' "$2"`, s.dir, address)
	}
	contains(t, get(link), "sign in first", " 401")
	get(s.ssh("mia", "shop", "berth web").ok())
	var page string
	eventually(t, "the app", func() bool {
		page = get(link + "a?b")
		return strings.HasSuffix(page, " 200")
	})
	contains(t, page, "/a?b", `"host":"localhost:8000"`)
	equal(t, "the app saw a cookie of berth's", strings.Contains(page, "berth-"), false)
	contains(t, readFile(t, s.path("jar")), "__Host-berth-2280-preview")
}
