package escape

import (
	"slices"
	"strings"
	"testing"
)

// tokens spells out a stream's tokens. Runs, which end wherever a piece does, are joined.
func tokens(dialect Dialect, stream string, pieceSize int) string {
	names := [...]string{ASCII: "text", Unicode: "text", Control: "control", Escape: "escape", CSI: "csi",
		StringStart: "start", StringPart: "part", StringEnd: "end"}
	parser := Parser{Dialect: dialect}
	var out strings.Builder
	last := ""
	for piece := range slices.Chunk([]byte(stream), pieceSize) {
		for len(piece) > 0 {
			token, n := parser.Next(piece)
			piece = piece[n:]
			if token.Kind == None {
				continue
			}
			if name := names[token.Kind]; name != last || name != "text" && name != "part" {
				out.WriteString(" " + name + ":")
				last = name
			}
			out.Write(token.Bytes)
		}
	}
	return strings.ReplaceAll(strings.TrimPrefix(out.String(), " "), "\x1b", "^")
}

func TestTokensAreTheSameHoweverTheStreamIsCut(t *testing.T) {
	for _, c := range []struct {
		dialect      Dialect
		stream, want string
	}{
		{Output, "a世\r\x1b[1;2m\x1b(B\x1b7", "text:a世 control:\r csi:^[1;2m escape:^(B escape:^7"},
		{Output, "\xe4\xb8\x1b[m\xff", "text:\xe4\xb8 csi:^[m text:\xff"},
		{Output, "\x1b[1\n2A", "control:\n csi:^[12A"},
		{Output, "\x1b[1\x18A\x1b[2\x1b[Bé\x1b[é", "control:\x18 text:A csi:^[B text:éé"},
		{Output, "\x1b]0;a\nb\ac", "start:^] part:0;a\nb end:\a text:c"},
		{Output, "\x1bPa\ab\x1b\\c", "start:^P part:a\ab end: escape:^\\ text:c"},
		{Output, "\x1b[" + strings.Repeat("1", maxSequence-1) + "Ja", "csi:^[ 0J text:a"},
		{Output, "\x1bOA", "escape:^O text:A"},
		{Log, "\x1b]a\nb\x1b[1\nc", "start:^] part:a end: control:\n text:b control:\n text:c"},
		{Log, "\x1bPa\ab", "start:^P part:a end:\a text:b"},
		{Keys, "\x1bOA\x1b[1;5D\x1bP\x1b\x7f\x1b.a", "escape:^OA csi:^[1;5D escape:^P escape:^\x7f escape:^. text:a"},
		{Keys, "\x1b\ra\x1b[\x03b", "control:\r text:a control:\x03 text:b"},
		{Keys, "\x1b]11;rgb\aa\x1b]b\r", "start:^] part:11;rgb end:\a text:a start:^] part:b end: control:\r"},
	} {
		for size := 1; size <= len(c.stream); size++ {
			if got := tokens(c.dialect, c.stream, size); got != c.want {
				t.Errorf("%q in pieces of %d:\n got %q\nwant %q", c.stream, size, got, c.want)
				break
			}
		}
	}
}

func TestParams(t *testing.T) {
	var p Params
	parse := func(sequence string) bool { return p.Parse(Token{CSI, []byte(sequence)}) }
	if !parse("\x1b[?1;;99999:2$p") || p.Private != '?' || p.Intermediate != '$' ||
		!slices.Equal(p.Values[:p.N], []int{1, 0, maxValue, 2}) || !slices.Equal(p.Colon[:p.N], []bool{false, false, false, true}) {
		t.Errorf("parsed %+v", p)
	}
	if p.Get(0, 7) != 1 || p.Get(1, 7) != 7 || p.Get(9, 7) != 7 {
		t.Errorf("Get does not give the value, or else the default, of %+v", p)
	}
	if !parse("\x1b["+strings.Repeat("1;", 99)+"m") || p.N != maxParams {
		t.Errorf("%d parameters were kept", p.N)
	}
	if parse("\x1b[1?2m") || parse("\x1b[ 0m") {
		t.Error("a malformed sequence was accepted")
	}
}
