package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

const withMetrics = "[metrics]\nlisten = \"127.0.0.1:0\"\n"

var metricsAddress = regexp.MustCompile(`msg="serving metrics" address=(\S+)`)

func (s *server) scrape(path string) (status int, body string) {
	s.t.Helper()
	request, err := http.NewRequest(http.MethodGet, "http://"+metricsAddress.FindStringSubmatch(s.log())[1]+path, nil)
	must(s.t, err)
	request.Close = true
	response, err := new(http.Transport).RoundTrip(request)
	must(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(s.t, err)
	return response.StatusCode, string(text)
}

func (s *server) metric(name string) (value float64) {
	s.t.Helper()
	_, text := s.scrape("/metrics")
	_, rest, _ := strings.Cut(text, "\n"+name+" ")
	if _, err := fmt.Sscan(rest, &value); err != nil {
		s.t.Fatalf("no %s in:\n%s", name, text)
	}
	return value
}

func TestMetricsAndHealth(t *testing.T) {
	t.Parallel()
	equal(t, "on by default", metricsAddress.MatchString(serve(t, "").log()), false)
	s := serve(t, withMetrics)
	s.hold("mia", "shop")
	s.ssh("coder", "shop", "./reboot MARKER").fails(126)
	s.agent("$MARKER").held()
	for name, want := range map[string]float64{
		`berth_workspaces{state="running"}`: 1, `berth_sessions{kind="command"}`: 1, `berth_sessions{kind="task"}`: 0, "berth_open_requests": 1,
		`berth_events_total{event="policy.refused",reason="block"}`: 1, `berth_events_total{event="session.open",reason=""}`: 1,
	} {
		equal(t, name, s.metric(name), want)
	}
	eventually(t, "the exec to be counted", func() bool { return s.metric("berth_gate_execs_total") == 1 })
	_, text := s.scrape("/metrics")
	equal(t, "someone's text", regexp.MustCompile("MARKER|mia|shop").FindString(text), "")
	status, body := s.scrape("/healthz")
	equal(t, "health", fmt.Sprint(status, " ", body), "200 ok\n")
}

func TestReadinessAndJSONLogs(t *testing.T) {
	t.Parallel()
	s := prepare(t, "[log]\nformat = \"json\"\n")
	manager, err := net.ListenPacket("unixgram", s.path("notify"))
	must(t, err)
	defer manager.Close()
	hear := func(want string) {
		t.Helper()
		message := make([]byte, 200)
		must(t, manager.SetReadDeadline(time.Now().Add(patience)))
		n, _, err := manager.ReadFrom(message)
		must(t, err)
		contains(t, string(message[:n]), want)
	}
	cmd := s.command("serve")
	cmd.Env = append(cmd.Env, "NOTIFY_SOCKET="+s.path("notify"))
	daemon := launch(t, cmd)
	hear("READY=1")
	s.berth("list").ok()
	daemon.signal(syscall.SIGHUP)
	hear("RELOADING=1\nMONOTONIC_USEC=")
	hear("READY=1")
	daemon.signal(syscall.SIGTERM)
	hear("STOPPING=1")
	equal(t, "records", len(having(objects(t, daemon.wait().stderr), "msg", "listening", "level", "INFO")), 1)
}
