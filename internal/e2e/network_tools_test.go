package e2e

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	gliderlabs "github.com/gliderlabs/ssh"
)

func zipOf(t *testing.T, files map[string]string) string {
	t.Helper()
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for name, text := range files {
		w, err := archive.Create(name)
		must(t, err)
		_, _ = io.WriteString(w, text)
	}
	must(t, archive.Close())
	return data.String()
}

// greetings has a package named greeting for each tool, as www.example.com. dir has its git repository.
func greetings(t *testing.T) (site *http.ServeMux, dir string) {
	dir = t.TempDir()
	run(t, exec.Command("sh", "-ec", `cd "$0"
git init -q repo; echo hello >repo/greeting; git -C repo add .; git -C repo -c user.name=Ada -c user.email=ada@example.com commit -qm Greet
mkdir package; echo '{"name": "greeting", "version": "1.0.0"}' >package/package.json; echo 'console.log("hello")' >package/index.js
tar czf greeting.tgz package`, dir)).ok()
	const deb, goMod = "hello\n", "module example.com/greeting\n"
	files := map[string]string{
		"/hello": "hello",
		"/apt/Packages": fmt.Sprintf("Package: greeting\nVersion: 1\nArchitecture: all\nFilename: greeting.deb\nSize: %d\nSHA256: %x\n\n",
			len(deb), sha256.Sum256([]byte(deb))),
		"/apt/greeting.deb": deb,
		"/npm/greeting": `{"name": "greeting", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0":
			{"name": "greeting", "version": "1.0.0", "dist": {"tarball": "https://www.example.com/npm/greeting.tgz"}}}}`,
		"/npm/greeting.tgz": readFile(t, dir+"/greeting.tgz"),
		"/pip/greeting/":    `<!DOCTYPE html><a href="/pip/greeting-1-py3-none-any.whl">greeting</a>`,
		"/pip/greeting-1-py3-none-any.whl": zipOf(t, map[string]string{
			"greeting.py": `print("hello")`, "greeting-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1\n",
			"greeting-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n", "greeting-1.dist-info/RECORD": "",
		}),
		"/go/example.com/greeting/@v/v1.0.0.info": `{"Version": "v1.0.0"}`,
		"/go/example.com/greeting/@v/v1.0.0.mod":  goMod,
		"/go/example.com/greeting/@v/v1.0.0.zip": zipOf(t, map[string]string{
			"example.com/greeting@v1.0.0/go.mod": goMod, "example.com/greeting@v1.0.0/greeting": "hello",
		}),
	}
	git, err := exec.LookPath("git")
	must(t, err)
	site = http.NewServeMux()
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Root: "/git", Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=any"}}
	site.HandleFunc("/git/", func(w http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil { // CGI needs to know the length
			r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
			backend.ServeHTTP(w, r)
		}
	})
	site.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if text, ok := files[strings.ReplaceAll(r.URL.Path, "/./", "/")]; ok {
			_, _ = io.WriteString(w, text)
		} else {
			http.NotFound(w, r)
		}
	})
	return site, dir
}

// publishGreetings serves those over HTTP, HTTPS and SSH. It returns the site's certificate.
func (n *internet) publishGreetings(t *testing.T) []byte {
	site, dir := greetings(t)
	secure := &httptest.Server{Listener: n.listen(443), Config: &http.Server{Handler: site}, EnableHTTP2: true}
	secure.StartTLS()
	t.Cleanup(secure.Close)
	go http.Serve(n.listen(80), site) //nolint:errcheck // it ends with the listener

	go gliderlabs.Serve(n.listen(22), func(session gliderlabs.Session) { //nolint:errcheck // it ends with the listener
		cmd := exec.Command("git", "upload-pack", dir+"/repo")
		cmd.Stdout = session
		if input, err := cmd.StdinPipe(); err == nil {
			go io.Copy(input, session) //nolint:errcheck // it ends with the session
			_ = cmd.Run()
		}
	})
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})
}

