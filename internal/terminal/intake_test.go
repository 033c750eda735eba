package terminal

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/berth-ssh/berth/internal/redact"
)

func testSecrets() *redact.Set {
	return redact.New(map[string]string{"TOKEN": "hunter22", "LONGER": "hunter22-and-more", "ABSENT": "#never-printed"})
}

func newIntake(t testing.TB, l *Log) *Intake {
	in := must(NewIntake(l, testSecrets()))
	t.Cleanup(func() { in.Close() })
	return in
}

func fill(in *Intake, text string) string {
	return string(must(in.Fill(strings.NewReader(text))))
}

func reopen(t *testing.T, in *Intake) *Intake {
	next := must(OpenIntake(duplicate(in.File()), takeOver(t, in.log), testSecrets()))
	t.Cleanup(func() { next.Close() })
	return next
}

func TestIntakeHoldsWhatCouldBeginASecret(t *testing.T) {
	in := newIntake(t, newLog(t, 1000, Size{}))
	if got := fill(in, "a hunt"); got != "a " || !in.Holding() {
		t.Errorf("appended %q", got)
	}
	in.log.Append([]byte("(aside) "))
	in = reopen(t, in)
	if got := fill(in, "er22 hunter22"); got != "[redacted:TOKEN] " {
		t.Errorf("appended %q", got)
	}
	if got := in.Flush(); string(got) != "[redacted:TOKEN]" || in.Holding() || in.Flush() != nil {
		t.Errorf("flushed %q", got)
	}
	if got, _ := read(reopen(t, in).log, 0); got != "a (aside) [redacted:TOKEN] [redacted:TOKEN]" {
		t.Errorf("the log has %q", got)
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestFlushAndCloseWhileFillWaits(t *testing.T) {
	in := newIntake(t, newLog(t, 1000, Size{}))
	fill(in, "a longer first read, hun")
	file := duplicate(in.File())
	_, err := in.Fill(readerFunc(func(p []byte) (int, error) {
		in.Flush()
		in.Close()
		return copy(p, "gry\x00"), nil
	}))
	if !errors.Is(err, os.ErrClosed) {
		t.Errorf("Fill gave %v", err)
	}
	defer must(OpenIntake(file, in.log, testSecrets())).Close()
	if got, _ := read(in.log, 0); got != "a longer first read, hungry\x00" {
		t.Errorf("the log has %q", got)
	}
}

func TestOpenIntakeDistrustsTheFile(t *testing.T) {
	l := newLog(t, 1<<20, Size{})
	unsealed := memoryFile()
	check(unsealed.Truncate(intakeSize))
	if _, err := OpenIntake(unsealed, l, nil); err == nil {
		t.Error("a file that could shrink was mapped")
	}
	in := newIntake(t, l)
	if in.File().Truncate(0) == nil {
		t.Error("the file can shrink")
	}
	must(in.File().WriteAt(bytes.Repeat([]byte{0xff}, 100), 16))
	if got := fill(reopen(t, in), "on"); got != "on" {
		t.Errorf("after a forged ledger, appended %q", got)
	}
}

const pumpVariable = "BERTH_TEST_PUMP"

// TestPump is the daemon that TestKilledDaemonsLoseAndRepeatNothing kills.
func TestPump(t *testing.T) {
	if os.Getenv(pumpVariable) == "" {
		t.Skip("runs as a child process")
	}
	l := must(OpenLog(os.NewFile(3, "log")))
	fmt.Print(".")
	in := must(OpenIntake(os.NewFile(4, "intake"), l, testSecrets()))
	for {
		if _, err := in.Fill(os.Stdin); err != nil {
			in.Flush()
			return
		}
		// Releasing this cannot let a secret through, so the result stays predictable.
		if bytes.HasPrefix(in.held, []byte("#")) {
			in.Flush()
		}
	}
}

func TestKilledDaemonsLoseAndRepeatNothing(t *testing.T) {
	size := Size{10, 40}
	l := newLog(t, MaxScrollback, size)
	in := newIntake(t, l)
	output, process, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()

	stop, written := make(chan struct{}), make(chan []byte, 1)
	go func() {
		defer process.Close()
		r := rand.New(rand.NewPCG(1, 0))
		var all []byte
		for sent, i := 0, 0; ; {
			for range 1 << r.IntN(8) {
				all = fmt.Appendf(all, "%d hunter22 \x00\x00 hunter22-and-more #never\r\n", i)
				i++
			}
			end := len(all) - r.IntN(2)*2 - r.IntN(2)*r.IntN(30)
			if _, err := process.Write(all[sent:end]); err != nil {
				return
			}
			sent = end
			select {
			case <-stop:
				written <- all[:sent]
				return
			default:
			}
		}
	}()

	start := func() *exec.Cmd {
		cmd := exec.Command(os.Args[0], "-test.run=^TestPump$")
		cmd.Env = append(os.Environ(), pumpVariable+"=1", "GORACE=atexit_sleep_ms=0")
		cmd.Stdin, cmd.Stderr, cmd.ExtraFiles = output, os.Stderr, []*os.File{l.file, in.File()}
		ready := must(cmd.StdoutPipe())
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		must(io.ReadFull(ready, make([]byte, 1)))
		return cmd
	}
	r := rand.New(rand.NewPCG(2, 0))
	for range 100 {
		cmd := start()
		time.Sleep(time.Duration(r.IntN(1500)) * time.Microsecond)
		check(cmd.Process.Kill())
		if _ = cmd.Wait(); cmd.ProcessState.Exited() {
			t.Fatalf("the pump ended by itself: %v", cmd.ProcessState)
		}
	}
	close(stop)
	if err := start().Wait(); err != nil {
		t.Fatal(err)
	}

	want := testSecrets().String(string(<-written))
	l = takeOver(t, l)
	got := string(l.Text(0, MaxScrollback, false, true).Text)
	if got != want {
		t.Fatalf("the log differs %s", difference(got, want))
	}
	wantScreen, _ := newLog(t, 1<<20, size, want[max(len(want)-5000, 0):]).Screen()
	if text, _ := l.Screen(); text != wantScreen {
		t.Errorf("the screen is %q, want %q", text, wantScreen)
	}
}
