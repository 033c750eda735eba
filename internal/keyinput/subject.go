package keyinput

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/berth-ssh/berth/internal/escape"
)

// A subject is what a question and its answer have in common. It is "" for any other sequence.
// The forms are those of xterm's "Control Sequences" and of kitty's protocol extensions.
type subject string

// cursor is the one subject whose answer is also a key: F3 with a modifier.
const cursor subject = "cursor"

func numbered(name string, n int) subject { return subject(fmt.Sprint(name, n)) }

// asked takes a sequence of the output. Of a control string it takes the start and the end, without the terminator.
func asked(sequence []byte) subject {
	switch text := string(sequence); {
	case text == "\x1bZ":
		return "attributes"
	case bytes.HasPrefix(sequence, []byte("\x1b]")) && bytes.Contains(sequence, []byte(";?")):
		return answered(sequence)
	case bytes.HasPrefix(sequence, []byte("\x1bP$q")):
		return "setting"
	case bytes.HasPrefix(sequence, []byte("\x1bP+q")):
		return "capability"
	case bytes.HasPrefix(sequence, []byte("\x1b_G")):
		return "graphics"
	}
	p, ok := parameters(sequence)
	if !ok {
		return ""
	}
	switch form, n := formOf(&p, sequence), p.Get(0, 0); {
	case (form == "n" || form == "?n") && n == 6:
		return cursor
	case form == "n" || form == "?n":
		return "status"
	case form == "c":
		return "attributes"
	case form == ">c":
		return "model"
	case form == "=c":
		return "unit"
	case form == ">q":
		return "version"
	case form == "?u":
		return "keyboard"
	case form == "?m":
		return "modifiers"
	case form == "?S":
		return "sixel"
	case form == "$p" || form == "?$p":
		return numbered("mode", n)
	case form == "t" && slices.Contains([]int{13, 14, 15, 16, 18, 19}, n):
		return numbered("window", n-10)
	}
	return ""
}

// answered takes a sequence of the input.
func answered(sequence []byte) subject {
	if rest, ok := bytes.CutPrefix(sequence, []byte("\x1b]")); ok {
		command, _, _ := bytes.Cut(rest, []byte(";"))
		return subject(fmt.Sprintf("command%.5s", command))
	}
	for start, s := range map[string]subject{
		"P>|": "version", "P!|": "unit", "P0$r": "setting", "P1$r": "setting", "P0+r": "capability", "P1+r": "capability", "_G": "graphics",
	} {
		if bytes.HasPrefix(sequence[1:], []byte(start)) {
			return s
		}
	}
	p, ok := parameters(sequence)
	if !ok {
		return ""
	}
	switch form := formOf(&p, sequence); form {
	case "$y", "?$y":
		return numbered("mode", p.Get(0, 0))
	case "t":
		return numbered("window", p.Get(0, 0))
	default:
		return map[string]subject{
			"R": cursor, "?R": cursor, "n": "status", "?n": "status", "?c": "attributes", ">c": "model", "?u": "keyboard", ">m": "modifiers", "?S": "sixel",
		}[form]
	}
}

// formOf is a control sequence without its numbers.
func formOf(p *escape.Params, sequence []byte) string {
	return string(slices.DeleteFunc([]byte{p.Private, p.Intermediate, sequence[len(sequence)-1]}, func(b byte) bool { return b == 0 }))
}
