package e2e

import (
	"strings"
	"testing"
)

func TestJoiningInIsRecordedByEveryDoor(t *testing.T) {
	t.Parallel()
	s := serve(t, withWeb+"[defaults]\njournal = true\n")
	api, _ := s.withToken("coder")
	tools := s.mcp("")
	const keys = "echo private-words\n"
	for door, c := range map[string]struct {
		kind   string
		access func(id string)
	}{
		"berth write":    {"write", func(id string) { s.write("coder", id, keys) }},
		"berth read":     {"read", func(id string) { s.ssh("coder", "shop", "berth read "+id).ok() }},
		"berth wait":     {"read", func(id string) { s.ssh("coder", "shop", "berth wait --for . "+id).ok() }},
		"recording":      {"read", func(id string) { s.ssh("coder", "shop", "berth recording "+id).ok() }},
		"berth signal":   {"signal", func(id string) { s.ssh("coder", "shop", "berth signal "+id+" WINCH").ok() }},
		"API write":      {"write", func(id string) { api.send("POST /sessions/"+id+"/write", `{"text": "echo private-words"}`).is(204) }},
		"API screen":     {"read", func(id string) { api.send("GET /sessions/"+id+"/screen", "").is(200) }},
		"API events":     {"read", func(id string) { api.send("GET /sessions/"+id+"/output?since=0", "").event() }},
		"API signal":     {"signal", func(id string) { api.send("POST /sessions/"+id+"/signal", `{"signal": "WINCH"}`).is(204) }},
		"API resize":     {"resize", func(id string) { api.send("POST /sessions/"+id+"/resize", `{"rows": 9, "cols": 99}`).is(204) }},
		"terminal_write": {"write", func(id string) { tools.call("terminal_write", object{"id": id, "text": keys}) }},
		"terminal_read":  {"read", func(id string) { tools.call("terminal_read", object{"id": id}) }},
	} {
		id := s.ssh("mia", "shop", "berth open --record").ok()
		s.ssh("mia", "shop", "berth wait --for . "+id).ok()
		c.access(id)
		c.access(id)
		records := having(s.trail(), "event", "session.access", "session", id)
		if len(records) != 1 || records[0].values("user", "kind") != "coder|"+c.kind {
			t.Errorf("%s: the trail has %v", door, records)
		}
	}
	equal(t, "the keys are in the trail", strings.Contains(readFile(t, s.trailFile()), "private-words"), false)
}
