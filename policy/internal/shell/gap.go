package shell

import (
	"path"
	"strings"
)

// Words and streams are plain strings, in which each stretch that the text
// does not reveal is one control byte: a gap. A gap says where the stretch
// comes from, and it survives being joined, piped and parsed again, so that
// `curl URL | sh` ends as an attempt to run the program Download.
const (
	Unknown  = "\x01" // anything at all
	Download = "\x02" // fetched from the network
	Socket   = "\x03" // sent by the other end of a raw connection
	Dialogue = "\x04" // printed by a shell that takes unknown commands
	Setup    = "\x05" // settings that a tool such as ssh-agent prints for a shell
)

const (
	gaps = Unknown + Download + Socket + Dialogue + Setup
	// notGap replaces a real byte that would be mistaken for a gap.
	notGap = '\x06'
)

// Literal returns text in which no byte can be mistaken for a gap.
func Literal(text string) string {
	if Known(text) {
		return text
	}
	b := []byte(text)
	for i := range b {
		b[i] = literalByte(b[i])
	}
	return string(b)
}

func literalByte(c byte) byte {
	if isGap(c) {
		return notGap
	}
	return c
}

func isGap(c byte) bool { return Unknown[0] <= c && c <= Setup[0] }

// Known reports whether s has no gap.
func Known(s string) bool {
	for i := range len(s) {
		if isGap(s[i]) {
			return false
		}
	}
	return true
}

// Faithful reports whether s is exactly what a program would be given: it has
// no gap, and no byte that was replaced on the way in.
func Faithful(s string) bool {
	return Known(s) && !strings.ContainsAny(s, string(notGap)) && !strings.Contains(s, "\uFFFD")
}

// Exact reports whether s has neither a gap nor a wildcard.
func Exact(s string) bool {
	if open := strings.IndexByte(s, '['); open >= 0 && strings.Contains(s[open:], "]") {
		return false
	}
	return !strings.ContainsAny(s, gaps+"*?")
}

// Derived returns the gap for something computed from sources in an unknown
// way. What is made from a download is still a download.
func Derived(sources ...string) string {
	for _, gap := range [...]string{Socket, Download, Dialogue} {
		for _, s := range sources {
			if strings.Contains(s, gap) {
				return gap
			}
		}
	}
	return Unknown
}

// Resolve returns the clean absolute path that name has in dir, or Unknown.
func Resolve(dir, name string) string {
	switch {
	case strings.HasPrefix(name, "/"):
		return path.Clean(name)
	case name == "" || isGap(name[0]) || !strings.HasPrefix(dir, "/"):
		return Unknown
	}
	return path.Join(dir, name)
}

// Quote returns shell text that stands for exactly these words.
func Quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}
