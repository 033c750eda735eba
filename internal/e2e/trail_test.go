package e2e

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func (s *server) trailFile() string { return filepath.Join(s.state, "audit", "audit.jsonl") }

func TestTrailTellsWhoWasThereAndHowItEnded(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.ssh("coder", "shop", "exit 3").fails(3)
	s.recorded("event", "connection.close")
	s.stop(syscall.SIGINT).ok()

	trail := s.trail()
	var events []string
	for i, r := range trail {
		events = append(events, r.text("event"))
		if r["v"] != 1.0 || r["seq"] != float64(i+1) || r.text("time") == "" || len(r.text("prev")) != 64 {
			t.Errorf("record %v", r)
		}
	}
	equal(t, "events", strings.Join(events, " "),
		"server.start connection.open workspace.start session.open session.close connection.close workspace.stop server.stop")
	fingerprint := strings.Fields(run(t, shellLine("ssh-keygen -lf "+s.path("coder.pub"))).ok())[1]
	both := having(trail, "user", "coder", "role", "agent", "key", fingerprint, "workspace", "shop", "kind", "command",
		"connection", trail[1].text("connection"), "remote", trail[1].text("remote"), "session", trail[3].text("session"))
	if len(both) != 2 || both[1]["exit"] != 3.0 || both[1]["reason"] != "exited" {
		t.Errorf("the session's records: %v", both)
	}
	contains(t, s.berth("audit", "show", "--user", "coder").ok(), "session.close", "user=coder workspace=shop", "reason=exited exit=3")
	equal(t, "another workspace's records", s.berth("audit", "show", "--workspace", "other").ok(), "")

	// The hash is the same for the same command, across restarts, and differs on another server.
	s.start()
	elsewhere := serve(t, "")
	s.ssh("coder", "shop", "exit 3")
	s.ssh("coder", "shop", "exit 4")
	elsewhere.ssh("coder", "shop", "exit 3")
	var hashes []string
	for _, open := range having(append(s.trail(), elsewhere.trail()...), "event", "session.open") {
		hashes = append(hashes, open.text("command_hash"))
	}
	if hashes[0] != hashes[1] || hashes[0] == hashes[2] || hashes[0] == hashes[3] {
		t.Errorf("hashes: %v", hashes)
	}
}

func TestNothingTypedPrintedOrRunIsKept(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	p := s.shell("mia")
	p.press("echo MARKER-typed >typed; printf 'MARKER-%s\\n' printed\r")
	p.expect("MARKER-printed")
	s.ssh("coder", "shop", "-o", "SetEnv=LC_X=MARKER-variable", "touch MARKER-command").ok()
	held := launch(t, s.client("coder", "shop", "$MARKER"))
	s.berth("deny", s.request().text("id")).ok()
	held.wait().fails(126)
	s.ssh("coder", "shop", "./reboot MARKER-blocked").fails(126)
	s.ssh("coder", "shop", "berth policy check -- echo MARKER-checked").ok()
	s.ssh("coder", "shop", "berth MARKER-unknown").fails(2)
	s.ssh("coder", "shop", "berth __complete list --MARKER-completed x").fails(126)

	kept, searched := s.berth("list", "--all", "--json").ok(), 0
	search := func(root string) {
		must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if path == s.home("shop") || path == s.storage("shop")+"/checkpoints/objects" { // the files, now and earlier
				return fs.SkipDir
			}
			if kept += path; err == nil && entry.Type().IsRegular() {
				kept += readFile(t, path)
				searched++
			}
			return err
		}))
	}
	for _, path := range s.leftovers() {
		if strings.HasPrefix(path, "/run/") {
			search(path)
		}
	}
	daemon := s.stop(syscall.SIGINT)
	search(s.state)
	if at := strings.Index(kept+daemon.stdout+daemon.stderr, "MARKER"); at >= 0 || searched < 5 {
		t.Errorf("searched %d files, and found a marker at %d", searched, at)
	}
	equal(t, "inside the workspace", readFile(t, s.home("shop")+"/typed"), "MARKER-typed\n")
}

