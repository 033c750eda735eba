package e2e

import (
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"
)

// team is the users of most tests. "stranger" has a key and no account.
const team = `
[users.ada]
role = "operator"
keys_file = "ada.pub"

[users.mia]
role = "member"
keys_file = "mia.pub"
workspaces = ["shop", "scratch-*"]

[users.coder]
role = "agent"
owner = "mia"
keys_file = "coder.pub"
workspaces = ["shop"]
`

// server is a daemon on loopback with a directory of its own.
type server struct {
	t          testing.TB
	dir, state string
	binary     string
	// flags go on every berth command.
	flags   []string
	daemon  *process
	address string
	// onCluster makes its workspaces pods. kubernetes is more for that table.
	onCluster  bool
	kubernetes string
}

// prepare lays out a server that has not started. config follows the team's users.
func prepare(t testing.TB, config string) *server {
	t.Helper()
	needBinary(t)
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	s := &server{t: t, binary: binary, dir: dir, state: filepath.Join(dir, "state"), flags: []string{"--config", filepath.Join(dir, "berth.toml")}}
	s.onCluster = cluster != ""
	for _, user := range []string{"ada", "mia", "coder", "stranger"} {
		s.makeKey(user)
	}
	s.configure(team + config)
	return s
}

func serve(t testing.TB, config string) *server {
	t.Helper()
	s := prepare(t, config)
	s.start()
	return s
}

func (s *server) path(name string) string { return filepath.Join(s.dir, name) }

func (s *server) makeKey(name string, options ...string) {
	s.t.Helper()
	run(s.t, exec.Command("ssh-keygen", append([]string{"-q", "-t", "ed25519", "-N", "", "-f", s.path(name)}, options...)...)).ok()
}

func (s *server) configure(config string) {
	writeFile(s.t, s.path("berth.toml"), "listen = \"127.0.0.1:0\"\nstate_dir = \"state\"\n"+s.withBackend(config))
}

// command is berth on the host, with a home of its own.
func (s *server) command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.binary, slices.Concat(s.flags, args)...)
	cmd.Env = append(clusterEnv(), "PATH=/usr/bin:/bin", "HOME="+s.dir, "GORACE=atexit_sleep_ms=0", "DAEMON_ONLY=secret")
	cmd.Dir = s.dir
	return cmd
}

func (s *server) berth(args ...string) result {
	s.t.Helper()
	return run(s.t, s.command(args...))
}

func (s *server) start() {
	s.t.Helper()
	s.startWith(s.command("serve"))
}

var listening = regexp.MustCompile(`msg=listening address=(\S+)`)

func (s *server) startWith(cmd *exec.Cmd) {
	s.t.Helper()
	daemon := launch(s.t, cmd)
	s.daemon = daemon
	s.t.Cleanup(func() {
		if daemon.running() {
			daemon.signal(syscall.SIGINT)
			daemon.wait().ok()
			s.leftNothing()
			if _, err := os.Stat(s.etcCopies()); err == nil {
				s.t.Errorf("left behind: %s", s.etcCopies())
			}
		} else if _, err := os.Stat(s.etcCopies()); s.daemon == daemon && (err == nil || len(s.leftovers()) > 0) {
			s.start() // only a daemon can clear away what a killed one left
		}
		if log := daemon.stderr.String(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") || s.t.Failed() {
			s.t.Errorf("the daemon's log:\n%.8000s", log)
		}
	})
	eventually(s.t, "the daemon to listen", func() bool { return listening.MatchString(s.log()) || !daemon.running() })
	s.skipIfNotInPods()
	if !daemon.running() {
		s.t.Fatal("the daemon ended")
	}
	s.address = listening.FindStringSubmatch(s.log())[1]
}

func (s *server) log() string { return s.daemon.stderr.String() }

func (s *server) stop(signal syscall.Signal) result {
	s.t.Helper()
	s.daemon.signal(signal)
	return s.daemon.wait()
}

