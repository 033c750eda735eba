package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/net/proxy"
)

// These tests replay what editors send, with stand-ins for their scripts and servers.
// The local ends of forwards are Unix sockets, so that no test competes for a port.

const editorHost = "shop.berth"

// laptop is a member's machine, whose ssh_config knows the workspace shop as editorHost.
type laptop struct {
	*server
	port, knownHosts, sshConfig string
}

func newLaptop(t *testing.T) *laptop {
	t.Helper()
	s := serve(t, "")
	l := &laptop{server: s, knownHosts: filepath.Join(s.state, "known_hosts"), sshConfig: s.path("ssh_config")}
	_, l.port, _ = net.SplitHostPort(s.address)
	writeFile(t, l.sshConfig, fmt.Sprintf(`Host %s
	HostName 127.0.0.1
	Port %s
	User shop
	IdentityFile %q
	IdentitiesOnly yes
	UserKnownHostsFile %q
	StrictHostKeyChecking yes
	BatchMode yes
	ExitOnForwardFailure yes
	StreamLocalBindUnlink yes
	LogLevel ERROR
`, editorHost, l.port, s.path("mia"), l.knownHosts))
	return l
}

func (l *laptop) program(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Env = []string{"PATH=/usr/bin:/bin:/usr/sbin", "HOME=" + l.dir, "LANG=C.UTF-8", "TERM=vt220"}
	cmd.Dir = l.dir
	return cmd
}

// openSSH is ssh, scp or sftp.
func (l *laptop) openSSH(name string, args ...string) *exec.Cmd {
	return l.program(name, append([]string{"-F", l.sshConfig}, args...)...)
}

func (l *laptop) script(name string) string {
	l.t.Helper()
	path, err := filepath.Abs(filepath.Join("testdata/clients", name))
	must(l.t, err)
	return path
}

// feed starts cmd with a script on an input that stays open, as Remote-SSH does.
func (l *laptop) feed(cmd *exec.Cmd, script string) (*process, io.Closer) {
	l.t.Helper()
	input, err := cmd.StdinPipe()
	must(l.t, err)
	p := launch(l.t, cmd)
	_, err = io.WriteString(input, script)
	must(l.t, err)
	return p, input
}

// reported finds a value that a script printed as KEY==VALUE==.
func (l *laptop) reported(output, key string) string {
	l.t.Helper()
	match := regexp.MustCompile(key + `==(\S+)==`).FindStringSubmatch(output)
	if match == nil {
		l.t.Fatalf("no %s in:\n%s", key, output)
	}
	return match[1]
}

func (l *laptop) bootstrap() string { return readFile(l.t, l.script("replay/bootstrap.sh")) }

// uploadServer uses relative paths, in a directory that exists. The bootstrap script waits for the file "done".
func (l *laptop) uploadServer(options ...string) {
	l.t.Helper()
	writeFile(l.t, l.path("done"), "")
	batch := fmt.Sprintf("cd .editor-server\nput %q part\nrename part server.py\nput done\n", l.script("replay/server.py"))
	run(l.t, withInput(l.openSSH("sftp", append(options, "-b", "-", editorHost)...), batch)).ok()
}

// reaches checks that a forward leads to the server that wrote report.
func (l *laptop) reaches(report string, dialer proxy.Dialer, network, address string) {
	l.t.Helper()
	conn, err := dialer.Dial(network, address)
	must(l.t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "hello\n")
	must(l.t, err)
	answer, err := io.ReadAll(conn)
	must(l.t, err)
	equal(l.t, "the answer", string(answer), l.reported(report, "pid")+" hello\n")
}

func (l *laptop) awaitSocket(name string) string {
	l.t.Helper()
	eventually(l.t, "the socket "+name, func() bool {
		conn, err := net.Dial("unix", l.path(name))
		return err == nil && conn.Close() == nil
	})
	return l.path(name)
}

func (l *laptop) nothingRefused() {
	l.t.Helper()
	for _, record := range l.trail() {
		if strings.HasSuffix(record.text("event"), ".refused") {
			l.t.Errorf("refused: %v", record)
		}
	}
}

func TestEditorsWithAScriptOnStdin(t *testing.T) {
	needBinary(t)
	t.Parallel()
	for name, command := range map[string][]string{
		"VSCode":     nil,
		"VSCodeBash": {"bash"},
		"Cursor":     {"bash", "--login", "-c", "bash"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLaptop(t)
			attach := func() *process {
				p, _ := l.feed(l.openSSH("ssh", append([]string{"-T", "-D", "./socks", editorHost}, command...)...), l.bootstrap())
				return p
			}
			socks, err := proxy.SOCKS5("unix", l.path("socks"), nil, proxy.Direct)
			must(t, err)

			first := attach()
			first.expect(`upload==\S+==`)
			target := editorHost + ":" + l.reported(first.stdout.String(), "upload")
			writeFile(t, l.path("done"), "")
			run(t, l.openSSH("scp", l.script("replay/server.py"), "done", target)).ok()
			first.expect(`pid==\d+==`)
			report := first.stdout.String()
			for range 200 {
				l.reaches(report, socks, "tcp", l.reported(report, "listening"))
			}

			first.signal(syscall.SIGKILL)
			first.wait()
			attach().expect(`pid==` + l.reported(report, "pid") + `==`)
			l.reaches(report, socks, "tcp", l.reported(report, "listening"))
			l.nothingRefused()
		})
	}
}

