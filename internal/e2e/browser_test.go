package e2e

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

const (
	uiDir = "../web/ui"
	// dashboardAt can be a fixed port, which a restart needs, because each test has a network of its own.
	dashboardAt = "http://127.0.0.1:2280"
	shopPage    = "/dashboard/workspaces/shop/terminal"
	onScreen    = ".panel:not([hidden]) .xterm-rows"
	statusPill  = ".toolbar .pill"
)

// browser is Chromium, signed in to a daemon of its own. ui/drive.js runs what it is sent.
type browser struct {
	*server
	origin string
	driver *process
	input  io.WriteCloser
}

// needBrowser returns a browser's path, and gives the test a network of its own.
func needBrowser(t *testing.T, name string) string {
	t.Helper()
	needBinary(t)
	t.Parallel()
	program, err := exec.LookPath(name)
	for _, path := range []string{uiDir + "/node_modules/playwright-core", "../web/dist/app.js"} {
		if err == nil {
			_, err = os.Stat(path)
		}
	}
	if err != nil && os.Getenv("CI") == "" {
		t.Skipf("%v; run `make test`", err)
	}
	must(t, err)
	onlyLoopback(t)
	return program
}

func browse(t *testing.T, user, config string) *browser {
	t.Helper()
	chromium := needBrowser(t, "chromium")
	return serve(t, config+"[web]\nlisten = \"127.0.0.1:2280\"\n").browser(chromium, user, dashboardAt)
}

func (s *server) browser(chromium, user, origin string) *browser {
	s.t.Helper()
	b := &browser{server: s, origin: origin}
	cmd := exec.Command("node", filepath.Join(uiDir, "drive.js"), chromium)
	var err error
	b.input, err = cmd.StdinPipe()
	must(s.t, err)
	b.driver = launch(s.t, cmd)
	s.t.Cleanup(func() {
		b.input.Close()
		b.driver.wait()
	})
	b.open(b.ssh(user, "shop", "berth web").ok())
	return b
}

// clusterPorts is held by the test that listens on fixed ports in the cluster's network.
var clusterPorts sync.Mutex

// onlyLoopback puts all that the test starts in a network with no way out. Whatever its flags say, Chromium looks for one.
func onlyLoopback(t *testing.T) {
	t.Helper()
	if cluster != "" { // whose network has none either
		clusterPorts.Lock()
		t.Cleanup(clusterPorts.Unlock)
		return
	}
	runtime.LockOSThread() // never unlocked, so the thread ends with the test
	must(t, unix.Unshare(unix.CLONE_NEWNET))
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	defer unix.Close(socket)
	loopback, err := unix.NewIfreq("lo")
	must(t, err)
	loopback.SetUint16(unix.IFF_UP)
	must(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback))
}

// do runs the body of an async function, and returns its result as text.
func (b *browser) do(code string, args ...any) string {
	b.t.Helper()
	from := b.driver.seen
	must(b.t, json.NewEncoder(b.input).Encode(object{"code": code, "args": args}))
	b.driver.expect(`\n`)
	answer := objects(b.t, b.driver.stdout.String()[from:b.driver.seen])[0]
	if problem := answer.text("error"); problem != "" {
		b.t.Fatalf("%s %v: %.3000s", code, args, problem)
	}
	return answer.text("value")
}

func (b *browser) visit(path string) {
	b.t.Helper()
	b.do("await page.goto(args[0])", b.origin+path)
}

// click takes the start of a name.
func (b *browser) click(role, name string) {
	b.t.Helper()
	b.do("await page.getByRole(args[0], { name: RegExp('^' + args[1]) }).first().click()", role, name)
}

// see waits until something visible that the selector names has the text.
func (b *browser) see(selector, text string) {
	b.t.Helper()
	b.do("await page.locator(args[0], { hasText: args[1] }).filter({ visible: true }).first().waitFor()", selector, text)
}

// fill takes the starts of labels, each followed by a text.
func (b *browser) fill(pairs ...string) {
	b.t.Helper()
	b.do("for (let i = 0; i < args[0].length; i += 2) await page.getByLabel(RegExp('^' + args[0][i])).last().fill(args[0][i + 1])", pairs)
}

// confirm presses the button with which the dialog goes ahead.
func (b *browser) confirm(words string) {
	b.t.Helper()
	b.do("await page.locator('dialog [type=submit]', { hasText: args[0] }).click()", words)
}

func (b *browser) count(selector string, want int) {
	b.t.Helper()
	b.do("await page.waitForFunction(([s, n]) => document.querySelectorAll(s).length === n, args)", selector, want)
}

func (b *browser) gone(selector string) {
	b.t.Helper()
	b.do("await page.locator(args[0]).waitFor({ state: 'hidden' })", selector)
}

func (b *browser) press(keys ...string) {
	b.t.Helper()
	b.do("for (const key of args[0]) await page.keyboard.press(key)", keys)
}

func (b *browser) enter(line string) {
	b.t.Helper()
	b.do("await page.keyboard.insertText(args[0]); await page.keyboard.press('Enter')", line)
}

func (b *browser) evaluate(expression string) string {
	b.t.Helper()
	return b.do("return page.evaluate(args[0])", expression)
}

// newShell starts a shell in shop, and returns its ID.
func (b *browser) newShell() string {
	b.t.Helper()
	b.visit(shopPage)
	b.click("button", "New session")
	b.see(onScreen, "~ $")
	return strings.TrimPrefix(b.evaluate("document.querySelector('[aria-selected=true]').id"), "tab-")
}

// agentAsks leaves a hidden prompt in the inbox, and returns its terminal and the process that waits.
func (s *server) agentAsks() (string, *process) {
	s.t.Helper()
	id := s.ssh("coder", "shop", `berth open --name publish -- read -rsp 'Code: ' code; echo; echo "got ${#code}"; sleep 300`).ok()
	s.berth("wait", id, "--for", "Code:").ok()
	return id, launch(s.t, s.client("coder", "shop", "berth request-input "+id+" --hidden --prompt 'npm wants a one-time code to publish shop-ui'"))
}