// reload writes a whole new configuration, and waits for the daemon's answer.
func (s *server) reload(config string) {
	s.t.Helper()
	answers := func() int { return strings.Count(s.log(), `msg="reload`) }
	before := answers()
	s.configure(config)
	s.daemon.signal(syscall.SIGHUP)
	eventually(s.t, "the reload", func() bool { return answers() > before })
	s.skipIfNotInPods()
}

// leftovers are the cgroups and run directories of this server's containers, or its pods.
func (s *server) leftovers() (paths []string) {
	if s.onCluster {
		return s.pods()
	}
	sum := sha256.Sum256([]byte(s.state))
	for _, pattern := range []string{"/sys/fs/cgroup/berth-%x", "/sys/fs/cgroup/*/berth-%x", "/run/berth/%x"} {
		matches, _ := filepath.Glob(fmt.Sprintf(pattern, sum[:6]))
		paths = append(paths, matches...)
	}
	return paths
}

// etcCopies last as long as the daemon, and its containers.
func (s *server) etcCopies() string {
	return fmt.Sprintf("/run/berth/etc-%.6x", sha256.Sum256([]byte(s.state)))
}

func (s *server) leftNothing() {
	s.t.Helper()
	if paths := s.leftovers(); len(paths) > 0 {
		s.t.Errorf("left behind: %v", paths)
	}
}

// client is OpenSSH's ssh, signing in with user's key. args are options, then the command if any.
func (s *server) client(user, workspace string, args ...string) *exec.Cmd {
	host, port, _ := net.SplitHostPort(s.address)
	cmd := exec.Command("ssh", append([]string{
		"-F", "none", "-p", port, "-l", workspace, "-i", s.path(user), "-o", "IdentitiesOnly=yes", "-o", "BatchMode=yes",
		"-o", "StrictHostKeyChecking=yes", "-o", "UserKnownHostsFile=" + filepath.Join(s.state, "known_hosts"),
		"-o", "LogLevel=ERROR", host,
	}, args...)...)
	cmd.Env = []string{"PATH=/usr/bin:/bin", "TERM=xterm-256color"}
	return cmd
}

func (s *server) ssh(user, workspace string, args ...string) result {
	s.t.Helper()
	return run(s.t, s.client(user, workspace, args...))
}

// hold opens a session that lasts until something ends it.
func (s *server) hold(user, workspace string) *process {
	s.t.Helper()
	p := launch(s.t, s.client(user, workspace, "echo ready; exec sleep 300"))
	p.expect("ready")
	return p
}

// shell opens an interactive shell in shop, and waits for its prompt.
func (s *server) shell(user string, options ...string) *process {
	s.t.Helper()
	p := launchOnTerminal(s.t, s.client(user, "shop", options...))
	p.expect(`~ \$ `)
	return p
}

func (s *server) signer(user string) ssh.Signer {
	s.t.Helper()
	signer, err := ssh.ParsePrivateKey([]byte(readFile(s.t, s.path(user))))
	must(s.t, err)
	return signer
}

// handshake signs in with Go's client, which can send what OpenSSH's will not.
func (s *server) handshake(conn net.Conn, workspace string, auth ...ssh.AuthMethod) (*ssh.Client, error) {
	s.t.Cleanup(func() { conn.Close() })
	c, channels, requests, err := ssh.NewClientConn(conn, s.address,
		&ssh.ClientConfig{User: workspace, Auth: auth, HostKeyCallback: ssh.InsecureIgnoreHostKey()})
	if err != nil {
		return nil, err
	}
	return ssh.NewClient(c, channels, requests), nil
}

