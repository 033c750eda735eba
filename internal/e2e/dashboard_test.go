package e2e

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestBrowserTerminal(t *testing.T) {
	b := browse(t, "mia", "[terminals]\nscrollback = \"16KiB\"\n")
	b.visit(shopPage)
	b.see(".quiet", "Nothing is running")
	equal(t, "sessions after a visit", len(b.berth("list", "--all", "--json").objects()), 0)
	id := b.newShell()
	equal(t, "the row of tabs", b.evaluate("document.querySelector('.toolbar').offsetHeight"), "32")

	// Tab and Escape are vim's. A reload comes back to its screen.
	b.enter("vim -u NONE -N notes")
	b.see(onScreen, `"notes"`)
	b.press("i", "a", "Tab", "b", "c", "d", "Escape")
	b.see(onScreen, "bcd")
	b.do("await page.reload()")
	b.see(onScreen, "bcd")
	b.enter(":wq")
	b.see(onScreen, "~ $")
	equal(t, "the file", readFile(t, filepath.Join(b.home("shop"), "notes")), "a\tbcd\n")

	// The window, a drag and the keyboard each resize the terminal.
	for _, change := range []string{
		"await page.setViewportSize({ width: 1000, height: 700 })",
		"await page.hover('.grip'); await page.mouse.down(); await page.mouse.move(500, 200); await page.mouse.up()",
		"await page.press('.grip', 'ArrowDown')",
	} {
		before := b.session(id)["rows"]
		b.do(change)
		eventually(t, "a new size", func() bool { return b.session(id)["rows"] != before })
	}
	b.click("tab", "shell")
	b.enter(`echo "size $(stty size)"`)
	b.see(onScreen, "size "+b.evaluate("document.querySelector('.xterm-rows').childElementCount"))

	// Ctrl-\ detaches ssh, but here it is the program's.
	b.enter("(trap 'echo quit-$((6*7)); exit' QUIT; echo armed-$((1+1)); while :; do sleep 0.1; done)")
	b.see(onScreen, "armed-2")
	b.press("Control+Backslash")
	b.see(onScreen, "quit-42")

	other := launchOnTerminal(t, b.client("ada", "shop", "-t", "berth attach "+id))
	b.see(".notices", "ada joined")
	other.press("echo from-ssh-$((1+2))\r")
	b.see(onScreen, "from-ssh-3")
	b.enter("echo from-web-$((2+2))")
	other.expect("from-web-4")

	b.enter("seq 300000; echo flood-$((2+3))")
	b.see(onScreen, "flood-5")
	b.do("await page.reload()")
	b.see(".notices", "bytes skipped")
	b.see(onScreen, "flood-5")

	const background = "getComputedStyle(document.querySelector('.xterm-scrollable-element')).backgroundColor"
	light := b.evaluate(background)
	b.click("button", "Dark theme")
	eventually(t, "a dark terminal", func() bool { return b.evaluate(background) != light })
	b.click("button", "System theme")
	eventually(t, "a light terminal", func() bool { return b.evaluate(background) == light })
	b.do("await page.emulateMedia({ colorScheme: 'dark' })")
	eventually(t, "the system's dark", func() bool { return b.evaluate(background) != light })

	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		b.stop(signal)
		b.see(".offline", "Reconnecting")
		b.start()
		b.see(statusPill, "Connected")
	}
	b.click("tab", "shell")
	b.enter("echo back-$((3+3)); exit 3")
	b.see(onScreen, "back-6")
	b.see(statusPill, "Exited 3")
}

