package patch

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/berth-ssh/berth/internal/console"
)

// The parameters of the sequence that sets a terminal's colour.
const (
	bold   = "1"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

func (w *Writer) line(color, text string) {
	if w.Color && color != "" {
		text = "\x1b[" + color + "m" + text + "\x1b[m"
	}
	w.text.WriteString(text + "\n")
}

var lineColors = map[byte]string{'+': green, '-': red, '@': cyan}

// hunks prints lines behind a prefix. Even without a terminal of berth's they may reach one, as with `ssh HOST berth diff`.
func (w *Writer) hunks(prefix string, lines []byte) {
	for line := range bytes.Lines(lines) {
		text := string(bytes.TrimSuffix(line, []byte("\n")))
		if !isHarmless(line) {
			text = console.Printable(text)
		}
		w.line(lineColors[line[0]], prefix+text)
	}
}

// isHarmless reports whether a terminal shows text as it is, in whichever encoding.
func isHarmless(text []byte) bool {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if size == 1 {
			r = rune(text[0]) // as in Latin-1
		}
		layout := r == '\n' || r == '\t' || r == '\f' || bytes.HasPrefix(text, []byte("\r\n"))
		if !layout && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return false
		}
		text = text[size:]
	}
	return true
}

// quote spells a name as git does, if it has anything but printable characters.
func quote(name string) string {
	if console.Printable(name) == name && !strings.ContainsAny(name, `"\`) && !strings.HasSuffix(name, " ") {
		return cmp.Or(name, ".")
	}
	var quoted strings.Builder
	for _, b := range []byte(name) {
		switch {
		case b == '"' || b == '\\':
			quoted.WriteString(`\` + string(rune(b)))
		case b < ' ' || b > '~':
			fmt.Fprintf(&quoted, `\%03o`, b)
		default:
			quoted.WriteByte(b)
		}
	}
	return `"` + quoted.String() + `"`
}
