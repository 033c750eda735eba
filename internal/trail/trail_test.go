package trail

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/berth-ssh/berth/audit"
)

func hour(n int) time.Time { return time.Date(2026, 1, 31, n, 0, 0, 0, time.UTC) }

// write takes lines of the form "HOUR EVENT USER WORKSPACE SESSION".
func write(t *testing.T, firstSeq uint64, lines ...string) string {
	dir, text := t.TempDir(), ""
	for i, line := range lines {
		r, at := audit.Record{Seq: firstSeq + uint64(i)}, 0
		_, _ = fmt.Sscan(line, &at, &r.Event, &r.User, &r.Workspace, &r.Session)
		r.Time = hour(at)
		data, _ := json.Marshal(r)
		text += string(data) + "\n"
	}
	if err := os.WriteFile(filepath.Join(dir, "audit.jsonl"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestWhoWasThere(t *testing.T) {
	dir := write(t, 500,
		"2 session.open mia shop a", "2 session.open bob lab b", "3 session.attach ada shop a", "4 session.open coder shop c",
		"6 session.close eve shop pruned", "6 session.close coder shop c", "8 server.start", "10 session.close mia shop a")
	for _, c := range []struct {
		at              int
		workspace, want string
	}{
		{2, "", "mia[] bob[] eve[]"}, {3, "shop", "mia[ada] eve[]"}, {5, "shop", "mia[ada] coder[] eve[]"}, {7, "shop", "mia[ada]"},
		{9, "shop", "mia[]"}, {11, "", "bob[]"}, {11, "shop", ""},
	} {
		rows, err := Who(t.Context(), dir, hour(c.at), c.workspace)
		var got []string
		for _, row := range rows {
			got = append(got, fmt.Sprint(row.User, row.Attached))
		}
		if strings.Join(got, " ") != c.want || err != nil {
			t.Errorf("at %d in %q: got %v, %v; want %s", c.at, c.workspace, got, err, c.want)
		}
	}
	if _, err := Who(t.Context(), dir, hour(1), ""); err == nil || !strings.Contains(err.Error(), "goes back only") {
		t.Errorf("before the trail's start: %v", err)
	}
}

func TestFilters(t *testing.T) {
	r := audit.Record{Time: hour(3), Event: "approval.granted", User: "coder", Approver: "@host", Workspace: "shop", Request: "r1"}
	for f, want := range map[Filter]bool{
		{}: true, {User: "host"}: true, {User: "@host"}: true, {User: " Coder"}: true, {User: "mia"}: false, {Request: "R1"}: true, {Session: "r1"}: false,
		{Since: hour(3), Until: hour(3)}: true, {Since: hour(4)}: false, {Until: hour(2)}: false, {Event: "Approval"}: true, {Workspace: "sho"}: false,
	} {
		if f.Matches(r) != want {
			t.Errorf("%+v: want %v", f, want)
		}
	}
}
