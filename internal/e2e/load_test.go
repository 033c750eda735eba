//go:build load

package e2e

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/berth-ssh/berth/audit"
)

// The tests of `make load`. They compare two measurements of one run, and are bounded by their counts.

func command(client *ssh.Client, text string) error {
	session, err := client.NewSession()
	if err != nil {
		return err
	}
	defer session.Close()
	output, err := session.CombinedOutput(text + "; echo done")
	if err == nil && string(output) != "done\n" {
		err = fmt.Errorf("printed %q", output)
	}
	return err
}

func medianOf(measure func() time.Duration) time.Duration {
	times := make([]time.Duration, 1001)
	for i := range times {
		times[i] = measure()
	}
	return median(times)
}

func atMost(t *testing.T, what string, got, base time.Duration, ratio float64) {
	t.Helper()
	t.Logf("%s: %v against %v, a ratio of %.2f", what, got, base, float64(got)/float64(base))
	if float64(got) > ratio*float64(base) {
		t.Errorf("%s: the ratio is over %v", what, ratio)
	}
}

func TestLoadAThousandWorkspaces(t *testing.T) {
	const workspaces, connections, warmUp, commands, workers = 1000, 2000, 200_000, 100_000, 8
	s := serve(t, withMetrics)
	s.berth("user", "add", "bot", "--role", "agent", "--key", "stranger.pub", "--workspaces", "w*", "--max-workspaces", "1000").ok()
	daemon := s.daemon.cmd.Process.Pid
	signer := ssh.PublicKeys(s.signer("stranger"))
	var clients []*ssh.Client
	grow := func(to int) {
		for len(clients) < to {
			client, err := s.handshake(s.connect(), fmt.Sprint("w", len(clients)%workspaces), signer)
			must(t, err)
			must(t, command(client, "/bin/true"))
			clients = append(clients, client)
		}
	}
	one := func() time.Duration {
		start := time.Now()
		must(t, command(clients[0], "/bin/true"))
		return time.Since(start)
	}
	grow(10)
	amongTen := medianOf(one)
	grow(connections)
	time.Sleep(settling)
	equal(t, "running workspaces", s.metric(`berth_workspaces{state="running"}`), workspaces)
	equal(t, "connections", s.metric("berth_connections"), connections)
	atMost(t, "a command among 1,000 workspaces and among 10", medianOf(one), amongTen, 1.5)

	type holdings struct {
		descriptors, goroutines, cgroups int
		daemonMiB, allMiB                float64
	}
	measure := func() holdings {
		time.Sleep(settling)
		return holdings{descriptors(t, s), int(s.metric("go_goroutines")), s.sessionGroups(), pssKiB(daemon) / 1024, pssKiB(family(daemon)...) / 1024}
	}
	runCommands := func(commands int64) {
		var next, failed atomic.Int64
		var running sync.WaitGroup
		start := time.Now()
		for range workers {
			running.Go(func() {
				for i := next.Add(1); i <= commands; i = next.Add(1) {
					if err := command(clients[i%connections], "/bin/true"); err != nil && failed.Add(1) < 10 {
						t.Errorf("command %d: %v", i, err)
					}
				}
			})
		}
		running.Wait()
		t.Logf("%d commands in %v; %d failed", commands, time.Since(start).Round(time.Second), failed.Load())
	}
	fresh := measure()
	// Go's collector builds its tables when it first runs, which in a guest is after some 120 commands.
	runCommands(warmUp)
	before := measure()
	runCommands(commands)
	after := measure()
	t.Logf("new: %+v\nbefore: %+v\nafter: %+v", fresh, before, after)
	const comeAndGo = 8 // keepalive probes, and the scrape itself
	if after.descriptors > fresh.descriptors+comeAndGo || after.goroutines > fresh.goroutines+connections/10 || after.cgroups != fresh.cgroups {
		t.Error("something was not given back")
	}
	if after.daemonMiB > 1.05*fresh.daemonMiB {
		t.Error("the daemon's memory is not back where it began")
	}
	if after.allMiB > 1.05*before.allMiB || after.allMiB > 3*workspaces {
		t.Error("memory was not given back")
	}
	t.Logf("`list --all` took %v, and `workspace list` %v", timed(t, s.command("list", "--all")), timed(t, s.command("workspace", "list")))
	s.stop(syscall.SIGTERM)
	start := time.Now()
	s.start()
	t.Logf("the next daemon took them over in %v", time.Since(start))
	equal(t, "adopted workspaces", s.metric(`berth_workspaces{state="running"}`), workspaces)
}

func TestLoadAMillionRecords(t *testing.T) {
	withRecords := func(records int) *server {
		s := prepare(t, "")
		trail, err := audit.Open(filepath.Join(s.state, "audit"), audit.Options{})
		must(t, err)
		for i := range records / 2 {
			open := audit.Record{Event: "session.open", User: "coder", Role: "agent", Workspace: "shop", Kind: "command", Session: fmt.Sprint(i)}
			must(t, trail.Append(open, audit.Routine))
			must(t, trail.Append(open.Closing("exited"), audit.Routine))
		}
		must(t, trail.Close())
		s.start()
		return s
	}
	small, large := withRecords(100_000), withRecords(1_000_000)
	// The two take turns, and the small one does ten times the work, so that both meet the same noise.
	compare := func(what string, measure func(*server) time.Duration) {
		var tenSmall, oneLarge []time.Duration
		for range 7 {
			var sum time.Duration
			for range 10 {
				sum += measure(small)
			}
			tenSmall, oneLarge = append(tenSmall, sum), append(oneLarge, measure(large))
		}
		const linearAndNoise = 1.1
		atMost(t, what+" at a million records, and ten times at a tenth", median(oneLarge), median(tenSmall), linearAndNoise)
	}
	compare("start-up", func(s *server) time.Duration {
		s.stop(syscall.SIGKILL)
		start := time.Now()
		s.start()
		return time.Since(start)
	})
	compare("audit verify", func(s *server) time.Duration { return timed(t, s.command("audit", "verify")) })
	compare("list", func(s *server) time.Duration { return timed(t, s.command("list", "--all")) })
}

func TestLoadANoisyNeighbour(t *testing.T) {
	s := serve(t, "")
	echo := echoer(t, s.client("mia", "shop"))
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	must(t, err)
	defer null.Close()
	unread, neverRead := io.Pipe()
	defer unread.Close()
	for _, c := range []struct {
		name   string
		args   []string
		output io.Writer
	}{
		{"burns CPU", []string{"for i in 1 2 3 4 5 6 7 8; do timeout 60 sh -c 'while :; do :; done' & done; wait"}, null},
		{"floods a pipe", []string{"timeout 60 yes"}, null},
		{"floods a terminal", []string{"-tt", "timeout 60 yes"}, null},
		{"floods the gate", []string{"timeout 60 sh -c 'while :; do /bin/true; done'"}, null},
		{"never reads", []string{"timeout 60 yes"}, neverRead},
	} {
		quiet := medianOf(echo)
		noisy := s.client("mia", "scratch-1", c.args...)
		noisy.Stdout, noisy.WaitDelay = c.output, time.Second
		must(t, noisy.Start())
		eventually(t, "the neighbour", func() bool {
			return slices.ContainsFunc(strings.Fields(s.berth("list").stdout), func(word string) bool { return word == "scratch-1" })
		})
		atMost(t, "echo beside a workspace that "+c.name, medianOf(echo), quiet, 5)
		must(t, noisy.Process.Kill())
		s.berth("workspace", "stop", "scratch-1").ok()
		if c.output == neverRead {
			unread.Close()
		}
		_ = noisy.Wait()
	}
}
