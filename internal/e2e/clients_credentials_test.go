//go:build clients

package e2e

import (
	"fmt"
	"net"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// credentialFor returns the table of a variable that has apiKey for a host.
func credentialFor(t *testing.T, variable, host string) string {
	file := t.TempDir() + "/token.txt"
	writeFile(t, file, apiKey)
	return fmt.Sprintf("[defaults.credentials.%s]\nfile = %q\nhosts = [%q]\n", variable, file, host)
}

func TestClientClaudeCodeWithACredential(t *testing.T) {
	m := newModel(t)
	host, trust := onLoopback(t, guarded(m))
	_, port, _ := net.SplitHostPort(host)
	s := serve(t, trust+credentialFor(t, "ANTHROPIC_API_KEY", host)+"[workspaces.shop]\n"+withAgents(t, m, port))
	m.plan(realAgents[0].shell("printenv ANTHROPIC_API_KEY"))
	launch(t, s.client("mia", "shop", "ANTHROPIC_BASE_URL=https://"+host+" claude -p go --dangerously-skip-permissions")).waitLong().ok()
	contains(t, m.heard()[0], "berth-placeholder-")
	s.keptNoKey()
}

func TestClientNpmRegistryWithACredential(t *testing.T) {
	needBinary(t)
	dir := t.TempDir()
	writeFile(t, dir+"/config.yaml", "storage: storage\npackages: {'@*/*': {access: $all, publish: $all}}\nlog: {type: stdout, level: warn}\n")
	program, err := filepath.Abs("../../bin/clients/verdaccio/node_modules/.bin/verdaccio")
	must(t, err)
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	address := probe.Addr().String()
	must(t, probe.Close())
	launch(t, exec.Command(program, "--config", dir+"/config.yaml", "--listen", address)).expect("http address")

	// The front checks the token, and ends TLS.
	front := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: address})
		r.SetXForwarded()
		r.Out.Host = r.In.Host
		r.Out.Header.Del("Authorization")
	}}
	host, trust := onLoopback(t, guarded(front))
	s := serve(t, trust+credentialFor(t, "NPM_TOKEN", host)+fmt.Sprintf("allow = [\"GET /@acme/*\", \"PUT /@acme/*\"]\n[workspaces.shop]\nnetwork = \"allowlist\"\nallow_hosts = [%q]\n", host))
	s.put(".npmrc", strings.ReplaceAll("registry=https://HOST/\n//HOST/:_authToken=${NPM_TOKEN}\naudit=false\nupdate-notifier=false\n", "HOST", host))
	const publish = `cd $(mktemp -d); echo '{"name": "@%s/greeting", "version": "1.0.0"}' >package.json; echo 'console.log("hello")' >index.js; npm publish`
	s.ssh("mia", "shop", fmt.Sprintf(publish, "acme")).ok()
	s.ssh("mia", "shop", fmt.Sprintf(publish, "other")).fails(1, "403")
	equal(t, "the package", s.ssh("mia", "shop", `npm install @acme/greeting >&2; node -e 'require("@acme/greeting")'`).ok(), "hello")
}
