package terminal

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/berth-ssh/berth/internal/escape"
	"github.com/berth-ssh/berth/internal/screen"
)

var tmuxSize = Size{24, 80}

// capture returns what a program has written to a PTY once it has shown last.
// It types keys when the program has shown first.
func capture(t *testing.T, first, keys, last string, command ...string) []byte {
	need(t, command[0])
	var text []byte
	for i := range 300 {
		text = fmt.Appendf(text, "int line_%d = %[1]d; /* 世界 cafe\u0301\t%s */\n", i+1, strings.Repeat("wrap ", i%7*3))
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"TERM=xterm-256color", "LANG=C.UTF-8", "HOME=" + cmd.Dir, "PATH=" + os.Getenv("PATH"), "PS1=$ "}
	if err := os.WriteFile(filepath.Join(cmd.Dir, "file.c"), text, 0o600); err != nil {
		t.Fatal(err)
	}
	master := must(pty.StartWithSize(cmd, &pty.Winsize{Rows: uint16(tmuxSize.Rows), Cols: uint16(tmuxSize.Cols)}))
	defer master.Close()
	defer func() {
		cancel()
		_ = cmd.Wait()
	}()
	var output []byte
	await := func(text string) {
		for buffer := make([]byte, 32<<10); !bytes.Contains(Strip(output), []byte(text)); {
			n, err := master.Read(buffer)
			if output = append(output, buffer[:n]...); err != nil {
				t.Fatalf("%s did not show %q: %q", command[0], text, output)
			}
		}
	}
	await(first)
	must(io.WriteString(master, keys))
	await(last)
	// The read may have ended anywhere, and more is printed after this.
	return append(output[:len(output)-unfinished(output)], escape.CAN)
}

func need(t *testing.T, program string) {
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("%s is not installed", program)
	}
}

// A view is what tmux shows.
type view struct{ text, styled, state, scrollback string }

func inTmux(t *testing.T, output []byte) view {
	// A test's own directory can be too long a path for a socket.
	dir := must(os.MkdirTemp("", "tmux"))
	defer os.RemoveAll(dir)
	tmux := func(args ...string) string {
		cmd := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", filepath.Join(dir, "socket")}, args...)...)
		cmd.Dir, cmd.Env = dir, []string{"LANG=C.UTF-8", "SHELL=/bin/sh", "PATH=" + os.Getenv("PATH")}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("tmux %s: %v: %s", args[0], err, out)
		}
		return strings.TrimRight(string(out), "\n")
	}
	// The title changes once tmux has interpreted all that comes before.
	if err := os.WriteFile(filepath.Join(dir, "output"), fmt.Appendf(nil, "%s\x1b]2;shown\a", output), 0o600); err != nil {
		t.Fatal(err)
	}
	tmux("new-session", "-d", "-x", fmt.Sprint(tmuxSize.Cols), "-y", fmt.Sprint(tmuxSize.Rows), "stty raw -echo; cat output; exec sleep 60")
	defer tmux("kill-server")
	for tmux("display", "-p", "#{pane_title}") != "shown" {
		time.Sleep(5 * time.Millisecond)
	}
	// tmux tells a written space from an erased cell, which looks the same.
	// Painting what it reports gives both one spelling.
	styled := screen.New(tmuxSize.Rows, tmuxSize.Cols)
	styled.Feed([]byte(strings.ReplaceAll(tmux("capture-pane", "-p", "-e", "-N"), "\n", "\r\n") + "\x1b[m\x1b[H"))
	return view{
		text:       tmux("capture-pane", "-p"),
		styled:     string(styled.Paint(nil)),
		scrollback: strings.Join(strings.Fields(tmux("capture-pane", "-p", "-J", "-S", "-")), ""),
		state: tmux("display", "-p", "cursor #{cursor_x},#{cursor_y} #{cursor_flag} alternate #{alternate_on} "+
			"region #{scroll_region_upper}-#{scroll_region_lower} keys #{keypad_cursor_flag} #{keypad_flag} "+
			"mouse #{mouse_any_flag} #{mouse_button_flag} #{mouse_sgr_flag} modes #{wrap_flag} #{insert_flag} #{origin_flag}"),
	}
}

func TestRealProgramsLookTheSameInTmux(t *testing.T) {
	need(t, "tmux")
	const prompt = "$ ls\r\n\x1b[1;34mdirectory\x1b[m\r\n$ program\r\n"
	for name, c := range map[string]struct {
		first, keys, last string
		command           []string
	}{
		"vim": {"line_9", "40G\x05\x05\x19ddOnew\x1b:vsplit\r\x06Vjj:\x15echo 'the' . 'end'\r", "theend",
			[]string{"vim", "-u", "NONE", "-i", "NONE", "-n", "-N", "-c", "syntax on", "-c", "set number mouse=a ttymouse=sgr cursorline", "file.c"}},
		"less": {"line_9", " jjjkk/wrap\rb200g", "line_210", []string{"less", "file.c"}},
		"bash": {"$ ", "grep --color 世界 file.c; echo " + strings.Repeat("long ", 30) + "\x01\x06\x06\x06\x06 -n\x05the''end\r", "theend",
			[]string{"bash", "--norc"}},
	} {
		t.Run(name, func(t *testing.T) {
			output := prompt + string(capture(t, c.first, c.keys, c.last, c.command...))
			want := inTmux(t, []byte(output))
			for _, capacity := range []int64{1 << 20, 200} {
				l := takeOver(t, newLog(t, capacity, tmuxSize, output))
				if text, _ := l.Screen(); text != want.text {
					t.Errorf("capacity %d: the screen is\n%s\nand tmux shows\n%s", capacity, text, want.text)
				}
				data, _, dropped := l.Replay()
				checkHarmless(t, data)
				got := inTmux(t, data)
				if got.styled != want.styled || got.state != want.state {
					t.Errorf("capacity %d: the replay differs %s", capacity, difference(got.state+got.styled, want.state+want.styled))
				}
				if dropped == 0 && got.scrollback != want.scrollback {
					t.Errorf("the scrollback is\n%s\nwant\n%s", got.scrollback, want.scrollback)
				}
				left, wantLeft := inTmux(t, append(data, l.Leave()...)), inTmux(t, []byte(output+"\x1b[?1049l"))
				if left.text != wantLeft.text || !strings.HasSuffix(left.state, " 1 alternate 0 region 0-23 keys 0 0 mouse 0 0 0 modes 1 0 0") {
					t.Errorf("capacity %d: leaving shows\n%s\n%s\nwant\n%s", capacity, left.text, left.state, wantLeft.text)
				}
			}
		})
	}
}
