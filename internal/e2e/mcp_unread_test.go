package e2e

import (
	"bufio"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const mcpGreeting = `{"jsonrpc":"2.0","id":"hello","method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`

// rawMCP starts `berth mcp` on pipes that only the test reads and writes.
func rawMCP(t *testing.T, cmd *exec.Cmd) (requests, answers *os.File) {
	stdin, requests, err := os.Pipe()
	must(t, err)
	answers, stdout, err := os.Pipe()
	must(t, err)
	cmd.Stdin, cmd.Stdout = stdin, stdout
	must(t, errors.Join(cmd.Start(), stdin.Close(), stdout.Close(), answers.SetReadDeadline(time.Now().Add(patience))))
	t.Cleanup(func() { _ = errors.Join(cmd.Process.Kill(), cmd.Wait(), requests.Close(), answers.Close()) })
	_, err = io.WriteString(requests, mcpGreeting)
	must(t, err)
	return requests, answers
}

// detectsRaces reports whether the binary has the race detector, whose shadow memory multiplies any growth.
func detectsRaces(t *testing.T) bool {
	info, err := buildinfo.ReadFile(os.Getenv("BERTH_TEST_BINARY"))
	must(t, err)
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func TestAnMCPClientThatNeverReadsIsHeldBack(t *testing.T) {
	needBinary(t)
	t.Parallel()
	const largeRead = `"method":"tools/call","params":{"name":"terminal_read","arguments":{"id":"TASK","max_bytes":131072}}`
	allowedKiB := float64(48 << 10) // the copies and the garbage of one large answer come on top of the limit
	if detectsRaces(t) {
		allowedKiB *= 4
	}
	for name, request := range map[string]string{
		"pings":       `"method":"ping"`,
		"lists":       `"method":"tools/list"`,
		"bad calls":   `"method":"tools/call","params":{"name":"` + strings.Repeat("x", 100<<10) + `"}`,
		"large reads": largeRead,
		"cancels":     largeRead + "}\n" + `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"#"}`,
	} {
		for _, door := range []string{"ssh", "admin.sock"} {
			t.Run(name+" by "+door, func(t *testing.T) {
				s := prepare(t, "[limits]\nbuffered_bytes = \"8MiB\"\n")
				daemon := s.command("serve")
				daemon.Env = append(daemon.Env, "GOGC=50") // or garbage would hide what is held
				s.startWith(daemon)
				task := s.ssh("mia", "shop", "berth run --background -- printf %0200000d 0 | tr 0 '<'").ok()
				s.berth("wait", task).ok()
				client := s.command("mcp", "--workspace", "shop")
				if door == "ssh" {
					client = s.client("coder", "shop", "berth mcp")
				}
				peak := func() float64 { return procNumber(s.daemon.cmd.Process.Pid, "status", "VmHWM:") }
				before := peak()
				requests, _ := rawMCP(t, client)
				request := strings.Replace(request, "TASK", task, 1)
				var err error
				// The pauses let the daemon keep up, so that the test sees any growth early.
				for id := 0; err == nil && peak()-before < allowedKiB; time.Sleep(time.Millisecond) {
					var some strings.Builder
					for ; some.Len() < 4<<10; id++ {
						// Long IDs fill the buffers on the way sooner.
						some.WriteString(strings.ReplaceAll(`{"jsonrpc":"2.0","id":"#",`+request+"}\n", "#", fmt.Sprintf("%0200d", id)))
					}
					must(t, requests.SetWriteDeadline(time.Now().Add(2*time.Second)))
					_, err = io.WriteString(requests, some.String())
				}
				t.Logf("the daemon grew by %.0f MiB", (peak()-before)/1024)
				if !errors.Is(err, os.ErrDeadlineExceeded) || peak()-before >= allowedKiB {
					s.stop(syscall.SIGKILL) // it may be growing still
					t.Fatalf("the client was not held back: %v", err)
				}
				s.ssh("mia", "shop", "true").ok()
			})
		}
	}
}

func TestAnMCPClientThatReadsIsServedBesideItsWaitingCalls(t *testing.T) {
	t.Parallel()
	const waiting, quick = 64, 2000
	s := serve(t, "[limits]\nbuffered_bytes = \"4MiB\"\n")
	task := s.ssh("mia", "shop", "berth run --background -- sleep 300").ok()
	requests, answers := rawMCP(t, s.client("mia", "shop", "berth mcp"))
	var all strings.Builder
	for id := range waiting {
		fmt.Fprintf(&all, `{"jsonrpc":"2.0","id":"w%d","method":"tools/call","params":{"name":"terminal_wait","arguments":{"id":%q,"wait_seconds":600}}}`+"\n", id, task)
	}
	for id := range quick {
		fmt.Fprintf(&all, `{"jsonrpc":"2.0","id":%d,"method":"ping"}`+"\n", id)
	}
	go io.WriteString(requests, all.String()) //nolint:errcheck // answers would be missing
	lines := bufio.NewReader(answers)
	expect := func(n int, part string) {
		for range n {
			line, err := lines.ReadString('\n')
			must(t, err)
			contains(t, line, part)
		}
	}
	expect(1, `"id":"hello"`)
	expect(quick, `"result":{}`)
	s.berth("close", task).ok()
	expect(waiting, `"state":"ended"`)
}
