package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// patience only bounds a hang. No test depends on how long anything takes.
const patience = 60 * time.Second

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.2000s", part, text)
		}
	}
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func writeFile(t testing.TB, path, text string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

type buffer struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.String()
}

// process is a program that a test started. It is killed when the test ends.
type process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr buffer
	done           chan struct{}
	// seen is how much of stdout expect has passed.
	seen int
	// tty is the master side, for a process on a terminal.
	tty *os.File
}

func launch(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &p.stdout, &p.stderr, time.Second
	must(t, cmd.Start())
	p.watch(func() {})
	return p
}

func launchOnTerminal(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd, done: make(chan struct{})}
	var err error
	p.tty, err = pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80})
	must(t, err)
	t.Cleanup(func() { p.tty.Close() })
	p.watch(func() { _, _ = io.Copy(&p.stdout, p.tty) })
	return p
}

func (p *process) watch(readOutput func()) {
	go func() {
		defer close(p.done)
		readOutput()
		_ = p.cmd.Wait()
	}()
	p.t.Cleanup(func() {
		p.signal(syscall.SIGKILL)
		<-p.done
	})
}

func (p *process) signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

func (p *process) running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

func (p *process) wait() result {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		p.t.Fatalf("%q did not end\nstdout: %.2000s\nstderr: %.2000s", p.cmd.Args, p.stdout.String(), p.stderr.String())
	}
	return result{p.t, p.stdout.String(), p.stderr.String(), p.cmd.ProcessState.ExitCode()}
}

// expect waits for new output that matches.
func (p *process) expect(pattern string) {
	p.t.Helper()
	re := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		alive := p.running()
		fresh := p.stdout.String()[p.seen:]
		if at := re.FindStringIndex(fresh); at != nil {
			p.seen += at[1]
			return
		}
		if !alive || time.Now().After(deadline) {
			p.t.Fatalf("no %q in:\n%q\nstderr: %s", pattern, fresh, p.stderr.String())
		}
	}
}

func (p *process) press(keys string) {
	p.t.Helper()
	_, err := p.tty.WriteString(keys)
	must(p.t, err)
}

func (p *process) resize(rows, cols uint16) {
	p.t.Helper()
	must(p.t, pty.Setsize(p.tty, &pty.Winsize{Rows: rows, Cols: cols}))
}

type result struct {
	t              testing.TB
	stdout, stderr string
	code           int
}

func run(t testing.TB, cmd *exec.Cmd) result {
	t.Helper()
	return launch(t, cmd).wait()
}

// slowly is for a build, which takes longer than any test is patient for.
func slowly(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s", cmd.Args, err, stderr.String())
	}
	return strings.TrimSpace(string(output))
}

func withInput(cmd *exec.Cmd, input string) *exec.Cmd {
	cmd.Stdin = strings.NewReader(input)
	return cmd
}

// ok requires success, and returns the trimmed output.
func (r result) ok() string {
	r.t.Helper()
	if r.code != 0 {
		r.t.Fatalf("exit %d\nstdout: %.2000s\nstderr: %.2000s", r.code, r.stdout, r.stderr)
	}
	return strings.TrimSpace(r.stdout)
}

// fails requires an exit code, and words on stderr.
func (r result) fails(code int, words ...string) {
	r.t.Helper()
	if r.code != code {
		r.t.Errorf("exit %d, want %d\nstdout: %.2000s\nstderr: %.2000s", r.code, code, r.stdout, r.stderr)
	}
	contains(r.t, r.stderr, words...)
}

// object is one line of JSON.
type object map[string]any

func (o object) text(key string) string {
	text, _ := o[key].(string)
	return text
}

func objects(t testing.TB, lines string) (all []object) {
	t.Helper()
	for line := range strings.Lines(lines) {
		var o object
		if err := json.Unmarshal([]byte(line), &o); err != nil {
			t.Fatalf("%v in %q", err, line)
		}
		all = append(all, o)
	}
	return all
}

func (r result) objects() []object {
	r.t.Helper()
	return objects(r.t, r.ok())
}

// having keeps the objects with these keys and values, given in turn.
func having(all []object, pairs ...string) (kept []object) {
next:
	for _, o := range all {
		for i := 0; i < len(pairs); i += 2 {
			if o.text(pairs[i]) != pairs[i+1] {
				continue next
			}
		}
		kept = append(kept, o)
	}
	return kept
}