func TestBrowserDock(t *testing.T) {
	b := browse(t, "mia", "")
	id := b.newShell()

	// Output stays in its terminal, and names stay text.
	b.evaluate("navigator.clipboard.writeText('mine')")
	b.enter(`clear; printf '\e]52;c;dGhlaXJz\a\e]0;<b>title</b>\a\e]8;;http://127.0.0.1:9/\a\e[38;2;1;2;99mlink-%s\e]8;;\a\e[m\n' 7`)
	b.see(onScreen, "link-7")
	equal(t, "the clipboard", b.evaluate("navigator.clipboard.readText()"), "mine")
	equal(t, "true colour", b.do("return page.getByText('link-7').evaluate((e) => e.style.color)"), "rgb(1, 2, 99)")
	b.see("[title='<b>title</b>']", "shell")
	b.do("const at = await page.getByText('link-7').boundingBox(); await page.mouse.move(at.x + 9, at.y + 6, { steps: 3 })")
	b.do("await page.locator('.xterm-cursor-pointer').waitFor(); await page.mouse.down(); await page.mouse.up()")
	b.see("dialog", "http://127.0.0.1:9/")
	b.click("button", "Cancel")
	equal(t, "windows", b.do("return page.context().pages().length"), "1")

	b.click("tab", "shell")
	b.ssh("coder", "shop", "berth open --name '<img src=x>'").ok()
	b.ssh("coder", "shop", "berth run --background --name build -- echo compiled; sleep 300").ok()
	b.see("[role=tab][aria-selected=false]", "<img src=x>")
	b.see("[role=tab][aria-selected=false]", "build")
	b.enter("echo still-$((4+4))")
	b.see(onScreen, "still-8")

	b.press("Control+Shift+F6", "End", "Enter")
	b.see(onScreen, "compiled")
	b.see(statusPill, "read-only")
	b.click("button", "Stop")
	b.confirm("End it")
	b.see(statusPill, "Stopped")
	b.see(onScreen, "compiled")
	b.click("button", "Close$")
	b.gone("[role=tab]:has-text('build')")

	b.press("Control+Backquote")
	b.gone(".panels")
	b.press("Control+Shift+Backquote")
	b.see("[role=tab]:nth-child(3)[aria-selected=true]", "shell")
	b.see(statusPill, "Connected")
	b.click("button", "Close$")
	b.click("button", "End and close")
	b.gone("[role=tab]:nth-child(3)")
	equal(t, "sessions", len(b.berth("list", "--json").objects()), 2)

	// What is gone is asked for once, however long the page goes on.
	b.visit(shopPage + "#nosuchid")
	b.see(statusPill, "No longer available")
	b.do("for (let i = 0; i < 2; i++) await page.waitForResponse(/sessions\\?/)")
	equal(t, "requests for it", b.do("return requests.filter((url) => url.includes('/nosuchid')).length"), "1")
	equal(t, "requests elsewhere", b.do("return requests.filter((url) => !url.startsWith(args[0])).join()", dashboardAt), "")

	// A new visit joins nothing by itself. Without WebSockets, the same terminal works over events.
	b.visit("/dashboard/terminals")
	b.click("button", "Close <img")
	b.click("button", "End and close")
	b.gone("tr:has-text('<img')")
	b.evaluate("sessionStorage.clear()")
	b.do("await page.addInitScript(() => { const Real = WebSocket; WebSocket = class extends Real { constructor() { super('ws://' + location.host + '/blocked') } } })")
	b.visit(shopPage)
	b.click("button", "Re-attach to")
	b.see(onScreen, "still-8")
	b.enter("echo events-$((4+5))")
	b.see(onScreen, "events-9")
	equal(t, "streams", b.do("return requests.some((url) => url.includes(args[0] + '/output'))", id), "true")

	b.click("button", "Sign out")
	b.see("h1", "Sign in")
	equal(t, "the terminal after signing out", b.session(id).text("state"), "running")
}

func TestBrowserInbox(t *testing.T) {
	b := browse(t, "mia", "[defaults]\n"+askAboutFiles)
	b.do("await page.setViewportSize({ width: 390, height: 780 })")
	held := launch(t, b.client("coder", "shop", "mkdir -p old && rm -rf old && echo removed"))
	b.see(".badge", "1")
	b.click("link", "Inbox")
	b.click("button", "Approve$")
	equal(t, "the approved command", held.wait().ok(), "removed")
	b.recorded("event", "approval.granted", "approver", "mia")
	b.see("h2", "Nothing waits")

	held = launch(t, b.client("coder", "shop", "rm -rf 'a\u202eb'"))
	b.see(".subject", `a\u{202e}b`)
	b.do("await page.getByLabel('Why you refuse').fill('keep that')")
	b.click("button", "Deny")
	held.wait().fails(126, "mia denied", "says: keep that")

	id, asker := b.agentAsks()
	b.do("await page.fill('input[type=password]', 'hunter2-code'); await page.keyboard.press('Enter')")
	asker.wait().ok()
	b.berth("wait", id, "--for", "got 12").ok()
	equal(t, "the answer is kept", strings.Contains(b.berth("read", id).ok()+b.log(), "hunter2"), false)

	b.reload(strings.Replace(team, `owner = "mia"`, `policy = "strict"`, 1))
	held = launch(t, b.client("coder", "shop", "git --version"))
	b.click("button", "Approve and remember")
	held.wait().ok()
	b.ssh("coder", "shop", "git --version").ok()

	b.newShell()
	writeFile(t, b.path("mia.pub"), readFile(t, b.path("stranger.pub")))
	b.reload(team)
	b.see("h1", "Sign in")
}