func TestVerifyCommand(t *testing.T) {
	t.Parallel()
	s := serve(t, "[audit]\nrotate_size = \"4KiB\"\nsync = \"always\"\n")
	follower := launch(t, s.command("audit", "show", "--follow", "--json"))
	for range 8 {
		s.ssh("mia", "shop", "true").ok()
	}
	s.stop(syscall.SIGINT).ok()
	follower.expect(`server\.stop.*\n`)
	equal(t, "what was followed", follower.stdout.String(), s.berth("audit", "show", "--json").stdout)

	head := s.berth("audit", "verify", "--json").objects()[0].text("head")
	contains(t, s.berth("audit", "verify", "--head", head).ok(), "ok: ", head)
	s.berth("audit", "verify", "--head", "").fails(1, "64 hexadecimal digits")

	whole := readFile(t, s.trailFile())
	writeFile(t, s.trailFile(), whole[:strings.LastIndex(whole[:len(whole)-1], "\n")+1])
	s.berth("audit", "verify").ok()
	s.berth("audit", "verify", "--head", head).fails(1, "the tail was cut")

	writeFile(t, s.trailFile(), whole+`{"v":1,"seq":`)
	s.start()
	equal(t, "bytes dropped", s.recorded("event", "audit.repair")[0]["count"], any(13.0))
	s.berth("audit", "verify", "--head", head).ok()

	rotated, err := filepath.Glob(filepath.Join(s.state, "audit", "audit-*.jsonl"))
	if err != nil || len(rotated) < 2 {
		t.Fatalf("rotated files: %v, %v", rotated, err)
	}
	writeFile(t, rotated[0], strings.Replace(readFile(t, rotated[0]), `"user":"mia"`, `"user":"ada"`, 1))
	s.berth("audit", "verify").fails(1, "record 2 ("+filepath.Base(rotated[0])+", line 2) was edited")
}

func TestAFloodOfRefusedLoginsIsCounted(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	const flood = 200
	for range flood {
		if _, err := s.handshake(s.connect(), "shop"); err == nil {
			t.Fatal("signed in")
		}
	}
	s.ssh("mia", "vault", "true").fails(126)
	s.recorded("event", "auth.refused", "user", "mia")
	log := s.stop(syscall.SIGINT).stderr

	records, logins := having(s.trail(), "event", "auth.refused", "user", ""), 0.0
	for _, r := range records {
		count, _ := r["count"].(float64)
		logins += max(count, 1)
	}
	if len(records) > 40 || logins != flood || strings.Count(log, "\n") > 5 {
		t.Errorf("%d records for %v logins, and this log:\n%s", len(records), logins, log)
	}
}

