//go:build clients

package e2e

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const (
	// streamsProbe uses all three streams and the exit status.
	streamsProbe = `printf %s "$(cat)@$HOSTNAME"; printf error >&2; exit 7`
	// terminalProbe is run on a vt220 with 31 rows and 101 columns.
	terminalProbe  = `echo "$TERM $(stty size) $(dirname $(tty))"`
	terminalReport = "vt220 31 101 /dev/pts"
)

// fetched finds what `.ci/setup clients` downloaded.
func (l *laptop) fetched(name string) string {
	l.t.Helper()
	path, err := filepath.Abs(filepath.Join("../../bin/clients", name))
	must(l.t, err)
	if _, err := os.Stat(path); err != nil {
		l.t.Fatalf("%v; run `make test-clients`", err)
	}
	return path
}

func (l *laptop) node(script string, args ...string) *exec.Cmd {
	cmd := l.program("node", append([]string{l.script(script)}, args...)...)
	cmd.Env = append(cmd.Env, "NODE_PATH="+l.fetched("npm/node_modules"), "TMPDIR="+l.dir)
	return cmd
}

// isolated runs a script whose mounts and processes end with it, and never show on the host.
func (l *laptop) isolated(script string, args ...string) *exec.Cmd {
	return l.program("unshare", append([]string{"--mount", "--propagation=private", "--pid", "--kill-child", "sh", l.script(script)}, args...)...)
}

// waitLong is wait for a program whose honest work can outlast patience.
func (p *process) waitLong() result {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(5 * patience):
	}
	return p.wait()
}

// roundTrip makes the file "original". transfer must put it in the workspace as "uploaded", and get that as "downloaded".
func (l *laptop) roundTrip(transfer func()) {
	l.t.Helper()
	data := make([]byte, 5<<20+1) // more than a channel's window, and no multiple of a packet
	_, _ = rand.Read(data)
	writeFile(l.t, l.path("original"), string(data))
	transfer()
	// Without the subsystem, psftp would start the host's sftp-server as a command.
	l.recorded("event", "session.open", "kind", "sftp")
	equal(l.t, "the upload is intact", readFile(l.t, l.home("shop")+"/uploaded") == string(data), true)
	equal(l.t, "the download is intact", readFile(l.t, l.path("downloaded")) == string(data), true)
}

// probe runs both probes with a client that takes a command as ssh does, and -t for a terminal.
func (l *laptop) probe(client func(options ...string) *exec.Cmd) {
	l.t.Helper()
	cmd := client()
	cmd.Args = append(cmd.Args, streamsProbe)
	r := run(l.t, withInput(cmd, "input"))
	r.fails(7, "error")
	equal(l.t, "the output", r.stdout, "input@shop")

	terminal := launchOnTerminal(l.t, client("-t"))
	terminal.expect(`~ \$ `)
	terminal.resize(31, 101)
	terminal.press(`until [ "$(stty size)" = "31 101" ]; do sleep 0.1; done; ` + terminalProbe + "; exit 3\r")
	terminal.expect(terminalReport)
	terminal.wait().fails(3)
}

func TestClientLibraries(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"paramiko", "asyncssh", "ssh2"} {
		t.Run(name, func(t *testing.T) {
			l := newLaptop(t)
			// Debian's modules belong to Debian's Python.
			cmd := l.program("/usr/bin/python3", l.script("with_"+name+".py"))
			if name == "ssh2" {
				cmd = l.node("with_ssh2.js")
			}
			cmd.Args = append(cmd.Args, l.port, l.path("mia"), l.knownHosts, streamsProbe, terminalProbe)
			l.roundTrip(func() {
				equal(t, "the output", run(t, cmd).ok(), "input@shop error 7\n"+terminalReport)
			})
		})
	}
}

func TestClientPuTTY(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	run(t, l.program("puttygen", "mia", "-o", "mia.ppk")).ok()
	fingerprint := strings.Fields(run(t, l.program("ssh-keygen", "-lf", l.knownHosts)).ok())[1]
	putty := func(name string, options ...string) *exec.Cmd {
		cmd := l.program(name, append(options, "-batch", "-noagent", "-hostkey", fingerprint, "-i", "mia.ppk", "-P", l.port, "shop@127.0.0.1")...)
		cmd.Env = append(cmd.Env, "PUTTYDIR="+l.dir)
		return cmd
	}
	// plink takes the terminal's type from its settings, not from TERM.
	must(t, os.Mkdir(l.path("sessions"), 0o700))
	writeFile(t, l.path("sessions/Default%20Settings"), "TerminalType=vt220\n")

	l.probe(func(options ...string) *exec.Cmd { return putty("plink", options...) })
	l.roundTrip(func() {
		writeFile(t, l.path("batch"), "put original uploaded\nget uploaded downloaded\n")
		run(t, putty("psftp", "-b", "batch")).ok()
	})
}

func TestClientDropbear(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	run(t, l.program("dropbearconvert", "openssh", "dropbear", "mia", "mia.dropbear")).ok()
	// Dropbear lists a host without its port.
	must(t, os.Mkdir(l.path(".ssh"), 0o700))
	writeFile(t, l.path(".ssh/known_hosts"), "127.0.0.1 "+strings.Join(strings.Fields(readFile(t, l.knownHosts))[1:3], " ")+"\n")
	options := []string{"-i", "mia.dropbear", "-p", l.port, "shop@127.0.0.1"}

	l.probe(func(more ...string) *exec.Cmd { return l.program("dbclient", append(more, options...)...) })
	// Debian's Dropbear has no file transfer of its own, so it carries OpenSSH's sftp.
	l.roundTrip(func() {
		sftp := l.program("sftp", "-b", "-", "-D", "/usr/bin/dbclient -s "+strings.Join(options, " ")+" sftp")
		run(t, withInput(sftp, "put original uploaded\nget uploaded downloaded\n")).ok()
	})
}

func TestClientAnsible(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	cmd := l.program("ansible-playbook", "-i", editorHost+",", "-e", "local="+l.dir, l.script("playbook.yml"))
	// By default Ansible would fall back from SFTP to other methods, and hide a failure.
	cmd.Env = append(cmd.Env, "ANSIBLE_SSH_TRANSFER_METHOD=sftp", "ANSIBLE_SSH_COMMON_ARGS=-F "+l.sshConfig,
		"ANSIBLE_LOCAL_TEMP="+l.path("ansible"), "ANSIBLE_SSH_CONTROL_PATH_DIR="+l.dir)
	l.roundTrip(func() { contains(t, launch(t, cmd).waitLong().ok(), "ok=5 ") })
	l.nothingRefused()
}

func TestClientSSHFS(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	l.roundTrip(func() {
		equal(t, "through the mount", run(t, l.isolated("sshfs.sh", l.sshConfig)).ok(), "log dir/log AAAABB AAAABB")
	})
	equal(t, "in the workspace", l.ssh("mia", "shop", `echo $(ls) $(stat -c '%a %h %U' dir/log) $(readlink soft) $(cat hard)`).ok(),
		"dir hard soft uploaded 640 2 user dir/log AAAABB")
}
