package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"strings"
	"testing"
	"time"
)

func TestWebCommandsOfEachRole(t *testing.T) {
	t.Parallel()
	s := serve(t, withWeb)
	_, id := s.withToken("coder")
	for _, c := range [][2]string{{"web", "ada mia"}, {"token list", "ada"}, {"token add --user coder", "ada"}, {"token remove " + id, "ada"}} {
		for _, user := range []string{"coder", "mia", "ada"} {
			r := s.ssh(user, "shop", "berth "+c[0])
			if allowed := strings.Contains(c[1], user); allowed && r.code != 0 || !allowed && (r.code != 126 || r.stdout != "") {
				t.Errorf("%s: berth %s: exit %d, %q", user, c[0], r.code, r.stderr)
			}
		}
	}
	s.berth("token", "add", "--user", "nobody").fails(1, "no user nobody")
	s.berth("token", "remove", id).fails(1, "no token")
	serve(t, "").berth("web").fails(1, "dashboard is off")
}

func TestWebSignIn(t *testing.T) {
	t.Parallel()
	s := serve(t, withWeb)
	stranger, link := s.httpClient(), s.ssh("mia", "shop", "berth web").ok()
	stranger.send("GET /workspaces", "").is(401)
	stranger.send("HEAD "+link, "").is(200)
	signedIn := stranger.send("GET "+link, "")
	signedIn.is(303)
	contains(t, signedIn.header.Get("Set-Cookie"), "HttpOnly", "SameSite=")
	contains(t, signedIn.header.Get("Content-Security-Policy"), "default-src 'none'")
	equal(t, "a second use", stranger.send("GET "+link, "").header.Get("Set-Cookie"), "")

	cookie, _, _ := strings.Cut(signedIn.header.Get("Set-Cookie"), ";")
	_, secret, _ := strings.Cut(cookie, "=")
	_, code, _ := strings.Cut(link, "=")
	page := s.httpClient("Cookie", cookie)
	page.send("GET /me", "").is(200, `"user":"mia"`)
	page.send("GET /me", "", "Host", "localhost:8080").is(200)
	page.send("GET /me", "", "Host", "rebound.example.com").is(403)
	page.send("GET /me", "", "Sec-Fetch-Site", "same-site").is(403)
	page.send("POST /sessions", `{"workspace": "shop"}`).is(403)
	page.send("POST /sessions", `{"workspace": "shop"}`, "Origin", "http://127.0.0.1:3000").is(403)
	id := page.send("POST /sessions", `{"workspace": "shop", "kind": "task", "command": "sleep 300"}`, "Origin", s.webURL()).object(201).text("id")
	page.send("GET /sessions/"+id+"/attach", "", "Upgrade", "websocket", "Origin", "http://127.0.0.1:3000").is(403)
	stranger.send("GET /me", "", "Authorization", "Bearer "+secret).is(401)
	stranger.send("GET /me", "", "Authorization", "Bearer "+code).is(401)

	s.recorded("event", "web.signin", "user", "mia")
	kept := readFile(t, s.state+"/tokens.json") + s.berth("audit", "show", "--json").ok() + s.log() + s.daemon.stdout.String()
	equal(t, "a secret is kept", strings.Contains(kept, secret) || strings.Contains(kept, code), false)

	stream, unused := page.send("GET /sessions/"+s.berth("open", "--workspace", "shop").ok()+"/output", ""), s.ssh("mia", "shop", "berth web").ok()
	key := readFile(t, s.path("mia.pub"))
	writeFile(t, s.path("mia.pub"), readFile(t, s.path("stranger.pub")))
	s.reload(team + withWeb)
	stream.is(200, "event: interrupted", "revoked")
	writeFile(t, s.path("mia.pub"), key)
	s.reload(team + withWeb)
	page.send("GET /me", "").is(401)
	equal(t, "a link from before", stranger.send("GET "+unused, "").header.Get("Set-Cookie"), "")
	s.recorded("event", "web.signout", "user", "mia", "reason", "revoked")
}

func TestWebLinksAndSessionsExpire(t *testing.T) {
	t.Parallel()
	s := serve(t, withWeb+"link_lifetime = \"1s\"\n")
	stale := s.berth("web").ok()
	s.reload(team + withWeb + "session_lifetime = \"2s\"\n")
	cookie, _, _ := strings.Cut(s.httpClient().send("GET "+s.berth("web").ok(), "").header.Get("Set-Cookie"), ";")
	contains(t, cookie, "berth_")
	page := s.httpClient("Cookie", cookie)
	eventually(t, "the session to expire", func() bool { return page.send("GET /me", "").status == 401 })
	equal(t, "an older link", s.httpClient().send("GET "+stale, "").header.Get("Set-Cookie"), "")
}

func TestWebBeyondLoopbackNeedsTLS(t *testing.T) {
	t.Parallel()
	s := prepare(t, "[web]\nlisten = \"192.0.2.1:2280\"\n")
	s.berth("config", "check").fails(1, "berth.toml:", "needs TLS")

	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	writeFile(t, s.path("cert.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	writeFile(t, s.path("key.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	s.configure(team + withWeb + "tls_cert = \"cert.pem\"\ntls_key = \"key.pem\"\n")
	s.start()

	client := s.httpClient()
	client.transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
	client.transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(readFile(t, s.path("cert.pem"))))
	contains(t, client.send("GET "+s.berth("web").ok(), "").header.Get("Set-Cookie"), "__Host-", "Secure")
}
