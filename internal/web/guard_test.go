package web

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/berth-ssh/berth/internal/config"
)

func TestBehindAProxy(t *testing.T) {
	const public = "https://berth.example.com"
	s := &Server{url: public, settings: config.Web{Listen: "192.0.2.1:2280", URL: public, Proxies: []netip.Prefix{netip.MustParsePrefix("192.0.2.8/30")}}}
	for _, c := range []struct{ peer, host, origin, forwarded, remote string }{
		{"192.0.2.9:1", "berth.example.com", public, "", "192.0.2.9:1"},
		{"192.0.2.9:1", "berth.example.com:443", "", "203.0.113.1, 198.51.100.7", "198.51.100.7"},
		{"192.0.2.9:1", "berth.example.com", "", "198.51.100.7, 192.0.2.10", "198.51.100.7"},
		{"192.0.2.99:1", "berth.example.com", "", "192.0.2.9", ""},
		{"192.0.2.9:1", "localhost", "", "", ""},
		{"192.0.2.9:1", "berth.example.com", "http://berth.example.com", "", ""},
		{"192.0.2.9:1", "berth.example.com", "null", "", ""},
	} {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.RemoteAddr, r.Host, r.Header = c.peer, c.host, http.Header{"Origin": {c.origin}, "X-Forwarded-For": {c.forwarded}}
		remote := ""
		s.guard(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { remote = r.RemoteAddr })).ServeHTTP(httptest.NewRecorder(), r)
		if remote != c.remote {
			t.Errorf("%+v came through as %q", c, remote)
		}
	}
}

func TestWithoutTheBundlePagesSayHowToGetIt(t *testing.T) {
	p, err := loadPages(fstest.MapFS{"page.html": {}, "dist/.keep": {}})
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{"/dashboard": "make build", "/api/v1/openapi.json": `"openapi"`, "/api/v1/workspaces": "berth token add"} {
		w := httptest.NewRecorder()
		(&Server{pages: p}).handler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
		if !strings.Contains(w.Body.String(), want) {
			t.Errorf("%s: %d %.200s", path, w.Code, w.Body)
		}
	}
}
