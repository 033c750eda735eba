//go:build clients

package e2e

import (
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// forwarded is the local end of the forward. Nothing else uses the test's network.
const forwarded = "127.0.0.1:1080"

func TestClientVSCodeThroughSOCKS(t *testing.T) {
	onlyLoopback(t)
	newLaptop(t).workInVSCode("--host=127.0.0.1 --port=0", []string{"-D", forwarded}, func(port string) (string, string) {
		return "127.0.0.1:" + port, forwarded
	})
}

func TestClientVSCodeOnAUnixSocket(t *testing.T) {
	onlyLoopback(t)
	newLaptop(t).workInVSCode("--socket-path=/tmp/vscode.sock", []string{"-L", forwarded + ":/tmp/vscode.sock"}, func(string) (string, string) {
		return forwarded, ""
	})
}

// workInVSCode installs the real server, works in it, loses the connection and works on.
// route says how the browser gets to where the server listens.
func (l *laptop) workInVSCode(listen string, forward []string, route func(listening string) (address, socks string)) {
	t := l.t
	chromium, err := exec.LookPath("chromium")
	must(t, err)
	l.ssh("mia", "shop", "mkdir -p .vscode-server project/.vscode; echo from the workspace >project/notes.txt").ok()
	run(t, l.openSSH("scp", l.fetched("vscode/server.tar"), editorHost+":.vscode-server/")).ok()
	run(t, l.openSSH("scp", l.script("vscode/settings.json"), editorHost+":project/.vscode/")).ok()
	attach := func() *process {
		p, _ := l.feed(l.openSSH("ssh", append(forward, "-T", editorHost)...), "LISTEN='"+listen+"'\n"+readFile(t, l.script("vscode/start.sh")))
		p.expect(`pid==\d+==\n`)
		return p
	}

	first := attach()
	report := first.stdout.String()
	address, socks := route(l.reported(report, "listening"))
	url := "http://" + address + "/?folder=/workspace/project&tkn=" + l.reported(report, "token")
	browser, resume := l.feed(l.node("vscode/drive.js", chromium, url, filepath.Join(t.ArtifactDir(), "vscode.png"), socks), "")
	for _, step := range []string{"loaded", "saved", "drop the connection"} {
		browser.expect(step)
	}

	first.signal(syscall.SIGKILL)
	first.wait()
	equal(t, "the server after the drop", attach().stdout.String(), report)
	must(t, resume.Close())
	browser.waitLong().ok()

	equal(t, "the project", l.ssh("mia", "shop", "cd project; cat notes.txt first second").ok(),
		"from the workspace\nfrom the editor\nafter the drop\nuser@shop:/workspace/project\nkept-42")
	l.nothingRefused()
}
