package e2e

import (
	"fmt"
	"path/filepath"
	"testing"
)

// review checks the page with axe in both themes, and that it fits a phone, a tablet and a desk. With -artifacts, it leaves pictures.
func (b *browser) review(name string) {
	b.t.Helper()
	for _, look := range []struct {
		theme         string
		width, height int
		axe           bool
	}{{"light", 390, 780, true}, {"light", 820, 1100, false}, {"dark", 1280, 800, true}} {
		where := fmt.Sprintf("%s-%s-%d", name, look.theme, look.width)
		b.do("await page.emulateMedia({ colorScheme: args[0] }); await page.setViewportSize({ width: args[1], height: args[2] })",
			look.theme, look.width, look.height)
		b.see("html[data-theme="+look.theme+"]", "")
		if look.axe {
			equal(b.t, where+": faults", b.do("return axe()"), "")
		}
		equal(b.t, where+": too wide", b.evaluate(
			"[...document.querySelectorAll('html, .above, .card, dialog')].filter((e) => e.scrollWidth > e.clientWidth + 1).map((e) => e.tagName + e.className).join()"), "")
		b.do("await page.screenshot({ path: args[0], caret: 'initial' })", filepath.Join(b.t.ArtifactDir(), where+".png"))
	}
}

// The pages that this leaves out are reviewed by their own tests.
func TestBrowserPagesLookRight(t *testing.T) {
	const long = "a-name-as-long-as-any-can-be-0123456789012345678901234567890123"
	b := browse(t, "ada", "[defaults]\njournal = true\n[workspaces."+long+"]\nsetup = 'echo no compiler; exit 3'\n"+
		"[users."+long+"]\nrole = 'agent'\nkeys_file = 'stranger.pub'\nworkspaces = ['a-*']\n")
	b.ssh("stranger", long, "berth open --name "+long).ok()
	b.ssh("stranger", long, "touch "+long+long).ok()
	b.ssh("ada", "vault", "true").ok()
	b.berth("workspace", "stop", "vault").ok()
	b.ssh("coder", "shop", `git init -qb main api && cd api &&
for part in cart checkout search; do echo "package $part" >$part.go; git add .; git commit -qm "Add the $part service"; done`).ok()
	b.ssh("coder", "shop", `printf '\n// Total is in cents.\nfunc Total(prices []int) (sum int) {\n\tfor _, p := range prices {\n\t\tsum += p\n\t}\n\treturn sum\n}\n' >>api/cart.go`).ok()
	b.ssh("coder", "shop", "cd api && sed -i s/checkout/payment/ checkout.go && rm search.go").ok()
	b.ssh("coder", "shop", "grep -rn TODO api/cart.go")
	b.ssh("coder", "shop", "berth run --background --name dev-server -- python3 -u -m http.server --bind 127.0.0.1").ok()
	b.agentAsks()
	launch(t, b.client("coder", "shop", "git push --force origin main"))
	b.see(".badge", "2")
	b.see(".agent", "grep -rn TODO")
	b.see(".workspace", "Setup failed")
	b.review("overview")
	b.fill("Filter workspaces", "VAULT")
	b.count(".workspace", 1)

	b.visit("/dashboard/workspaces/" + long)
	b.click("link", "Show the setup")
	b.see(onScreen, "no compiler")
	b.review("long-names")

	b.newShell()
	b.enter("cd api && git log --oneline --decorate && echo '// Totals are in cents.' >>cart.go && git --no-pager diff")
	b.see(onScreen, "+// Totals")
	b.see(".journal", "cd api && git log")
	b.review("terminal")

	b.visit("/dashboard/workspaces/shop/timeline")
	b.click("button", "Pick a range")
	b.click("button", "printf")
	b.click("button", "cd api && sed")
	b.count(".patch", 3)
	b.review("range")

	for _, p := range [][3]string{{"terminals", "td", "publish"}, {"inbox", ".subject", "--force"}} {
		b.visit("/dashboard/" + p[0])
		b.see(p[1], p[2])
		b.review(p[0])
	}
	b.click("button", "Sign out")
	b.see("h1", "Sign in")
	b.review("sign-in")
}
