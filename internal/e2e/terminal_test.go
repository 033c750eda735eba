package e2e

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

func TestJobControl(t *testing.T) {
	t.Parallel()
	p := serve(t, "").shell("mia")
	p.press("sh -c 'echo started$((1+1)); exec sleep 300'\r")
	p.expect("started2")
	p.press("\x1a")
	p.expect(`Stopped`)
	p.press("bg; jobs\r")
	p.expect(`Running`)
	p.press("kill %1; wait %1; echo status=$?\r")
	p.expect(`status=143`)
	p.press("sh -c 'echo started$((1+2)); exec cat'\r")
	p.expect("started3")
	p.press("\x03")
	p.expect(`~ \$ `)
	p.press("echo status=$?; exit 3\r")
	p.expect("status=130")
	equal(t, "exit code", p.wait().code, 3)
}

func TestResizingReachesVimAndLess(t *testing.T) {
	t.Parallel()
	p := serve(t, "").shell("mia")
	p.press(`vim -c 'autocmd VimResized * echo "size=" . &columns . "x" . &lines' new.txt` + "\r")
	p.expect(`\[New\]`)
	p.resize(30, 100)
	p.expect("size=100x30")
	p.press(":q\r")
	p.expect(`~ \$ `)

	p.press("seq -f 'línea%g.' 200 >lines; less lines\r")
	p.expect(`línea29\.`)
	if strings.Contains(p.stdout.String(), "línea30.") {
		t.Error("less showed more than a screen")
	}
	p.resize(50, 100)
	p.expect(`línea49\.`)
	p.press("q")
	p.expect(`~ \$ `)
}

func TestTrueColourAndUTF8(t *testing.T) {
	t.Parallel()
	// The locale is not installed, and text must be UTF-8 all the same.
	p := serve(t, "").shell("mia", "-o", "SetEnv=COLORTERM=truecolor LANG=xx_XX.UTF-8")
	p.press(`printf '\e[38;2;1;2;3m%s %s %s\n' $COLORTERM $(tput colors) $(printf é世 | wc -m)` + "\r")
	p.expect(`\x1b\[38;2;1;2;3mtruecolor 256 2\r`)
	p.press("vim -c 'set termguicolors' -c 'hi Normal guifg=#0a141e' -c 'normal ix' x\r")
	p.expect(`38[;:]2[;:]+10[;:]20[;:]30m`)
}

func TestPromptShowsTheBranchAsText(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.ssh("mia", "shop", `git init -q -b 'fix/$(touch${IFS}ran)' api && mkdir api/src`).ok()
	p := s.shell("mia")
	p.press("cd api/src\r")
	p.expect(`~/api/src \(fix/\$\(touch\$\{IFS\}ran\)\) \$ `)
	p.press("printf 'ref: refs/heads/a\\033[31mb' >../.git/HEAD\r")
	p.expect(`\(a\?\[31mb\) \$ `)
	equal(t, "files made by the prompt", s.ssh("mia", "shop", "find . -name ran").ok(), "")
}

func TestThePromptDoesNotTripErrexit(t *testing.T) {
	t.Parallel()
	p := serve(t, "").shell("mia")
	p.press("set -e; false && :\r")
	p.press("echo status=$?\r")
	p.expect("status=1")
}

func TestSignalRequests(t *testing.T) {
	t.Parallel()
	client := serve(t, "").dial("mia")
	signalled := func(command string, signal ssh.Signal) *ssh.ExitError {
		session, err := client.NewSession()
		must(t, err)
		var output buffer
		session.Stdout = &output
		must(t, session.Start(command))
		eventually(t, "the command", func() bool { return output.String() != "" })
		must(t, session.Signal(signal))
		var exit *ssh.ExitError
		if err := session.Wait(); !errors.As(err, &exit) {
			t.Fatal(err)
		}
		return exit
	}
	equal(t, "trapped", signalled("trap 'exit 9' USR1; echo ready; while :; do sleep .1; done", ssh.SIGUSR1).ExitStatus(), 9)
	equal(t, "untrapped", signalled("echo ready; exec sleep 300", ssh.SIGTERM).Signal(), "TERM")
}