// Each tool is told where the packages are and whom to trust, and nothing about a proxy.
func TestEverydayToolsUseTheNetwork(t *testing.T) {
	t.Parallel()
	certificate := newInternet(t).publishGreetings(t)
	s := serve(t, allowing("allowlist", "www.example.com"))
	run(t, withInput(s.client("mia", "shop", "cat >ca.pem"), string(certificate))).ok()
	for tool, script := range map[string]string{
		"curl":       "curl -sS --cacert ca.pem https://www.example.com/hello",
		"git, HTTPS": "GIT_SSL_CAINFO=ca.pem git clone -q https://www.example.com/git/repo a; cat a/greeting",
		"git, SSH":   "GIT_SSH_COMMAND='ssh -o StrictHostKeyChecking=accept-new' git clone -q git@www.example.com:repo b; cat b/greeting",
		"apt": `mkdir -p apt/etc/apt apt/var/lib/apt/lists/partial apt/var/cache/apt/archives/partial; cd apt
			echo 'deb [trusted=yes] http://www.example.com/apt ./' >etc/apt/sources.list
			set -- -qq -o Dir="$PWD" -o Dir::State::status=/dev/null -o Apt::System='Debian dpkg interface'
			apt-get "$@" update >&2; apt-get "$@" download greeting >&2; cat greeting_1_all.deb`,
		"npm": `npm install --cafile ca.pem --registry https://www.example.com/npm --no-audit --no-update-notifier greeting >&2
			node -e 'require("greeting")'`,
		"pip": `/usr/bin/python3 -m pip install --disable-pip-version-check --cert ca.pem -i https://www.example.com/pip --target py greeting >&2
			cd py; /usr/bin/python3 -m greeting`,
		"go": `export PATH=$PATH:/usr/local/go/bin GOMODCACHE=/tmp/mod SSL_CERT_FILE=$PWD/ca.pem GOPROXY=https://www.example.com/go GOSUMDB=off
			go mod download example.com/greeting@v1.0.0; cat /tmp/mod/example.com/greeting@v1.0.0/greeting`,
	} {
		if r := s.ssh("mia", "shop", "set -e; "+script); s.onCluster && r.code == 127 {
			t.Log("the test image lacks", tool)
		} else if strings.TrimSpace(r.stdout) != "hello" {
			t.Errorf("%s: exit %d, %q\n%s", tool, r.code, r.stdout, r.stderr)
		}
	}
}

// BenchmarkEgress has the same curl download from the same server, on the host and in a workspace in turn.
func BenchmarkEgress(b *testing.B) {
	const size = 256 << 20
	n := newInternet(b)
	eachConnection(n.listen(80), func(conn net.Conn) {
		chunk := make([]byte, 1<<20)
		_, _ = conn.Read(chunk)
		fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n", size)
		for range size / len(chunk) {
			_, _ = conn.Write(chunk)
		}
	})
	s := serve(b, allowing("allowlist", siteV4))
	curl := []string{"curl", "-q", "--noproxy", siteV4, "-sSo", os.DevNull, "-w", "%{speed_download}", siteV4}
	speed := func(r result) float64 {
		bytesPerSecond, err := strconv.ParseFloat(r.ok(), 64)
		must(b, err)
		return bytesPerSecond / 1e6
	}
	var direct, inside []float64
	for b.Loop() {
		for range 15 {
			direct = append(direct, speed(run(b, exec.Command(curl[0], curl[1:]...))))
			inside = append(inside, speed(s.ssh("mia", "shop", strings.Join(curl, " "))))
		}
	}
	slices.Sort(direct)
	slices.Sort(inside)
	middle := len(direct) / 2
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(direct[middle], "direct-MB/s")
	b.ReportMetric(inside[middle], "workspace-MB/s")
	b.ReportMetric(inside[middle]/direct[middle], "workspace/direct")
}