func (s *server) connect() net.Conn {
	s.t.Helper()
	conn, err := net.Dial("tcp", s.address)
	must(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	return conn
}

func (s *server) dial(user string) *ssh.Client {
	s.t.Helper()
	client, err := s.handshake(s.connect(), "shop", publicKey(s, user))
	must(s.t, err)
	return client
}

func (s *server) trail() []object {
	s.t.Helper()
	return s.berth("audit", "show", "--json").objects()
}

// recorded waits for a record with these keys and values, and returns all such.
func (s *server) recorded(pairs ...string) (records []object) {
	s.t.Helper()
	eventually(s.t, fmt.Sprint("a record with ", pairs), func() bool {
		records = having(s.trail(), pairs...)
		return len(records) > 0
	})
	return records
}

// balanced checks that the trail verifies, and that every open has exactly one close. The daemon has stopped.
func (s *server) balanced() {
	s.t.Helper()
	s.berth("audit", "verify").ok()
	trail := s.trail()
	for _, noun := range []string{"session", "connection"} {
		opens := having(trail, "event", noun+".open")
		equal(s.t, noun+" closes", len(having(trail, "event", noun+".close")), len(opens))
		for _, open := range opens {
			equal(s.t, "closes of "+open.text(noun), len(having(trail, "event", noun+".close", noun, open.text(noun))), 1)
		}
	}
	equal(s.t, "forward closes", len(having(trail, "event", "forward.close")), len(having(trail, "event", "forward.open")))
	equal(s.t, "workspace stops", len(having(trail, "event", "workspace.stop")), len(having(trail, "event", "workspace.start")))
}

func (s *server) stateOf(workspace string) string {
	s.t.Helper()
	for _, row := range having(s.berth("workspace", "list", "--json").objects(), "name", workspace) {
		return row.text("state")
	}
	return "absent"
}

func (s *server) home(workspace string) string {
	return filepath.Join(s.storage(workspace), "home")
}

// firstID is the start of a workspace's host uids.
func (s *server) firstID(workspace string) uint32 {
	s.t.Helper()
	info, err := os.Stat(s.home(workspace))
	must(s.t, err)
	return info.Sys().(*syscall.Stat_t).Uid - 1000
}

// processesOf finds the live processes of the host with this uid, in this server's cgroups.
func (s *server) processesOf(uid uint32) (pids []int) {
	if s.onCluster {
		return s.processesInPod(uid == s.firstID("shop"))
	}
	sum := sha256.Sum256([]byte(s.state))
	paths, _ := filepath.Glob("/proc/[0-9]*")
	for _, path := range paths {
		status, _ := os.ReadFile(path + "/status")
		groups, _ := os.ReadFile(path + "/cgroup")
		if strings.Contains(string(status), fmt.Sprintf("\nUid:\t%d\t", uid)) && !strings.Contains(string(status), "\nState:\tZ") &&
			strings.Contains(string(groups), fmt.Sprintf("/berth-%x/", sum[:6])) {
			var pid int
			_, _ = fmt.Sscanf(path, "/proc/%d", &pid)
			pids = append(pids, pid)
		}
	}
	return pids
}

func publicKey(s *server, user string) ssh.AuthMethod { return ssh.PublicKeys(s.signer(user)) }

func (s *server) inbox() []object {
	s.t.Helper()
	return s.berth("inbox", "--json").objects()
}

// request waits until something is in the inbox, and requires that it is alone there.
func (s *server) request() object {
	s.t.Helper()
	var requests []object
	eventually(s.t, "a request", func() bool {
		requests = s.inbox()
		return len(requests) > 0
	})
	if len(requests) != 1 {
		s.t.Fatalf("more than one request: %v", requests)
	}
	return requests[0]
}

// session is a row of `berth list --all`, or nil.
func (s *server) session(id string) object {
	s.t.Helper()
	for _, row := range having(s.berth("list", "--all", "--json").objects(), "id", id) {
		return row
	}
	return nil
}

func (s *server) exists(path string) bool {
	_, err := os.Lstat(filepath.Join(s.home("shop"), path))
	return err == nil
}