func TestSessionsInheritNothingFromTheDaemon(t *testing.T) {
	t.Parallel()
	s := prepare(t, `
[defaults]
env = { A = "defaults", B = "defaults", C = "defaults" }
[workspaces.shop]
env = { B = "shop", C = "shop" }
[users.zed]
role = "operator"
keys_file = "stranger.pub"
shell = "/bin/sh"
env = { C = "zed" }
`)
	daemon := s.command("serve")
	wrapped := exec.Command("sh", append([]string{"-c", `umask 077; trap '' HUP QUIT PIPE USR1 TSTP TTOU; exec "$@" 7</etc/passwd`, "-"}, daemon.Args...)...)
	wrapped.Env = daemon.Env
	s.startWith(wrapped)

	equal(t, "settings", s.ssh("stranger", "shop", `echo $A $B $C $0 $SHELL ${DAEMON_ONLY-unset} $(umask)`).ok(), "defaults shop zed sh /bin/sh unset 0022")
	equal(t, "signals", s.ssh("ada", "shop", "grep -E 'SigIgn|SigBlk' /proc/self/status | tr -d '\\t0' | xargs").ok(), "SigBlk: SigIgn:")
	equal(t, "descriptors", s.ssh("ada", "shop", "ls /proc/$$/fd; true").ok(), "0\n1\n2")
	equal(t, "user", s.ssh("ada", "shop", "id -un").ok(), "user")

	s.reload(strings.Replace(team, `role = "operator"`, "role = \"operator\"\nshell = \"/bin/absent\"", 1))
	equal(t, "the fallback shell", s.ssh("ada", "shop", "echo $SHELL").ok(), "/bin/bash")
}

func TestCommandTextArrivesUnchanged(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	equal(t, "the status at the start", s.ssh("mia", "shop", "echo $?").ok(), "0")
	equal(t, "bytes that are not UTF-8", s.ssh("mia", "shop", "printf '\xff\xfe' | od -An -tx1").ok(), "ff fe")

	client := s.dial("mia")
	padded := func(size int) (string, error) {
		session, err := client.NewSession()
		must(t, err)
		output, err := session.CombinedOutput("echo fits #" + strings.Repeat("x", size-len("echo fits #")))
		return string(output), err
	}
	output, err := padded(131071)
	must(t, err)
	equal(t, "the longest command", output, "fits\n")
	output, err = padded(131072)
	contains(t, output+err.Error(), "at most 131071", "status 126")
}

func TestLockedHomeCanBeMended(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.ssh("mia", "shop", "chmod 0 /workspace").ok()
	s.berth("workspace", "stop", "shop").ok()
	equal(t, "directory", s.ssh("mia", "shop", "pwd; chmod 700 /workspace").ok(), "/")
	equal(t, "directory", s.ssh("mia", "shop", "pwd").ok(), "/workspace")
}

func TestStatusArrivesAfterEveryStreamHasClosed(t *testing.T) {
	t.Parallel()
	serve(t, "").ssh("mia", "shop", "exec <&- >&- 2>&-; sleep 1; exit 4").fails(4)
}

func TestStatusComesBeforeTheEndOfOutput(t *testing.T) {
	t.Parallel()
	log := serve(t, "").ssh("mia", "shop", "-vv", "exit 3").stderr
	if status := strings.Index(log, "rtype exit-status"); status < 0 || strings.Index(log, "rcvd eof") < status {
		t.Error(log)
	}
}

func TestInputSentBeforeACloseIsNotLost(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	session, err := s.dial("mia").NewSession()
	must(t, err)
	stdin, err := session.StdinPipe()
	must(t, err)
	must(t, session.Start("until [ -e go ]; do sleep .1; done; wc -c >count.new; mv count.new count"))
	_, err = stdin.Write(make([]byte, 1<<20))
	must(t, err)
	must(t, session.Close())
	s.recorded("event", "session.close", "reason", "disconnected")
	equal(t, "bytes", s.ssh("mia", "shop", "touch go; until [ -e count ]; do sleep .1; done; cat count").ok(), "1048576")
}
