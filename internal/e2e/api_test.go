package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"
)

func TestAPISessions(t *testing.T) {
	t.Parallel()
	s := serve(t, "[defaults]\njournal = true\n"+withWeb)
	api, _ := s.withToken("mia")
	equal(t, "no workspaces", api.send("GET /workspaces", "").is(200), "[]\n")
	api.send("POST /sessions", `{"workspace": "shop", "command": "echo hi; exit 3"}`).is(201, `"exit":3`, `"text":"hi\n"`, `"untrusted":true`)
	api.send("GET /workspaces", "").is(200, `"name":"shop"`)
	api.send("GET /workspaces/shop/history", "").is(200, `"command":"echo hi; exit 3"`)

	id := api.send("POST /sessions", `{"workspace": "shop", "rows": 30, "cols": 100}`).object(201).text("id")
	at := "/sessions/" + id
	api.send("POST "+at+"/resize", `{"rows": 41, "cols": 99}`).is(204)
	api.send("POST "+at+"/write", `{"text": "sh -c 'stty size; exec sleep 300'\n"}`).is(204)
	api.send("GET "+at+"/wait?for=41.99", "").is(200, `"text":"41 99"`)
	api.send("GET "+at+"/wait?timeout=10ms", "").is(200, `"state":"running"`)
	api.send("POST "+at+"/signal", `{"signal": "TERM"}`).is(204)
	api.send("GET "+at+"/wait?for=Terminated", "").is(200)
	api.send("GET "+at+"/screen", "").is(200, "41 99")
	api.send("GET "+at+"/read?plain=true", "").is(200, "41 99")
	api.send("GET /sessions?workspace=shop", "").is(200, id)

	for _, c := range []struct {
		line, body string
		status     int
		word       string
	}{
		{"POST /sessions", `{"workspace": "../x"}`, 400, "workspace"},
		{"POST /sessions", `{"workspace": "shop", "comand": "ls"}`, 400, "comand"},
		{"POST /sessions", `{"workspace": "shop", "kind": "task"}`, 400, "needs a command"},
		{"POST /sessions", `{"workspace": "shop", "cwd": "nowhere"}`, 409, "start-failed"},
		{"POST /sessions", `{"workspace": "vault"}`, 403, "may not use"},
		{"POST " + at + "/resize", `{"rows": 70000, "cols": 1}`, 400, "rows"},
		{"POST " + at + "/signal", `{"signal": "NOPE"}`, 400, "not a signal"},
		{"POST " + at + "/write", `{"text": "` + strings.Repeat("x", 2<<20) + `"}`, 413, "at most"},
		{"GET " + at + "/read?since=x", "", 400, "since"},
		{"GET " + at + "/output?since=99999999", "", 409, "only reached"},
		{"GET /sessions/none", "", 404, "no session"},
		{"POST /inbox/none/deny", "", 404, "no open request"},
		{"PUT /sessions", "", 405, "GET or POST"},
		{"GET /audit", "", 403, "only an operator"},
	} {
		api.send(c.line, c.body).is(c.status, c.word)
	}

	// A token's terminal is still its user's under the next daemon.
	s.stop(syscall.SIGKILL)
	s.start()
	api.send("GET "+at, "").is(200, `"state":"running"`, `"user":"mia"`)
	api.send("DELETE "+at, "").is(204)
	api.send("GET "+at+"/wait", "").is(200, `"reason":"closed"`)
	s.stop(syscall.SIGINT).ok()
	s.balanced()
}

func TestAPIEventsResumeWithoutLoss(t *testing.T) {
	t.Parallel()
	s := serve(t, withWeb)
	api, _ := s.withToken("coder")
	id := api.send("POST /sessions", `{"workspace": "shop", "kind": "task", "command": "seq -f é%g 40000"}`).object(201).text("id")
	var got, want strings.Builder
	for i := range 40000 {
		fmt.Fprintf(&want, "é%d\n", i+1)
	}
	api.send("GET /sessions/"+id+"/wait", "").is(200)
	for last := ""; ; { // a new connection for each event
		name, next, data := api.send("GET /sessions/"+id+"/output?since=0", "", "Last-Event-ID", last).event()
		if name != "" {
			equal(t, "the last event", name+" "+data.text("reason"), "end exited")
			break
		}
		got.WriteString(data.text("text"))
		last = next
		equal(t, "the ID", next, fmt.Sprint(got.Len()))
	}
	equal(t, "the output is whole", got.String() == want.String(), true)
}

