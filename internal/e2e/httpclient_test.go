package e2e

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
)

const withWeb = "[web]\nlisten = \"127.0.0.1:0\"\n"

var webURL = regexp.MustCompile(`HTTP API" url=(\S+)`)

// httpClient speaks to a server's web door, with a token or a cookie among its headers.
type httpClient struct {
	s         *server
	headers   []string
	transport *http.Transport
}

func (s *server) httpClient(headers ...string) httpClient {
	transport := &http.Transport{}
	s.t.Cleanup(transport.CloseIdleConnections)
	return httpClient{s, headers, transport}
}

func (s *server) webURL() string { return webURL.FindStringSubmatch(s.log())[1] }

// withToken makes a token for a user, and returns its client and its ID.
func (s *server) withToken(user string, flags ...string) (httpClient, string) {
	s.t.Helper()
	made := s.berth(append([]string{"token", "add", "--json", "--user", user}, flags...)...).objects()[0]
	return s.httpClient("Authorization", "Bearer "+made.text("token")), made.text("id")
}

// httpAnswer has a body that is still to be read.
type httpAnswer struct {
	t      testing.TB
	what   string
	status int
	header http.Header
	body   *bufio.Reader
}

// send takes a line such as "GET /me". A path that is not a page's is the API's. headers are names and values in turn.
func (c httpClient) send(line, body string, headers ...string) httpAnswer {
	t := c.s.t
	t.Helper()
	method, path, _ := strings.Cut(line, " ")
	if path = strings.TrimPrefix(path, c.s.webURL()); !strings.HasPrefix(path, "/login") && !strings.HasPrefix(path, "/dashboard") {
		path = "/api/v1" + path
	}
	request, err := http.NewRequestWithContext(t.Context(), method, c.s.webURL()+path, strings.NewReader(body))
	must(t, err)
	for _, pairs := range [][]string{c.headers, headers} {
		for i := 0; i < len(pairs); i += 2 {
			request.Header.Set(pairs[i], pairs[i+1])
		}
	}
	request.Host = request.Header.Get("Host")
	client := http.Client{Transport: c.transport, Timeout: patience, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	must(t, err)
	t.Cleanup(func() { response.Body.Close() })
	return httpAnswer{t, line, response.StatusCode, response.Header, bufio.NewReader(response.Body)}
}

// is requires a status, and words in the body, which it returns.
func (a httpAnswer) is(status int, words ...string) string {
	a.t.Helper()
	body, err := io.ReadAll(a.body)
	must(a.t, err)
	if a.status != status {
		a.t.Fatalf("%s: status %d, want %d: %.500s", a.what, a.status, status, body)
	}
	contains(a.t, string(body), words...)
	return string(body)
}

func (a httpAnswer) object(status int) object {
	a.t.Helper()
	return objects(a.t, a.is(status))[0]
}

// event returns the next Server-Sent Event that has data.
func (a httpAnswer) event() (name, id string, data object) {
	a.t.Helper()
	for {
		line, err := a.body.ReadString('\n')
		must(a.t, err)
		switch field, value, _ := strings.Cut(strings.TrimSpace(line), ": "); field {
		case "event":
			name = value
		case "id":
			id = value
		case "data":
			must(a.t, json.Unmarshal([]byte(value), &data))
			return name, id, data
		}
	}
}
