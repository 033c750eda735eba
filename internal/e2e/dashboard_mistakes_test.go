package e2e

import (
	"strings"
	"testing"
)

func TestBrowserAnswersOnlyWhatWasMeant(t *testing.T) {
	b := browse(t, "mia", "[defaults]\n"+askAboutFiles)
	b.do("await page.setViewportSize({ width: 390, height: 780 })")
	b.visit("/dashboard/inbox")
	var held []*process
	for i, name := range []string{"one", "two", "three"} {
		held = append(held, launch(t, b.client("coder", "shop", "rm -rf "+name)))
		b.count(".request", i+1)
	}
	// The second tap comes as soon as the next card is under the finger.
	const tapTwice = `const button = page.getByRole("button", { name: args[0], exact: true }).first();
		await button.click({ trial: true });
		const { x, y } = await button.boundingBox();
		const cards = await page.locator(".request").count();
		await page.evaluate(([x, y, cards]) => new MutationObserver((_, observer) => {
			if (document.querySelectorAll(".request").length === cards) return;
			observer.disconnect();
			window.tapped = document.elementFromPoint(x, y).closest("button");
			tapped.click();
		}).observe(document.body, { childList: true, subtree: true }), [x + 9, y + 9, cards]);
		await page.mouse.click(x + 9, y + 9);
		await page.waitForFunction(() => window.tapped && !tapped.ariaDisabled);
		return page.evaluate(() => [tapped.textContent, (tapped = undefined)][0])`
	equal(t, "under the finger", b.do(tapTwice, "Approve"), "Approve")
	held[0].wait().ok()
	equal(t, "under the finger", b.do(tapTwice, "Deny"), "Deny")
	held[1].wait().fails(126, "mia denied")
	last := b.request()
	equal(t, "what still waits", last.text("command"), "rm -rf three")

	// Someone else is first.
	b.do("await page.route('**/inbox/*/deny', async (route) => { page.held = route })")
	b.click("button", "Deny")
	b.ssh("ada", "shop", "berth approve "+last.text("id")).ok()
	b.do("await page.held.continue()")
	b.see(".toast", "ada approved this")

	// An answer that fails is still there for the next try.
	id, asker := b.agentAsks()
	b.do("await page.route('**/answer', (route) => route.abort(), { times: 1 })")
	b.click("button", "Answer")
	b.see("dialog", "empty answer")
	b.click("button", "Cancel")
	b.do("await page.fill('input[type=password]', 'hunter2-code'); await page.keyboard.press('Enter')")
	b.see(".failure", "does not answer")
	b.click("button", "Answer")
	asker.wait().ok()
	b.await(id, "got 12")

	// Keys for a terminal that is still starting wait for it.
	b.do("await page.setViewportSize({ width: 1280, height: 800 })")
	old := b.newShell()
	b.do("await page.route('**/api/v1/sessions', async (route) => { page.held = route })")
	b.press("Control+Shift+Backquote")
	b.do("await page.keyboard.type('echo new-$((1+1))\\n'); await page.held.continue()")
	b.see(onScreen, "new-2")
	equal(t, "the old terminal got keys", strings.Contains(b.berth("read", old).ok(), "new-"), false)

	// Another person's link asks first, and a page that was open does not go on in their name.
	link := b.ssh("ada", "shop", "berth web").ok()
	b.do("page.other = await page.context().newPage(); await page.other.goto(args[0])", dashboardAt+"/dashboard/inbox")
	b.open(link)
	b.see("h1", "Sign in as ada?")
	b.review("switch")
	b.click("link", "Stay signed in as mia")
	b.see(".account", "mia")
	b.open(link)
	b.click("button", "Sign in as ada")
	b.see(".banner", "now signed in as ada")
	b.do("await page.other.locator('.banner', { hasText: 'now signed in as ada' }).waitFor()")
	b.recorded("event", "web.signout", "user", "mia")
}

func TestBrowserDockReachesEverything(t *testing.T) {
	b := browse(t, "mia", "")
	b.do("await page.setViewportSize({ width: 390, height: 780 })")
	id := b.newShell()
	b.enter("seq -f row-%g 300")
	b.see(onScreen, "row-300")
	b.do(`const cdp = await page.context().newCDPSession(page);
		await cdp.send("Emulation.setTouchEmulationEnabled", { enabled: true });
		const touch = (type, y) => cdp.send("Input.dispatchTouchEvent", { type, touchPoints: y ? [{ x: 40, y }] : [] });
		await touch("touchStart", 480);
		for (let y = 500; y <= 760; y += 20) await touch("touchMove", y);
		await touch("touchEnd");
		await cdp.send("Emulation.setTouchEmulationEnabled", { enabled: false })`)
	b.see(onScreen, "row-275")
	b.gone(onScreen + " >> text=row-300")

	b.enter("clear")
	b.berth("resize", id, "90", "40").ok()
	b.count(onScreen+" > div", 90)
	b.write("mia", id, "seq -f tall-%g 200\n")
	b.do(`await page.waitForFunction(() => [...document.querySelectorAll(".xterm-rows > div")]
		.some((row) => row.textContent.includes("tall-200") && row.getBoundingClientRect().bottom <= innerHeight))`)

	task := b.ssh("mia", "shop", "berth run --background --name a-long-log-with-a-long-name -- seq 12000; sleep 300").ok()
	b.do("await page.getByLabel('All tabs').selectOption(args[0])", task)
	b.see(".notices", "Only the last 10,000 lines")
	whole := b.do(`const download = page.waitForEvent("download");
		await page.getByRole("link", { name: "Download the whole log" }).click();
		return (await (await (await download).createReadStream()).toArray()).join("")`)
	equal(t, "the whole log", whole, sh(t, "seq 12000")+"\n")

	b.click("button", "Stop")
	b.confirm("End it")
	b.see(statusPill, "Stopped")
	b.do("await page.getByLabel('All tabs').selectOption(args[0])", id)
	for range 10 {
		b.berth("run", "--workspace", "shop", "--background", "--", "true").ok()
	}
	b.count("[role=tab].ended", 9)
	b.see("[role=tab]", "long")

	b.write("mia", id, "exit 4\n")
	b.see(statusPill, "Exited 4")
	b.crash() // after which the server knows nothing of that terminal
	b.do("const asked = page.waitForResponse(RegExp(args[0])); await page.reload(); await asked", id)
	b.see(statusPill, "Exited 4")
}