func TestASessionThatCannotBeRecordedDoesNotStart(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	client := s.dial("ada")
	held := s.hold("mia", "shop")
	limitFiles := func(size uint64) {
		must(t, unix.Prlimit(s.daemon.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
	}
	limitFiles(uint64(len(readFile(t, s.trailFile())) + 20)) // each record is torn off part-way

	session, err := client.NewSession()
	must(t, err)
	output, err := session.CombinedOutput("touch ran")
	contains(t, fmt.Sprint(string(output), err), "berth: cannot record the session in the audit trail", "status 125")
	s.ssh("ada", "shop", "touch ran").fails(125, "cannot record the login")
	held.signal(syscall.SIGKILL)
	eventually(t, "the close to fail", func() bool { return strings.Contains(s.log(), "event=session.close") })

	limitFiles(unix.RLIM_INFINITY)
	s.recorded("event", "session.close", "user", "mia")
	equal(t, "files", s.ssh("ada", "shop", "ls").ok(), "")
	s.stop(syscall.SIGINT).ok()
	s.balanced()
}

func TestPeopleCanFreeAFullDisk(t *testing.T) {
	t.Parallel()
	s := prepare(t, withMetrics)
	must(t, os.Mkdir(s.state, 0o700))
	must(t, unix.Mount("tmpfs", s.state, "tmpfs", 0, "size=8m"))
	t.Cleanup(func() { must(t, unix.Unmount(s.state, unix.MNT_DETACH)) })
	s.start()
	s.berth("user", "add", "sam", "--role", "member", "--key", "stranger.pub", "--workspaces", "shop").ok()
	s.ssh("ada", "other", "true").ok()
	s.berth("workspace", "stop", "other").ok()
	held := s.hold("coder", "shop")
	const fill = "head -c 16M /dev/zero >>fill"
	s.ssh("coder", "shop", fill).fails(1, "No space left")

	// Agents run on until they reach the part that is kept for people.
	agent, refusal := s.dial("coder"), ""
	for i := 0; refusal == "" && i < 1000; i++ {
		session, err := agent.NewSession()
		must(t, err)
		output, _ := session.CombinedOutput("true")
		refusal = string(output)
	}
	contains(t, refusal, "the server's disk is full")
	status, _ := s.scrape("/healthz")
	equal(t, "health", status, 503)

	held.signal(syscall.SIGKILL)
	s.recorded("event", "session.close", "user", "coder", "reason", "disconnected")
	s.ssh("ada", "other", "true").ok()
	s.ssh("mia", "shop", "berth workspace stop shop").ok()
	s.berth("user", "remove", "sam").ok()
	s.ssh("mia", "shop", fill).fails(1, "No space left")

	// So does a restart, on the same port or another.
	s.stop(syscall.SIGKILL)
	s.start()
	s.ssh("ada", "other", "berth workspace delete shop --yes").ok()
	s.ssh("coder", "shop", "true").ok()
	status, _ = s.scrape("/healthz")
	equal(t, "health with room again", status, 200)
	s.stop(syscall.SIGINT).ok()
	s.balanced()
}

func TestTheTrailSaysWhoWasThereAndWhoApproved(t *testing.T) {
	t.Parallel()
	s := serve(t, "policy = 'strict'\n"+withWeb)
	held := s.agent("git --version")
	request := held.held()
	s.ssh("mia", "shop", "berth approve --remember "+request).ok()
	held.wait().ok()
	s.ssh("ada", "shop", "berth deny "+request).fails(1, "mia approved this")
	ada, _ := s.withToken("ada")
	ada.send("POST /inbox/"+request+"/deny", "").is(404, "mia approved this", `"answer":"granted"`, `"by":"mia"`)
	s.recorded("event", "approval.remembered", "approver", "mia", "request", request)
	contains(t, s.berth("audit", "show", "--request", request).ok(), "session.open", "approver=mia")

	id := s.berth("open", "--workspace", "shop").ok()
	s.hold("mia", "scratch-1")
	moment := time.Now().Format(time.RFC3339Nano)
	s.berth("close", id).ok()
	equal(t, "everywhere", len(s.berth("audit", "who", "--at", moment, "--json").objects()), 2)
	rows := s.berth("audit", "who", "--at", moment, "--workspace", "shop", "--json").objects()
	equal(t, "in shop", len(having(rows, "user", "@host", "session", id, "reason", "closed")), len(rows))
	ada.send("GET /audit/who?workspace=shop&at="+url.QueryEscape(moment), "").is(200, id)
	s.ssh("mia", "shop", "berth audit who --at 1s").fails(126)
	s.berth("audit", "who", "--at", "three").fails(1, "no time")
	equal(t, "since", len(s.berth("audit", "show", "--json", "--user", "host", "--session", id, "--since", moment).objects()), 1)
	equal(t, "until", s.berth("audit", "show", "--until", "2020-01-01").ok(), "")
	equal(t, "until, by the API", strings.TrimSpace(ada.send("GET /audit?until=2020-01-01T00:00:00Z", "").is(200)), "[]")
}
