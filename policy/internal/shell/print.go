package shell

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

func echo(args []string) string {
	escapes, end := false, "\n"
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && strings.Trim(args[0][1:], "neE") == "" {
		escapes = escapes || strings.Contains(args[0], "e")
		if strings.Contains(args[0], "n") {
			end = ""
		}
		args = args[1:]
	}
	text := strings.Join(args, " ")
	if escapes {
		text = unescape(text)
	}
	return text + end
}

// printf ignores widths and precisions, which rarely change what text means.
func (w *Walker) printf(args []string) string {
	if len(args) > 2 && args[0] == "-v" {
		w.setVariable(args[1], w.format(args[2], args[3:]))
		return ""
	}
	args = afterDashes(args)
	if len(args) == 0 {
		return ""
	}
	return w.format(args[0], args[1:])
}

func (w *Walker) format(format string, args []string) string {
	format = unescape(format)
	var output strings.Builder
	for {
		w.Spend(1 + len(format)/8)
		left := len(args)
		for rest := format; rest != ""; {
			text, directive, _ := strings.Cut(rest, "%")
			output.WriteString(text)
			directive = strings.TrimLeft(directive, "-+ #.0123456789")
			if directive == "" {
				break
			}
			rest = directive[1:]
			if directive[0] == '%' {
				output.WriteByte('%')
			} else if len(args) > 0 {
				output.WriteString(convert(directive[0], args[0]))
				args = args[1:]
			}
		}
		if len(args) == 0 || len(args) == left {
			return output.String()
		}
	}
}

func convert(verb byte, arg string) string {
	switch verb {
	case 's':
		return arg
	case 'b':
		return unescape(arg)
	case 'q':
		return Quote(arg)
	}
	return Unknown
}

// unescape decodes the backslash escapes of $'...', printf and echo -e.
func unescape(text string) string {
	const letters, meanings = `abeEfnrtv\'"?`, "\a\b\x1b\x1b\f\n\r\t\v\\'\"?"
	var b []byte
	for {
		before, rest, _ := strings.Cut(text, `\`)
		if rest == "" {
			return string(append(b, text...))
		}
		b = append(b, before...)
		if i := strings.IndexByte(letters, rest[0]); i >= 0 {
			b, text = append(b, meanings[i]), rest[1:]
			continue
		}
		code, size := numericEscape(rest)
		switch {
		case size == 0:
			b = append(b, '\\')
		case code >= utf8.RuneSelf && (rest[0] == 'u' || rest[0] == 'U'):
			b = utf8.AppendRune(b, code)
		default:
			b = append(b, literalByte(byte(code)))
		}
		text = rest[size:]
	}
}

// numericEscape reads what follows the backslash of an octal, \x, \u or \U
// escape. The size is 0 if it is none of them.
func numericEscape(text string) (code rune, size int) {
	start, digits, most := 1, "0123456789abcdefABCDEF", 2
	base := 16
	switch text[0] {
	case 'x':
	case 'u':
		most = 4
	case 'U':
		most = 8
	default:
		start, digits, most, base = 0, "01234567", 3, 8
	}
	end := start
	for end < len(text) && end < start+most && strings.IndexByte(digits, text[end]) >= 0 {
		end++
	}
	n, err := strconv.ParseInt(text[start:end], base, 32)
	if err != nil {
		return 0, 0
	}
	return rune(n), end
}
