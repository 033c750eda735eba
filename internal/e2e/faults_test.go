package e2e

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
)

// setting is a number from the environment. `make faults` raises the defaults.
func setting(name string, otherwise int) int {
	if n, err := strconv.Atoi(os.Getenv(name)); err == nil {
		return n
	}
	return otherwise
}

// sessionGroups counts the cgroups of this server's sessions.
func (s *server) sessionGroups() (n int) {
	sum := sha256.Sum256([]byte(s.state))
	for _, tree := range []string{"", "unified/"} {
		groups, _ := filepath.Glob(fmt.Sprintf("/sys/fs/cgroup/%sberth-%x/*/sessions/*/cgroup.procs", tree, sum[:6]))
		n += len(groups)
	}
	return n
}

func TestFaultTheDaemonIsKilledUnderLoad(t *testing.T) {
	t.Parallel()
	kills, seed := setting("BERTH_KILLS", 6), setting("BERTH_SEED", 1)
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	s := serve(t, withStandIns+"[limits]\ntask_output = \"64MiB\"\n[terminals]\nscrollback = \"64MiB\"\nlimit = 200\n[agents]\napproval_wait = \"200ms\"\n").installStandIns()
	const count = "i=0; until test -e stop; do for n in 1 2 3 4 5 6 7 8; do echo $((i+=1)); done; /bin/sleep .005; done; echo last $i"
	counters := []string{s.ssh("coder", "shop", "berth run --background -- "+count).ok(), s.ssh("coder", "shop", "berth open -- "+count).ok()}
	s.put("job", "#!/bin/sh\nkubectl delete ns gate\n")
	coder, mia := publicKey(s, "coder"), publicKey(s, "mia")
	s.ssh("mia", "scratch-1", "true").ok()
	held := descriptors(t, s)

	for range kills {
		var load sync.WaitGroup
		address := s.address
		// Each worker goes on until the daemon is gone.
		work := func(auth ssh.AuthMethod, workspace string, step func(run func(string) string)) {
			load.Go(func() {
				client, err := ssh.Dial("tcp", address, &ssh.ClientConfig{User: workspace, Auth: []ssh.AuthMethod{auth}, HostKeyCallback: ssh.InsecureIgnoreHostKey()})
				for err == nil {
					step(func(command string) string {
						var session *ssh.Session
						if session, err = client.NewSession(); err != nil {
							client.Close()
							return ""
						}
						defer session.Close()
						output, _ := session.Output(command)
						return string(output)
					})
				}
			})
		}
		work(coder, "shop", func(run func(string) string) { run("echo ran >>ran; /bin/true") })
		work(coder, "shop", func(run func(string) string) { run("kubectl delete ns text") })
		work(coder, "shop", func(run func(string) string) { run("./job") })
		work(mia, "shop", func(run func(string) string) { run("berth wait " + run("berth open -- /bin/true")) })
		work(mia, "scratch-1", func(run func(string) string) { run("true"); run("berth workspace stop scratch-1") })
		work(mia, "shop", func(run func(string) string) {
			if _, rest, found := strings.Cut(run("berth inbox --json"), `"id":"`); found && len(rest) > 10 {
				run("berth approve " + rest[:10])
			}
		})
		time.Sleep(time.Duration(random.Int64N(int64(600 * time.Millisecond)))) // the moment is the fault
		s.stop(syscall.SIGKILL)
		load.Wait()
		s.start()
		s.berth("audit", "verify").ok()
		for _, id := range counters {
			equal(t, "the state of a counter", s.session(id).text("state"), "running")
		}
	}

	s.ssh("mia", "shop", "touch stop").ok()
	for _, id := range counters {
		s.berth("wait", id).ok()
		lines := strings.Split(s.berth("read", id, "--plain", "--follow").ok(), "\n")
		for i, line := range lines[:len(lines)-1] {
			if line != fmt.Sprint(i+1) {
				t.Fatalf("seed %d: line %d is %q", seed, i+1, line)
			}
		}
		equal(t, "the last line", lines[len(lines)-1], fmt.Sprint("last ", len(lines)-1))
	}
	s.ssh("mia", "scratch-1", "true").ok()
	eventually(t, "every session's cgroup to go", func() bool { return s.sessionGroups() == 0 })
	eventually(t, "the descriptors to be closed", func() bool { return descriptors(t, s) <= held })
	kept, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.processesOf(s.firstID("shop"))[0]))
	must(t, err)
	equal(t, fmt.Sprint("the guest, with ", len(kept), " descriptors, keeps none of a session"), len(kept) <= 12, true)

	s.stop(syscall.SIGINT)
	s.leftNothing()
	s.balanced()
	trail := s.trail()
	ran, _ := os.ReadFile(s.home("shop") + "/ran")
	opened, granted, used := len(having(trail, "event", "session.open", "user", "coder")), len(having(trail, "event", "approval.granted")), strings.Count(s.calls(), "\n")
	t.Logf("seed %d: %d kills, %d records, %d approvals given, %d used", seed, kills, len(trail), granted, used)
	equal(t, "no command ran without its record", strings.Count(string(ran), "\n") <= opened, true)
	equal(t, "no approval was used twice", used <= granted, true)
}