func TestEditorOnAUnixSocket(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	session, _ := l.feed(l.openSSH("ssh", "-T", editorHost), "SOCKET=/tmp/editor.sock\n"+l.bootstrap())
	session.expect(`upload==`)
	l.uploadServer()
	session.expect(`pid==\d+==`)
	launch(t, l.openSSH("ssh", "-N", "-L", "./local:/tmp/editor.sock", editorHost))
	l.reaches(session.stdout.String(), proxy.Direct, "unix", l.awaitSocket("local"))
	l.nothingRefused()
}

func TestEditorOpenRemoteSSH(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	l.ssh("mia", "shop", "mkdir .editor-server").ok()
	l.uploadServer()

	script := l.bootstrap()
	for base64.StdEncoding.EncodedLen(len(script)) < 11<<10 {
		script += "# The real script is this long.\n"
	}
	client := l.dial("mia")
	session, err := client.NewSession()
	must(t, err)
	output, err := session.CombinedOutput("echo " + base64.StdEncoding.EncodeToString([]byte(script)) + " | base64 -d | bash -l")
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	l.reaches(string(output), client, "tcp", l.reported(string(output), "listening"))
	l.nothingRefused()
}

func TestEditorZed(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	launch(t, l.openSSH("ssh", "-N", "-o", "ControlMaster=yes", "-o", "ControlPath=master", editorHost))
	l.awaitSocket("master")
	remote := func(command string) *exec.Cmd {
		return l.openSSH("ssh", "-T", "-o", "ControlPath=master", editorHost, "cd; "+command)
	}

	contains(t, run(t, remote("uname -sm")).ok(), "Linux ")
	equal(t, "the shell", run(t, remote(`sh -c 'echo $SHELL'`)).ok(), "/bin/bash")
	run(t, remote(".editor-server/zed version")).fails(127)
	run(t, remote("mkdir -p .editor-server")).ok()
	l.uploadServer("-o", "ControlPath=master")
	run(t, remote(`sh -c 'chmod 755 .editor-server/server.py && cp /usr/bin/cat .editor-server/zed'`)).ok()

	// The RPC stays open beside more sessions than OpenSSH's server would allow.
	var sessions []*process
	message := make([]byte, 256<<10)
	_, _ = rand.Read(message)
	for range 12 {
		p, _ := l.feed(remote("env RUST_LOG=info .editor-server/zed"), string(message))
		sessions = append(sessions, p)
	}
	for _, p := range sessions {
		eventually(t, "the message to come back", func() bool { return p.stdout.String() == string(message) })
	}
	equal(t, "connections", len(having(l.trail(), "event", "connection.open")), 1)
	l.nothingRefused()
}

func TestEditorJetBrainsGateway(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	remote := func(command string) string {
		return run(t, l.openSSH("ssh", "-tt", editorHost, "$SHELL -lc '"+command+"'")).ok()
	}

	// Gateway parses this output, so a login shell must add nothing to it.
	equal(t, "the probe", remote(`test -t 1 && uname -s && echo $HOME`), "Linux\r\n/workspace")
	remote("mkdir -p .editor-server")
	l.uploadServer()
	// setsid takes the server out of reach of the terminal's hangup.
	report := remote("cd .editor-server; chmod +x server.py; setsid ./server.py >log 2>&1 </dev/null & until test -s log; do sleep 0.1; done; cat log")
	launch(t, l.openSSH("ssh", "-N", "-L", "./local:"+l.reported(report, "listening"), editorHost))
	l.reaches(report, proxy.Direct, "unix", l.awaitSocket("local"))
	l.nothingRefused()
}

func TestEditorsFindWhatTheyNeed(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	run(t, withInput(l.client("mia", "shop", "python3 -"), readFile(t, l.script("replay/needs.py")))).ok()

	// The daemon answers only after its session has closed, and through the /tmp of another.
	l.ssh("mia", "shop", `mkfifo /tmp/in /tmp/out; (read word </tmp/in; echo "got $word" >/tmp/out) >/dev/null 2>&1 &`).ok()
	eventually(t, "both sessions to close", func() bool { return len(having(l.trail(), "event", "session.close")) == 2 })
	equal(t, "the daemon's answer", l.ssh("mia", "shop", "echo it >/tmp/in; cat /tmp/out").ok(), "got it")
	l.nothingRefused()
}
