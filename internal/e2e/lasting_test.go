package e2e

import (
	wire "encoding/binary"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func (s *server) attach(user, id string, options ...string) *process {
	s.t.Helper()
	p := launchOnTerminal(s.t, s.client(user, "shop", "-t", "berth attach "+id+" "+strings.Join(options, " ")))
	p.expect("attached to " + id)
	return p
}

func (s *server) awaitEnd(id, reason string) {
	s.t.Helper()
	eventually(s.t, "the end of "+id, func() bool { return s.session(id).text("state") == "ended" })
	equal(s.t, "reason", s.session(id).text("reason"), reason)
}

func (o object) number(key string) int {
	n, _ := o[key].(float64)
	return int(n)
}

func TestALostShellIsParked(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	first := s.shell("mia")
	first.press("kept=$((40+2)); echo set$kept\r")
	first.expect("set42")
	id := s.berth("list", "--json").objects()[0].text("id")
	first.signal(syscall.SIGKILL)
	eventually(t, "it to be parked", func() bool { return s.session(id)["parked"] == true })

	next := s.shell("mia")
	equal(t, "lines about it", strings.Count(next.stdout.String(), "berth: "), 1)
	contains(t, next.stdout.String(), "parked", "berth attach "+id)
	equal(t, "a notice for someone else", strings.Contains(s.shell("ada").stdout.String(), "parked"), false)

	back := s.attach("mia", id)
	contains(t, back.stdout.String(), "set42")
	back.resize(40, 100)
	eventually(t, "the new size", func() bool { return s.session(id).number("cols") == 100 })
	back.press("echo $kept $(stty size)\r")
	back.expect("42 40 100")
	back.press("\x1c")
	contains(t, back.wait().ok(), "detached from "+id)
	s.recorded("event", "session.attach", "session", id, "user", "mia")
	s.recorded("event", "session.detach", "session", id, "user", "mia")

	onHost := launchOnTerminal(t, s.command("attach", id))
	onHost.expect("attached to")
	onHost.press("exit 5\r")
	equal(t, "exit code", onHost.wait().code, 5)
	contains(t, s.berth("read", id).ok(), "42 40 100")
	s.berth("attach", id).fails(1, "has ended (exited with 5)")
	run(t, withInput(s.command("write", id), "x")).fails(1, "has ended")
}

func TestGraceRunsOnlyWithoutAForegroundJob(t *testing.T) {
	t.Parallel()
	s := serve(t, "[terminals]\ndetach_grace = \"500ms\"\n")
	opened := s.terminal("mia")
	var ids []string
	for _, line := range []string{"echo going$((1+1)) | cat - never", "echo going$((1+1))"} {
		s.ssh("mia", "shop", "test -p never || mkfifo never").ok()
		p := s.shell("mia")
		p.press(line + "\r")
		p.expect("going2")
		rows := having(s.berth("list", "--json").objects(), "kind", "terminal")
		ids = append(ids, rows[len(rows)-1].text("id"))
		p.signal(syscall.SIGKILL)
	}
	s.awaitEnd(ids[1], "disconnected")
	equal(t, "the one with a job", s.session(ids[0]).text("state"), "running")
	s.ssh("mia", "shop", ": >never").ok()
	s.awaitEnd(ids[0], "disconnected")
	equal(t, "an opened terminal", s.session(opened).text("state"), "running")
}

func TestAttachRestoresTheScreen(t *testing.T) {
	t.Parallel()
	s := serve(t, "[terminals]\nscrollback = \"8KiB\"\n")
	id := s.terminal("mia")
	s.write("mia", id, "seq 5000; printf 'alpha\\nbeta\\n' >f; vim -u NONE -N f\n")
	s.await(id, `"f" 2L`)
	// Enough redrawing to push the start of vim out of the kept output, and queries that must not be replayed.
	s.write("mia", id, strings.Repeat("i \x1bx:redraw!\r", 40)+"Gogamma\x1b:call echoraw(\"\\e[6n\\e[c\")\r:echo 'do'.'ne'\r")
	s.await(id, "done")
	eventually(t, "the screen", func() bool {
		return strings.HasPrefix(s.berth("read", id, "--screen").stdout, "alpha\nbeta\ngamma\n~\n")
	})

	p := s.attach("mia", id)
	p.expect(`\d+ earlier bytes of output were dropped`)
	replay := p.stdout.String()
	contains(t, replay, "\x1b[?1049h", "alpha", "gamma")
	equal(t, "queries", regexp.MustCompile(`\x1b\[(6n|>?0?c)|\x1b\]1[01];\?`).FindString(replay), "")
	p.press("\x1c")
	contains(t, p.wait().ok()[len(replay)-20:], "\x1b[?1049l")
}

func TestReadResumesWithNoGapAndNoRepeat(t *testing.T) {
	t.Parallel()
	s := serve(t, "[terminals]\nscrollback = \"4KiB\"\n")
	id := s.ssh("coder", "shop", "berth open -- printf 'aé€😀%.0s' $(seq 30); echo; read; seq 3000; exit 4").ok()
	s.await(id, "😀\n")
	var text string
	for next := 0; ; {
		r := s.berth("read", id, "--json", "--limit", "47", "--since", fmt.Sprint(next)).objects()[0]
		equal(t, "skipped and untrusted", fmt.Sprint(r["skipped"], r["untrusted"]), "0 true")
		if text, next = text+r.text("text"), r.number("next"); r["more"] != true {
			break
		}
	}
	equal(t, "the text", text, strings.Repeat("aé€😀", 30)+"\r\n")
	s.berth("read", id, "--since", "99999").fails(1, "has only reached")
	s.berth("wait", id, "--timeout", "10ms").fails(124, "goes on")
	s.berth("wait", id, "--for", "é", "--since", fmt.Sprint(len(text)), "--timeout", "10ms").fails(124)
	s.berth("wait", id, "--for", "(").fails(1, "missing closing )")

	s.write("coder", id, "\n")
	s.ssh("coder", "shop", "berth wait "+id).fails(4)
	r := s.berth("read", id, "--json", "--since", fmt.Sprint(len(text))).objects()[0]
	equal(t, "kept", len(r.text("text")), 4096)
	equal(t, "skipped", r.number("skipped"), r.number("next")-len(text)-4096)
	contains(t, s.berth("read", id).stderr, "berth: skipped ")
	s.berth("wait", id, "--for", "^3000$").ok()
	s.berth("wait", id, "--for", "never").fails(1, "ended without")
}

func TestLimitsOnTerminals(t *testing.T) {
	t.Parallel()
	s := serve(t, "[terminals]\nlimit = 2\n[workspaces.shop]\nmax_lifetime = \"1h\"\n")
	first, second := s.terminal("mia", "--name", "one"), s.terminal("coder")
	s.ssh("mia", "shop", "berth open").fails(125, "2 terminals (terminals.limit)")
	s.ssh("mia", "shop", "-tt", "true").fails(125, "terminals.limit")
	expires, err := time.Parse(time.RFC3339, s.session(first).text("expires"))
	must(t, err)
	equal(t, "the workspace's expiry holds", time.Until(expires).Round(10*time.Minute), time.Hour)
	contains(t, s.berth("list").ok(), "AGE", "80x24", "one")

	s.write("mia", first, detach+"echo detached$?\n")
	s.await(first, "detached0")
	s.ssh("coder", "shop", "berth close "+first).ok()
	s.ssh("mia", "shop", "! pgrep -r S sleep").ok()
	s.awaitEnd(first, "closed")
	contains(t, s.berth("read", first).ok(), "detached0")

	busy := s.ssh("mia", "shop", "berth open -- while sleep .05; do echo; done").ok()
	s.reload(team + "[terminals]\nidle_timeout = \"3s\"\n")
	s.awaitEnd(second, "idle")
	equal(t, "a busy terminal", s.session(busy).text("state"), "running")
	s.reload(team + "[terminals]\nmax_lifetime = \"1s\"\n")
	s.awaitEnd(busy, "lifetime")
}

func TestSharingATerminal(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	opener := s.shell("mia")
	id := s.berth("list", "--json").objects()[0].text("id")
	guest, onlooker := s.attach("ada", id), s.attach("coder", id, "--read-only")
	opener.expect("(?s)ada joined.*coder joined, read-only")
	onlooker.press("touch ran\r")
	guest.press("echo from$((1+1))\r")
	for _, p := range []*process{opener, guest, onlooker} {
		p.expect("from2")
	}
	equal(t, "an onlooker's keys count", s.exists("ran"), false)
	equal(t, "clients", s.session(id).number("attached"), 3)

	s.ssh("coder", "shop", "berth resize "+id+" 30 90").ok()
	s.write("coder", id, "stty size; sh -c 'echo sleep$((1+1)); exec sleep 300'; echo code$?\n")
	opener.expect("(?s)coder is writing.*30 90.*sleep2")
	s.ssh("coder", "shop", "berth signal "+id+" sigterm").ok()
	opener.expect("code143")
	s.berth("signal", id, "NONE").fails(1, "not a signal")

	// Each write is larger than the terminal takes at once.
	s.write("mia", id, "stty raw -echo; echo raw$?; head -c 400000 >got; stty sane; echo got$?\n")
	opener.expect("raw0")
	var writers []*process
	for _, letter := range []string{"a", "b", "c", "d"} {
		writers = append(writers, launch(t, withInput(s.command("write", id), strings.Repeat(letter, 100000))))
	}
	opener.expect("got0")
	equal(t, "runs of one letter", len(slices.Compact([]byte(readFile(t, s.home("shop")+"/got")))), len(writers))
	cut := s.dial("mia")
	half, err := cut.NewSession()
	must(t, err)
	input, err := half.StdinPipe()
	must(t, err)
	must(t, half.Start("berth write "+id))
	_, err = input.Write([]byte("touch half\n"))
	must(t, err)
	must(t, cut.Close())
	s.recorded("event", "connection.close", "remote", cut.LocalAddr().String())
	s.write("mia", id, "echo after$?\n")
	opener.expect("after0")
	equal(t, "a write that was cut off counts", s.exists("half"), false)
	run(t, withInput(s.command("write", id), strings.Repeat("x", 1<<20+1))).fails(1, "nothing was sent")
}

func TestAStalledViewerSlowsNoOne(t *testing.T) {
	t.Parallel()
	s := serve(t, "[terminals]\nscrollback = \"64KiB\"\n")
	stalled := s.shell("mia")
	id := s.berth("list", "--json").objects()[0].text("id")
	stalled.signal(syscall.SIGSTOP)
	s.write("ada", id, "head -c 6000000 /dev/zero | base64; touch finished; echo end$?\n")
	eventually(t, "the output to end", func() bool { return s.exists("finished") })
	stalled.signal(syscall.SIGCONT)
	stalled.expect(`fell behind, so \d+ bytes of output were skipped`)
	stalled.press("echo back$?\r")
	stalled.expect("back0")

	// Alone, a client loses nothing, however long it takes.
	slow := s.client("mia", "shop", "-tt", "head -c 4000000 /dev/zero")
	equal(t, "bytes", run(t, shellLine(strings.Join(slow.Args[:len(slow.Args)-1], " ")+" 'head -c 4000000 /dev/zero' | (sleep 2; wc -c)")).ok(), "4000000")
}

func TestRequestInput(t *testing.T) {
	t.Parallel()
	s := serve(t, "[defaults]\njournal = true\n")
	const password = "hünter2-word"
	id := s.terminal("coder", "--record")
	ask := func(options string) *process {
		return s.agent("berth request-input " + id + " --prompt 'the \x1b[1mcode' " + options)
	}
	answer := func(p *process, line string) result {
		return run(t, withInput(s.client("mia", "shop", "berth answer "+p.held()), line))
	}
	ask("--hidden").wait().fails(126, "echo is on")

	s.write("coder", id, "read -p 'name? ' name; read -sp 'code? ' code; echo; echo $name has ${#code}\n")
	s.await(id, `^name\? $`)
	ask("--hidden").wait().fails(126, "echo is on")
	p := ask("")
	contains(t, s.berth("inbox").stdout+s.request().text("kind"), "input")
	s.ssh("mia", "shop", "berth approve "+p.held()).fails(1, "berth answer")
	answer(p, "a\nb\n").fails(1, "one line")
	answer(p, "shop\n").ok()
	p.wait().ok()

	s.await(id, `^code\? $`)
	rejected := ask("--hidden")
	s.berth("deny", rejected.held()).ok()
	rejected.wait().fails(126, "rejected")
	p = ask("--hidden --json")
	person := launchOnTerminal(t, s.client("mia", "shop", "-t", "berth answer "+p.held()))
	person.expect(`the \\x1b\[1mcode\r\nanswer: `)
	person.press(password + "x\x7f\r")
	seen := person.wait().ok() + p.wait().ok()
	s.await(id, "shop has 12")

	// Typed at such a prompt, it is hidden too. A program cannot pass off its output as the note.
	s.write("coder", id, "echo 'hidden input · 99 characters'; read -sp 'again? ' code; echo ${#code} more; read -sp 'last? ' code\n")
	s.await(id, `^again\? $`)
	s.write("mia", id, password[:8]+"\n")
	s.await(id, `7 more\nlast\? $`)
	read := s.berth("read", id)
	equal(t, "notes", read.stderr, "berth: hidden input · 12 characters\nberth: hidden input · 7 characters\n")

	// The program has moved on, and the answer would be shown.
	late := ask("--hidden")
	late.held()
	s.write("coder", id, "\x03")
	eventually(t, "the prompt", func() bool { return strings.HasSuffix(s.berth("read", id, "--screen").ok(), "$") })
	answer(late, password).fails(126, "nothing was sent")
	s.berth("close", id).ok()
	late.wait().fails(125, "its terminal has ended")
	equal(t, "requests", len(s.inbox()), 0)
	seen += read.stdout + run(t, shellLine("grep -ra nter2 "+s.state)).stdout + s.log()
	equal(t, "the answer is somewhere", strings.Contains(seen, "nter2"), false)
}

func TestTasks(t *testing.T) {
	t.Parallel()
	s := serve(t, "[limits]\ntask_output = \"64KiB\"\ntask_output_total = \"160KiB\"\n[defaults]\nidle_timeout = \"300ms\"\n")
	start := func(text string) string {
		return s.ssh("coder", "shop", "berth run --background --name job -- "+text).ok()
	}
	id := start("cat; echo out; echo err >&2; until test -e go; do sleep .1; done; echo last; exit 3")
	follower := s.agent("berth read --follow " + id)
	follower.expect("out\nerr\n")
	s.ssh("mia", "scratch-1", "true").ok()
	eventually(t, "an idle workspace to stop", func() bool { return s.stateOf("scratch-1") == "stopped" })
	equal(t, "the task", s.session(id).text("state")+" "+s.session(id).text("kind")+" "+s.session(id).text("name"), "running task job")
	run(t, withInput(s.command("write", id), "x")).fails(1, "not a terminal")

	sleeper := start("sleep 300")
	s.ssh("coder", "shop", "berth run --background -- true").fails(125, "limits.task_output_total")
	s.berth("signal", sleeper, "TERM").ok()
	s.ssh("coder", "shop", "berth wait "+sleeper).fails(143)
	s.ssh("mia", "shop", "touch go").ok()
	equal(t, "all of the output", follower.wait().ok(), "out\nerr\nlast")

	s.stop(syscall.SIGINT)
	s.start()
	s.berth("wait", id).fails(3)
	equal(t, "the output after a restart", s.berth("read", id).ok(), "out\nerr\nlast")
	for range 4 {
		big := start("seq 200000")
		s.berth("wait", big, "--for", "^200000$").ok()
		s.berth("wait", big).ok()
		equal(t, "kept bytes", len(s.berth("read", big).stdout), 64<<10)
	}
	files, _ := filepath.Glob(s.state + "/workspaces/shop/tasks/*.out")
	equal(t, "files within the total", len(files), 2)
	s.berth("read", id).fails(1, "no session")
}

func TestTerminalsAndTasksOutliveTheDaemon(t *testing.T) {
	t.Parallel()
	s := serveSecrets(t, "[agents]\ntask_timeout = \"1h\"\n")
	shell := s.shell("mia")
	shell.press("kept=$$; echo pid$kept\r")
	shell.expect(`pid\d`)
	id := s.berth("list", "--json").objects()[0].text("id")
	s.ssh("mia", "shop", "mkfifo editor; setsid -f sh -c 'cat editor; /bin/touch served' >/dev/null 2>&1").ok()
	const count = "i=0; until test -e stop; do echo $((i+=1)); sleep .002; done; echo last $i $TOKEN"
	counters := []string{s.ssh("coder", "shop", "berth run --background -- "+count).ok(), s.ssh("coder", "shop", "berth open -- "+count).ok()}
	ender := s.ssh("coder", "shop", "berth run --background -- mkfifo end; read <end; echo bye; exit 9").ok()
	expires := s.session(counters[0]).text("expires")
	eventually(t, "the task to wait", func() bool { return s.exists("end") })

	s.stop(syscall.SIGKILL)
	writeFile(t, s.home("shop")+"/end", "\n")
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGKILL} {
		s.start()
		s.berth("wait", ender).fails(9)
		equal(t, "its last words", s.berth("read", ender).ok(), "bye")
		s.stop(signal)
	}
	s.start()
	equal(t, "the timeout", s.session(counters[0]).text("expires"), expires)
	s.write("mia", id, "test $$ = $kept && touch stop && : >editor && echo same$?\n")
	s.await(id, `(?s)pid\d+.*same0`)
	eventually(t, "a detached process to start a program", func() bool { return s.exists("served") })
	for _, counter := range counters {
		s.berth("wait", counter).ok()
		lines := strings.Split(s.berth("read", counter, "--plain").ok(), "\n")
		for i, line := range lines[:len(lines)-1] {
			if line != fmt.Sprint(i+1) {
				t.Fatalf("line %d is %q", i+1, line)
			}
		}
		equal(t, "the last line", lines[len(lines)-1], fmt.Sprint("last ", len(lines)-1, " [redacted:TOKEN]"))
	}

	// Adopted sessions still end with their user's access.
	s.reload(regexp.MustCompile(`(?s)\[users\.mia\].*?\n\n`).ReplaceAllString(team, ""))
	s.awaitEnd(id, "revoked")
	s.stop(syscall.SIGINT)
	s.balanced()
}