func TestFaultTheGuestIsKilled(t *testing.T) {
	t.Parallel()
	s := serve(t, withStandIns).installStandIns()
	s.put("job", "#!/bin/sh\nterraform destroy\n")
	clients := []*process{s.hold("mia", "shop"), s.shell("mia"), s.agent("./job")}
	clients[2].held()
	task := s.ssh("coder", "shop", "berth run --background -- sleep 300").ok()
	must(t, syscall.Kill(s.processesOf(s.firstID("shop"))[0], syscall.SIGKILL))
	for _, client := range append(clients, s.agent("berth wait "+task)) {
		r := client.wait()
		equal(t, "exit code", r.code, 125)
		contains(t, r.stdout+r.stderr, "the container of shop ended unexpectedly; connect again")
	}
	s.ssh("mia", "shop", "test -e job").ok()
	s.stop(syscall.SIGINT)
	s.balanced()
}

// cutConn ends a connection without a word, once it has carried so many bytes toward the server.
type cutConn struct {
	net.Conn
	left *atomic.Int64
}

func (c cutConn) Write(p []byte) (int, error) {
	if over := -c.left.Add(-int64(len(p))); over > 0 {
		_, _ = c.Conn.Write(p[:max(0, int64(len(p))-over)])
		_ = c.Conn.(*net.TCPConn).SetLinger(0)
		c.Close()
		return 0, net.ErrClosed
	}
	return c.Conn.Write(p)
}

// The cuts fall all through the key exchange, the sign-in, the requests, a hold, the input and the close.
func TestFaultAClientVanishesInEachPhase(t *testing.T) {
	t.Parallel()
	s := serve(t, withMetrics+withStandIns+"[terminals]\ndetach_grace = \"0s\"\n[agents]\napproval_wait = \"20ms\"\n").installStandIns()
	visit := func(user, command string, terminal bool, bytes int64) (used int64) {
		conn := cutConn{s.connect(), new(atomic.Int64)}
		conn.left.Store(bytes)
		defer conn.Close()
		if client, err := s.handshake(conn, "shop", publicKey(s, user)); err == nil {
			if session, err := client.NewSession(); err == nil {
				session.Stdin = strings.NewReader(strings.Repeat(" ", 200) + "\nexit\n")
				if terminal {
					_ = session.RequestPty("xterm", 24, 80, nil)
				}
				if command != "" {
					_ = session.Run(command)
				} else if session.Shell() == nil {
					_ = session.Wait()
				}
			}
		}
		return bytes - conn.left.Load()
	}
	visit("coder", "cat", false, 1<<20)
	goroutines := s.metric("go_goroutines")
	for _, c := range []struct {
		user, command string
		terminal      bool
	}{{"coder", "cat", false}, {"coder", "terraform destroy", false}, {"coder", "berth mcp", false}, {"mia", "", true}} {
		whole := visit(c.user, c.command, c.terminal, 1<<20)
		for cut, step := whole, int64(24); cut > 0; cut, step = cut-step, step*9/8 {
			visit(c.user, c.command, c.terminal, cut)
		}
	}
	eventually(t, "every session's cgroup to go", func() bool { return s.sessionGroups() == 0 })
	eventually(t, "the goroutines to end", func() bool { return s.metric("go_goroutines") <= goroutines })
	equal(t, "the request waits", s.request().text("command"), "terraform destroy")
	s.stop(syscall.SIGINT)
	s.balanced()
}

// It sets the machine's clock, so it runs only in the virtual machine of `make faults`.
func TestFaultTheClockJumps(t *testing.T) {
	inVirtualMachine(t, "berth.disposable")
	const config = withStandIns + "max_lifetime = \"10h\"\n[workspaces.scratch-1]\ndelete_after = \"1h\"\n"
	s := serve(t, config).installStandIns()
	s.ssh("mia", "scratch-1", "true").ok()
	s.berth("workspace", "stop", "scratch-1").ok()
	terminal, task := s.terminal("mia"), s.ssh("coder", "shop", "berth run --background -- sleep 3000").ok()
	s.stop(syscall.SIGKILL)
	s.start()
	const year = 365 * 24 * time.Hour
	for _, jump := range []time.Duration{year, -2 * year, year} {
		held := s.agent("terraform destroy")
		id := held.held()
		must(t, syscall.Settimeofday(new(syscall.NsecToTimeval(time.Now().Add(jump).UnixNano()))))
		s.reload(team + config) // which looks at every deadline
		s.berth("approve", id).ok()
		held.wait().ok()
		equal(t, "states", s.session(terminal).text("state")+s.session(task).text("state")+s.stateOf("scratch-1"), "runningrunningstopped")
		s.ssh("coder", "shop", "berth run --timeout 1s -- sleep 300").fails(124)
	}
	s.stop(syscall.SIGINT)
	s.balanced()
}
