package journal

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/redact"
)

const (
	markerPrefix = "\x1b]" + markerCode

	token    = "T0KEN"
	secret   = "s3cr3t; 100%=$value"
	pem      = "first-secret-line\nsecond-secret-line"
	bashrc   = "../../container/internal/rootfs/bashrc.sh"
	patience = 30 * time.Second
)

var (
	ada   = Typist{"ada", "person"}
	coder = Typist{"coder", "agent"}
)

func secrets() *redact.Set { return redact.New(map[string]string{"S": secret, "PEM": pem}) }

func redactText(text string) string {
	out, _, _ := secrets().Append(nil, []byte(text), true)
	return string(out)
}

// summary is an entry as tests expect it: "shell 0: true", with "-" for no exit code.
func summary(e Entry) string {
	exit := "-"
	if e.Exit != nil {
		exit = fmt.Sprint(*e.Exit)
	}
	return fmt.Sprintf("%s %s: %s", e.Source, exit, e.Command)
}

// collector keeps a Tracker's entries.
type collector struct {
	t       *testing.T
	changed chan struct{}

	mu      sync.Mutex
	entries []Entry
	output  []byte
}

func newCollector(t *testing.T) *collector { return &collector{t: t, changed: make(chan struct{}, 1)} }

func (c *collector) change(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func (c *collector) add(e Entry) { c.change(func() { c.entries = append(c.entries, e) }) }

func (c *collector) until(what string, done func() bool) {
	c.t.Helper()
	deadline := time.After(patience)
	for {
		c.mu.Lock()
		ok := done()
		c.mu.Unlock()
		if ok {
			return
		}
		select {
		case <-c.changed:
		case <-deadline:
			c.mu.Lock()
			defer c.mu.Unlock()
			c.t.Fatalf("no %s in %q\nentries: %+v", what, c.output, c.entries)
		}
	}
}

// entry waits for a command's entry.
func (c *collector) entry(command string) (found Entry) {
	c.t.Helper()
	c.until("entry for "+command, func() bool {
		at := slices.IndexFunc(c.entries, func(e Entry) bool { return e.Command == command })
		if at >= 0 {
			found = c.entries[at]
		}
		return at >= 0
	})
	return found
}

// want compares all the entries, in the order in which their commands began.
func (c *collector) want(want ...string) {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	slices.SortStableFunc(c.entries, byTime)
	var got []string
	for _, e := range c.entries {
		got = append(got, summary(e))
		if e.Reconstructed != (e.Source == sourceTyped) || strings.Contains(e.Tail, token) {
			c.t.Errorf("bad entry %+v", e)
		}
	}
	if !slices.Equal(got, want) {
		c.t.Errorf("entries:\n got %q\nwant %q\noutput %q", got, want, c.output)
	}
}

// console is a real program on a PTY, wired to a Tracker as a session wires it.
type console struct {
	*collector
	home    string
	master  *os.File
	tracker *Tracker // replaced under feeding
	feeding sync.Mutex
	seen    int // how much of the output has been waited for
}

func start(t *testing.T, home string, env []string, argv ...string) *console {
	t.Helper()
	c := &console{collector: newCollector(t), home: home}
	c.tracker = NewTracker(token, ada, redactText, c.add)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = home
	cmd.Env = append([]string{"HOME=" + home, "PATH=/usr/bin:/bin:" + os.Getenv("PATH"), "TERM=xterm", "LANG=C.UTF-8",
		"INPUTRC=/dev/null", "PYTHON_BASIC_REPL=1"}, env...)
	var err error
	if c.master, err = pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80}); err != nil {
		t.Fatal(err)
	}
	var reader sync.WaitGroup
	reader.Go(func() {
		redactor := secrets().ForTerminal().NewWriter(c)
		buffer := make([]byte, 4096)
		for {
			n, err := c.master.Read(buffer)
			if err != nil {
				return
			}
			_, _ = redactor.Write(buffer[:n])
		}
	})
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		c.master.Close()
		reader.Wait()
		c.tracker.Close()
	})
	return c
}

// startBash runs bash with the host image's start-up file, and then rc as ~/.bashrc.
func startBash(t *testing.T, rc string) *console {
	t.Helper()
	c := startBashWith(t, rc, TokenVariable+"="+token)
	c.prompt()
	return c
}

func startBashWith(t *testing.T, rc string, env ...string) *console {
	t.Helper()
	system, err := os.ReadFile(bashrc)
	if err != nil {
		t.Fatal(err)
	}
	home := t.TempDir()
	// What the machine's own /etc/bash.bashrc has set is not in a workspace.
	rc = "unset PROMPT_COMMAND PS0\n" + string(system) + "\nPS1='sh$ '\n" + rc + "\n"
	if err := os.WriteFile(filepath.Join(home, ".bashrc"), []byte(rc), 0o600); err != nil {
		t.Fatal(err)
	}
	return start(t, home, env, "bash")
}

func (c *console) Write(p []byte) (int, error) {
	c.feeding.Lock()
	defer c.feeding.Unlock()
	c.tracker.Output(p)
	c.change(func() { c.output = append(c.output, p...) })
	return len(p), nil
}

// restart replaces the Tracker, as a new daemon does.
func (c *console) restart() {
	c.feeding.Lock()
	defer c.feeding.Unlock()
	c.tracker.Close()
	c.tracker = NewTracker(token, ada, redactText, c.add)
}

func (c *console) sendAs(who Typist, keys string) {
	c.t.Helper()
	modes, err := unix.IoctlGetTermios(int(c.master.Fd()), unix.TCGETS)
	if err != nil {
		c.t.Fatal(err)
	}
	hidden := modes.Lflag&(unix.ICANON|unix.ECHO) == unix.ICANON
	c.tracker.Input(who, []byte(keys), hidden, func() string { return "/typed" })
	if _, err := c.master.WriteString(keys); err != nil {
		c.t.Fatal(err)
	}
}

func (c *console) send(keys string) { c.t.Helper(); c.sendAs(ada, keys) }

// see waits for text in the output that follows what was last seen.
func (c *console) see(text string) {
	c.t.Helper()
	c.until(fmt.Sprintf("%q", text), func() bool {
		at := bytes.Index(c.output[c.seen:], []byte(text))
		if at >= 0 {
			c.seen += at + len(text)
		}
		return at >= 0
	})
}

// prompt waits for the next prompt of a bash that sends markers.
func (c *console) prompt() { c.t.Helper(); c.see(markerPrefix + "A"); c.see("sh$ ") }

// run enters lines at such a bash.
func (c *console) run(lines ...string) {
	c.t.Helper()
	for _, line := range lines {
		c.send(line + "\r")
		c.prompt()
	}
}

// ask enters lines at a program without markers.
func (c *console) ask(prompt string, lines ...string) {
	c.t.Helper()
	for _, line := range lines {
		c.send(line + "\r")
		c.see("\n")
		c.see(prompt)
	}
}

func (c *console) want(want ...string) {
	c.t.Helper()
	c.tracker.Close()
	c.collector.want(want...)
}

func (c *console) shown() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return string(c.output)
}

func paste(text string) string { return "\x1b[200~" + text + "\x1b[201~" }

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %#v, want %#v", what, got, want)
	}
}