func TestAPIInbox(t *testing.T) {
	t.Parallel()
	s := serve(t, withWeb+"[defaults]\n"+askAboutFiles)
	agent, _ := s.withToken("coder")
	person, _ := s.withToken("mia")
	const order = `{"workspace": "shop", "command": "rm -rf old && echo removed"}`
	held := agent.send("POST /sessions", order).object(403)
	equal(t, "the held command", fmt.Sprint(held["reason"], " ", held["pending"]), "refused true")
	request := held.text("request")
	person.send("GET /inbox", "").is(200, request)
	agent.send("POST /inbox/"+request+"/approve", "").is(403, "only a person")
	person.send("POST /inbox/"+request+"/approve", "").is(200, `"used":false`)
	agent.send("POST /sessions", order).is(201, "removed")

	id := agent.send("POST /sessions", `{"workspace": "shop", "kind": "terminal", "command": "read -r x; echo got-$x"}`).object(201).text("id")
	request = agent.send("POST /sessions/"+id+"/request-input", `{"prompt": "Name?", "timeout": "10ms"}`).object(403).text("request")
	person.send("POST /inbox/"+request+"/answer", `{"text": "it"}`).is(204)
	agent.send("GET /sessions/"+id+"/wait?for=got-it", "").is(200)
}

func TestAPITokensEndWithAccess(t *testing.T) {
	t.Parallel()
	s := serve(t, withWeb)
	for _, removal := range []string{"token", "user"} {
		s.berth("user", "add", "sam", "--role", "member", "--key", "stranger.pub", "--workspaces", "shop").ok()
		api, token := s.withToken("sam")
		own := api.send("POST /sessions", `{"workspace": "shop"}`).object(201).text("id")
		others := s.ssh("mia", "shop", "berth run --background -- sleep 300").ok()
		stream := api.send("GET /sessions/"+others+"/output", "")
		secret := strings.TrimPrefix(api.headers[1], "Bearer ")
		kept := readFile(t, s.state+"/tokens.json") + s.berth("audit", "show", "--json").ok() + s.berth("token", "list").ok() + s.log()
		equal(t, "the token is kept", strings.Contains(kept, secret), false)

		s.berth(removal, "remove", map[string]string{"token": token, "user": "sam"}[removal]).ok()
		name, _, data := stream.event()
		equal(t, removal+": the stream's end", name+" "+data.text("reason"), "interrupted revoked")
		equal(t, removal+": its session", s.session(own).text("reason"), "revoked")
		s.berth("user", "remove", "sam")
		s.berth("user", "add", "sam", "--role", "operator", "--key", "stranger.pub").ok()
		api.send("GET /me", "").is(401)
		s.recorded("event", "token.remove", "key", "token:"+token)
		s.berth("user", "remove", "sam").ok()
	}
	s.recorded("event", "auth.refused", "reason", "no-valid-token")

	id := s.ssh("mia", "shop", "berth run --background -- sleep 300").ok()
	brief, _ := s.withToken("mia", "--expires", "3s")
	if stream := brief.send("GET /sessions/"+id+"/output", ""); stream.status == http.StatusOK {
		stream.is(200, "event: interrupted")
	}
	brief.send("GET /me", "").is(401)
}

func TestAPISocketEndsWithItsToken(t *testing.T) {
	t.Parallel()
	s := serve(t, withWeb)
	id := s.ssh("mia", "shop", "berth open").ok()
	api, token := s.withToken("coder")
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	//nolint:bodyclose // the connection takes the body over
	conn, _, err := websocket.Dial(ctx, s.webURL()+"/api/v1/sessions/"+id+"/attach?ack=true", &websocket.DialOptions{
		HTTPClient: &http.Client{Transport: api.transport}, HTTPHeader: http.Header{"Authorization": {api.headers[1]}},
	})
	must(t, err)
	t.Cleanup(func() { _ = conn.CloseNow() })

	// This client acknowledges nothing, which holds up neither the terminal nor its own removal.
	must(t, conn.Write(ctx, websocket.MessageBinary, []byte("seq 400000; echo flood-$((2+3))\n")))
	s.berth("wait", id, "--for", "flood-5").ok()
	s.berth("token", "remove", token).ok()
	var received int
	var last []byte
	for conn.SetReadLimit(-1); ; received += len(last) {
		_, data, err := conn.Read(ctx)
		if err != nil {
			break
		}
		last = data
	}
	contains(t, string(last), `"type":"interrupted"`)
	equal(t, "output stopped at the window", received < 1<<20, true)
	s.recorded("event", "session.detach", "key", "token:"+token)
	equal(t, "another user's terminal", s.session(id).text("state"), "running")
}

func TestAPILimits(t *testing.T) {
	t.Parallel()
	s := serve(t, "[limits]\nconnections_per_user = 1\n"+withWeb)
	id := s.berth("run", "--workspace", "shop", "--background", "--", "sleep 300").ok()
	api, _ := s.withToken("mia")
	stream := api.send("GET /sessions/"+id+"/output", "")
	api.send("GET /sessions/"+id+"/output", "").is(429, "limits.connections_per_user")
	s.berth("close", id).ok()
	stream.is(200, "event: end")
	api.send("GET /sessions/"+id+"/output", "").is(200, "event: end")

	s.reload(team + withWeb + "requests_per_second = 1\n")
	eventually(t, "a refusal", func() bool { return api.send("GET /me", "").status == http.StatusTooManyRequests })
	other, _ := s.withToken("ada")
	other.send("GET /me", "").is(200)
	eventually(t, "recovery", func() bool { return api.send("GET /me", "").status == http.StatusOK })
}