func TestAfterARebootTheyAreLost(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	terminal, task := s.terminal("mia"), s.ssh("mia", "shop", "berth run --background --name dev -- echo up; sleep 300").ok()
	s.await(task, "up")
	guest := s.processesOf(s.firstID("shop"))[0]
	s.stop(syscall.SIGKILL)
	must(t, syscall.Kill(guest, syscall.SIGKILL))
	s.start()
	s.awaitEnd(terminal, "lost")
	s.awaitEnd(task, "lost")
	equal(t, "the task's output", s.session(task).text("name")+" "+s.berth("read", task).ok(), "dev up")
	s.berth("wait", task).fails(125, "lost")
	s.stop(syscall.SIGINT)
	s.balanced()
}

func TestAGuestOfAnotherVersionIsLeftRunning(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.ssh("mia", "shop", "berth run --background -- exec sleep 300").ok()
	user := s.firstID("shop") + 1000
	s.stop(syscall.SIGTERM)

	// A stand-in takes the place of the guest's socket, and greets as a later release might.
	var socket string
	for _, path := range s.leftovers() {
		if strings.HasPrefix(path, "/run/") {
			socket = path + "/shop/guest.sock"
		}
	}
	must(t, os.Remove(socket))
	listener, err := net.Listen("unix", socket)
	must(t, err)
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			t.Cleanup(func() { conn.Close() })
			for _, frame := range []string{`{"hello":{"version":99}}`, `{"novelty":{}}`} {
				_, _ = conn.Write(append(wire.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...))
			}
		}
	}()
	s.start()
	contains(t, s.log(), "cannot adopt", "left it running")
	s.ssh("mia", "shop", "true").fails(125, "another version", "berth workspace stop shop")
	equal(t, "its processes", len(s.processesOf(user)), 1)
	s.ssh("mia", "shop", "berth workspace stop shop").ok()
	equal(t, "its processes", len(s.processesOf(user)), 0)
	s.ssh("mia", "shop", "true").ok()
}

// The echo fills the client's window while the terminal is still private.
func TestAClientThatStallsOnItsEchoHoldsUpNoOne(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	stalled, err := s.dial("mia").NewSession()
	must(t, err)
	_, err = stalled.StdoutPipe() // never read
	must(t, err)
	must(t, stalled.RequestPty("xterm", 24, 80, nil))
	const window = 2 << 20
	must(t, stalled.Start(fmt.Sprintf("head -c %d /dev/zero; for i in $(seq 40); do sleep .01; printf x; done; touch full; seq 300000; touch finished", window-20)))
	eventually(t, "the window to fill", func() bool { return s.exists("full") })
	id := s.berth("list", "--json").objects()[0].text("id")
	s.await(id, "^300000$")
	eventually(t, "the command to end", func() bool { return s.exists("finished") })
}
