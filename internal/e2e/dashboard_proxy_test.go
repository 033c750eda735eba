package e2e

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const (
	proxyAt = "https://berth.localhost:8443"
	// nginxConfig has the lines of docs/web.md, and refuses WebSockets while the file "no-websocket" is there.
	nginxConfig = `daemon off; user root; master_process off; pid nginx.pid; error_log stderr; events {}
http {
	access_log off;
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
	map $http_upgrade $connection_upgrade { default upgrade; "" close; }
	server {
		listen 127.0.0.1:8443 ssl http2;
		ssl_certificate web.pem; ssl_certificate_key key.pem;
		root .;
		location / {
			if (-f $document_root/no-$http_upgrade) { return 502; }
			proxy_pass http://127.0.0.1:2280;
			proxy_http_version 1.1;
			proxy_set_header Host $http_host;
			proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
			proxy_set_header Upgrade $http_upgrade;
			proxy_set_header Connection $connection_upgrade;
			proxy_read_timeout 1h;
		}
	}
}`
)

// behindNginx starts a daemon with a whole configuration, and nginx before it.
func behindNginx(t *testing.T, config string) *server {
	s := prepare(t, "")
	s.configure(config + "[web]\nlisten = '127.0.0.1:2280'\nurl = '" + proxyAt + "'\nproxies = ['127.0.0.1']\npreviews = '*.preview.localhost'\n")
	s.start()
	sh(t, `cd "$1"; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out web.pem -subj /CN=web \
		-addext 'subjectAltName=DNS:berth.localhost,DNS:*.preview.localhost' 2>/dev/null`, s.dir)
	writeFile(t, s.path("nginx.conf"), nginxConfig)
	nginx := launch(t, exec.Command("nginx", "-e", "stderr", "-p", s.dir, "-c", s.path("nginx.conf")))
	eventually(t, "nginx", func() bool {
		if !nginx.running() {
			t.Fatal(nginx.stderr.String())
		}
		conn, err := net.Dial("tcp", "127.0.0.1:8443")
		return err == nil && conn.Close() == nil
	})
	return s
}

func TestBrowserSelfServiceBehindNginx(t *testing.T) {
	chromium := needBrowser(t, "chromium")
	b := behindNginx(t, selfServing+`[terminals]
detach_grace = "2s"
[templates.web]
users = ["*"]
setup = "echo ready >from-setup"
[users.bob]
role = "member"
keys_file = "stranger.pub"
workspaces = ["bobs"]
`).browser(chromium, "mia", proxyAt)
	b.click("button", "New workspace")
	b.fill("Name", "scratch-new", "Repository", "https://name:password@git.example.com/api.git")
	b.do("await page.getByLabel('Template').selectOption('web')")
	b.confirm("Create")
	b.see("dialog .failure", "password")
	b.review("create")
	b.fill("Repository", "")
	b.confirm("Create")
	b.see("h1", "scratch-new")
	equal(t, "the setup", b.ssh("mia", "scratch-new", "cat from-setup").ok(), "ready")

	// Without WebSockets the shell is attended, and the page returns to them when they work.
	shell := launchOnTerminal(t, b.client("mia", "scratch-new"))
	shell.expect(`~ \$ `)
	id := having(b.berth("list", "--json").objects(), "kind", "terminal")[0].text("id")
	writeFile(t, b.path("no-websocket"), "")
	b.click("tab", "shell")
	b.see(statusPill, "Connected")
	shell.signal(syscall.SIGKILL)
	eventually(t, "only the page to be attached", func() bool { return b.session(id)["attached"] == 1.0 })
	b.enter("echo events-$((1+1))")
	b.see(onScreen, "events-2")
	b.do("page.back = page.waitForEvent('websocket', (socket) => socket.url().includes('/attach'))")
	must(t, os.Remove(b.path("no-websocket")))
	b.do("await (await page.back).waitForEvent('framereceived')")
	b.enter("echo socket-$((1+2))")
	b.see(onScreen, "socket-3")

	run(t, withInput(b.client("mia", "scratch-new", "cat >app.js"), echoApp)).ok()
	b.ssh("mia", "scratch-new", "berth run --background -- node app.js").ok()
	b.click("link", "Sharing")
	b.click("button", "Add a preview")
	b.fill("Port", "8000")
	b.confirm("Add")
	b.do(`const opened = page.context().waitForEvent("page");
		await page.getByRole("link", { name: "Open port 8000" }).click();
		const app = await opened;
		await app.getByText('"host":"localhost:8000"').waitFor();
		await app.close()`)
	b.click("button", "Share")
	b.fill("User", "bob")
	b.confirm("Share")
	b.see(".items", "bob")
	b.ssh("stranger", "scratch-new", "true").ok()
	b.review("settings")
	b.click("button", "End the preview")
	b.confirm("End it")
	b.see(".quiet", "A preview is")
	b.click("button", "Unshare")
	b.confirm("Unshare")
	b.see(".quiet", "Nobody")

	b.visit("/dashboard/account")
	b.click("button", "Add an agent")
	b.fill("Name", "helper", "Workspaces", "scratch-new")
	b.confirm("Add")
	writeFile(t, b.path("helper"), b.do("return page.getByLabel('Its private key').inputValue()"))
	b.review("agent-added")
	b.click("button", "Close")
	b.click("button", "Add a credential")
	b.fill("Variable", "API_TOKEN", "Value", "a-value-that-stays-outside", "Hosts", "api.example.com", "Ask a person", "DELETE /*")
	b.confirm("Save")
	b.see(".items", "api.example.com")
	b.review("account")
	placeholder := b.ssh("helper", "scratch-new", "echo $API_TOKEN").ok()
	equal(t, "the agent has a placeholder", placeholder != "" && !strings.Contains(placeholder, "outside"), true)

	b.ssh("helper", "scratch-new", "berth network allow api.example.com").ok()
	b.visit("/dashboard/inbox")
	b.see(".request", "Only an operator can answer")
	b.visit("/dashboard/workspaces/scratch-new/settings")
	b.click("button", "Delete")
	b.fill("Type its name", "scratch-new")
	b.confirm("Delete for good")
	b.see("h1", "Report")
	equal(t, "the workspace", b.stateOf("scratch-new"), "absent")
}

func TestBrowserFirefoxBehindNginx(t *testing.T) {
	firefox := needBrowser(t, "firefox-esr")
	s := behindNginx(t, team)
	s.ssh("coder", "shop", "echo changed >file").ok()
	held := s.agent("exit; git push --force")
	held.held()
	cmd := exec.Command("node", filepath.Join(uiDir, "firefox.js"), firefox, s.ssh("mia", "shop", "berth web").ok())
	cmd.Env = append(os.Environ(), "HOME="+s.dir)
	slowly(t, cmd)
	held.wait().fails(126, "mia denied")
	equal(t, "the file after the undo", s.exists("file"), false)
}
