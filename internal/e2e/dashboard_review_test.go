package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestBrowserReviewOfANight(t *testing.T) {
	b := browse(t, "mia", "[defaults]\njournal = true\n")
	files := func() string { return b.ssh("mia", "shop", "cat cart.go notes 2>/dev/null | tr '\\n' ' '").ok() }
	agent := func(command string) {
		b.ssh("coder", "shop", command).ok()
		b.berth("checkpoint", "list", "--workspace", "shop").ok() // which waits for its checkpoint
	}
	b.ssh("mia", "shop", "echo first >cart.go").ok()
	agent("echo second >cart.go")
	agent("echo '<b>note</b>' >notes")
	b.ssh("coder", "shop", "test -e missing")
	b.visit("/dashboard")
	b.see(".agent", "1 failed")
	b.click("link", "Review its work")
	b.see(".patch .good", "+<b>note</b>")
	b.see(".patch .bad", "-first")

	// By keyboard, an older command is undone and a later one stays.
	b.do("await page.getByRole('button', { name: /^echo second/ }).focus()")
	b.press("Enter")
	b.count(".changes > li", 1)
	b.see(".patch", "+second")
	b.review("timeline")
	b.ssh("mia", "shop", "echo mine >>cart.go").ok()
	b.do("await page.getByRole('button', { name: 'Undo', exact: true }).press('Enter')")
	b.see("dialog .failure", "changed again since")
	b.review("conflict")
	equal(t, "before it is confirmed", files(), "second mine <b>note</b>")
	b.do("await page.locator('dialog [type=submit]').press('Enter')")
	b.see(".toast", "Changed 1 file")
	equal(t, "after the undo", files(), "first <b>note</b>")

	b.click("button", "Pick a range")
	b.click("button", "echo '<b>")
	b.count(".changes > li", 2)
	b.click("button", "Restore notes")
	b.see("dialog .plan", "deleted")
	b.confirm("Restore 1 file")
	b.gone("dialog")
	equal(t, "after the restore", files(), "first")

	b.click("button", "Restore$")
	b.click("button", "After them")
	b.see("dialog", "changes 2 files")
	b.ssh("mia", "shop", "touch late").ok()
	b.confirm("Restore 2 files")
	b.see("dialog .failure", "changed meanwhile")
	b.confirm("Restore 3 files")
	b.gone("dialog")
	equal(t, "after the whole restore", files(), "second <b>note</b>")

	b.click("button", "Fork")
	b.click("button", "Before these")
	b.fill("Name", "scratch-try")
	b.confirm("Fork")
	b.see("h1", "scratch-try")
	equal(t, "the fork", b.ssh("mia", "scratch-try", "cat cart.go; ls").ok(), "first\ncart.go")

	// However much has changed, little is drawn.
	agent("mkdir many; seq 150000 >a-huge; printf %09000d 0 >a-wide; cd many; seq 10000 | xargs touch")
	b.visit("/dashboard/workspaces/shop/timeline")
	b.click("button", "mkdir many")
	b.see(".sieve", "1 to 100 of 10,00")
	b.click("button", "added a-huge")
	b.click("button", "added a-wide")
	b.see(".more", "150,001 lines")
	b.see(".patch", "more characters")
	equal(t, "a small page", b.evaluate("document.querySelectorAll('*').length < 2000"), "true")
	b.click("button", "Next")
	b.see(".sieve", "101 to 200")
}

func TestBrowserJournalAndTrail(t *testing.T) {
	b := browse(t, "ada", "[defaults]\njournal = true\n"+askAboutFiles)
	held := launch(t, b.client("coder", "shop", "rm -rf old; echo ready; exec sleep 300"))
	request := held.held()
	b.berth("approve", request).ok()
	held.expect("ready")
	moment := time.Now().Add(time.Second).UTC().Format("2006-01-02T15:04:05")
	var lines strings.Builder
	for i := range 120 {
		fmt.Fprintf(&lines, `{"v":1,"time":"2020-01-01T00:%02d:%02dZ","user":"bob","command":"old-%d.","exit":%d}`+"\n", i/60, i%60, i, i%40/39)
	}
	sh(t, `mkdir -p "$1"; printf %s "$2" >>"$1/commands-1.jsonl"`, b.state+"/workspaces/shop/journal", lines.String())

	b.visit(shopPage)
	b.count(".journal li", 50)
	b.berth("run", "--workspace", "shop", "--", "echo fresh").ok()
	b.see(".journal", "echo fresh")
	equal(t, "requests for more than what is new", b.do("return requests.filter((url) => /history/.test(url) && !/after=/.test(url)).length"), "1")
	b.click("button", "Older commands")
	b.count(".journal li", 100)
	b.click("button", "Older commands")
	b.count(".journal li", 122)
	b.gone(".more")
	b.do("await page.getByLabel('Failed').check()")
	b.count(".journal li", 3)
	b.fill("Search commands", "OLD-3")
	b.count(".journal li", 1)
	b.do("await page.getByLabel('Failed').uncheck()")
	b.fill("Search commands", "", "User", "host")
	b.see(".journal", "@host")
	b.count(".journal li", 1)

	b.visit("/dashboard/audit?event=approval")
	b.see(".verdict", "Verified records 1 to")
	b.see("td", "approver @host")
	b.click("link", request)
	b.see("td", "session.open")
	b.do("await page.getByLabel('Who was there at').fill(await page.evaluate((t) => new Date(t + 'Z').toLocaleString('sv').replace(' ', 'T').replace(/:00$/, ''), args[0]))", moment)
	b.see("[aria-label='Who was there'] td", "coder")
	b.see(".verdict", "Verified")
	b.review("audit")
	sh(t, `printf X | dd of="$1" bs=1 seek=20 conv=notrunc 2>/dev/null`, b.state+"/audit/audit.jsonl")
	b.see(".verdict", "has changed since")
	b.click("button", "Verify again")
	b.see(".verdict", "damaged")
	b.fill("Until", "2020-01-01T00:00")
	b.see("h2", "No record matches")
}
