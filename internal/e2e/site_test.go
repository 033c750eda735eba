package e2e

import (
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// apiKey is the value of the tests' credential. It needs escaping in URLs and in some JSON.
const apiKey = "sk-live/Zq8vT+3xWm5Kd0Yb7Rn2Lc9Hs4Gf6Pj1"

// site is www.example.com and other.example.org over HTTPS. It notes what it is sent.
type site struct {
	*http.ServeMux
	*internet
	t   testing.TB
	dir string

	mu sync.Mutex
	// heard has a line for each request: host, method, path, and whether it had apiKey.
	heard []string
}

func newSite(t testing.TB, mux *http.ServeMux) *site {
	n := newInternet(t)
	s := certifiedSite(t, mux)
	s.internet = n
	s.serveOn(n.listen(443))
	return s
}

// certifiedSite listens nowhere yet.
func certifiedSite(t testing.TB, mux *http.ServeMux) *site {
	needBinary(t)
	s := &site{ServeMux: mux, t: t, dir: t.TempDir()}
	sh(t, `cd "$1"; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out site.pem -subj /CN=site \
		-addext "subjectAltName=DNS:www.example.com,DNS:other.example.org,DNS:host.berth.internal,IP:$2" 2>/dev/null`, s.dir, siteV4)
	return s
}

func (s *site) serveOn(listener net.Listener) {
	server := &http.Server{Handler: http.HandlerFunc(s.note), ErrorLog: log.New(io.Discard, "", 0)}
	s.t.Cleanup(func() { server.Close() })
	go server.ServeTLS(listener, s.dir+"/site.pem", s.dir+"/key.pem") //nolint:errcheck // it ends with the test
}

// onLoopback serves a site at a port of the host. It returns what workspaces call that, and the table with which berth trusts it.
func onLoopback(t *testing.T, mux *http.ServeMux) (host, trust string) {
	s := certifiedSite(t, mux)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	s.serveOn(listener)
	return fmt.Sprint("host.berth.internal:", listener.Addr().(*net.TCPAddr).Port), fmt.Sprintf("[egress]\nca_file = %q\n", s.dir+"/site.pem")
}

func hasKey(r *http.Request) bool {
	_, password, _ := r.BasicAuth()
	return strings.Contains(fmt.Sprint(r.Header, password), apiKey)
}

func (s *site) note(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.heard = append(s.heard, fmt.Sprint(r.Host, " ", r.Method, " ", r.RequestURI, " ", hasKey(r)))
	s.mu.Unlock()
	if handler, pattern := s.Handler(r); pattern != "" {
		handler.ServeHTTP(w, r)
		return
	}
	_, _ = io.Copy(io.Discard, r.Body)
	fmt.Fprint(w, "key=", hasKey(r))
}

// count says how many requests were exactly this.
func (s *site) count(line string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(s.heard), func(heard string) bool { return heard != line }))
}

// guarded lets only requests with apiKey through.
func guarded(next http.Handler) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if hasKey(r) {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="site"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	return mux
}

// network lets every workspace reach the site, and has berth trust it.
func (s *site) network() string {
	return fmt.Sprintf("%sca_file = %q\n[defaults]\nnetwork = \"public\"\n", useResolver, s.dir+"/site.pem")
}

// credentialTable gives TOKEN for www.example.com to a workspace or a user. More keys can follow it.
func credentialTable(of string) string {
	return "[" + of + ".credentials.TOKEN]\nfile = \"token.txt\"\nhosts = [\"www.example.com\"]\n"
}

// serve starts a server that reaches the site.
func (s *site) serve(config string) *server {
	s.t.Helper()
	server := prepare(s.t, s.network()+config)
	writeFile(s.t, server.path("token.txt"), "\ufeff"+apiKey+" \r\n\r\n")
	server.start()
	return server
}

// send is curl with the credential. It prints the body, a space and the status.
const send = `curl -sS -w ' %{http_code}' -H "Authorization: Bearer $TOKEN" `

// showsKey looks for the value, and for a piece of it in each form of base 64.
func showsKey(text string) bool {
	forms := []string{apiKey[20:]}
	for before := range 3 {
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte("xx"[:before] + apiKey))[28:44])
	}
	return slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(form)) })
}

// keptNoKey searches the log, and every file that the server or its containers have.
func (s *server) keptNoKey() {
	s.t.Helper()
	equal(s.t, "the log has the value", showsKey(s.log()), false)
	for _, root := range append(s.leftovers(), s.state) {
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && !strings.HasPrefix(path, "/sys/") && showsKey(readFile(s.t, path)) {
				s.t.Errorf("%s has the value", path)
			}
			return nil
		})
	}
}
