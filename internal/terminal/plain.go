package terminal

import (
	"bytes"
	"regexp"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/berth-ssh/berth/internal/escape"
	"github.com/berth-ssh/berth/internal/screen"
)

const (
	// maxDrawn bounds the output behind one plain read, which can be far more than its text.
	maxDrawn = 8 << 20
	// lineWindow is how far a read looks beyond its ends, for the rest of the lines that they are in.
	lineWindow = 4 << 10
	// maxGrowth is how much text a byte of output can come to, for a caller that sets no limit.
	maxGrowth = 16
)

// Plain returns the text that p leaves on a terminal, as a screen.Transcript gives it.
func Plain(p []byte) []byte {
	t := screen.NewTranscript(0, maxGrowth*len(p)+screen.MaxCols)
	t.Feed(p, true)
	return t.Text()
}

// Strip returns all the text in p, also what is drawn over: p without escape sequences and without controls other than \n and \t.
func Strip(p []byte) (text []byte) {
	parser := escape.Parser{Dialect: escape.Log}
	for len(p) > 0 {
		token, n := parser.Next(p)
		p = p[n:]
		switch token.Kind {
		case escape.ASCII:
			text = append(text, token.Bytes...)
		case escape.Unicode, escape.Control:
			if r, _ := utf8.DecodeRune(token.Bytes); r == '\n' || r == '\t' || !unicode.IsControl(r) {
				text = utf8.AppendRune(text, r)
			}
		}
	}
	return text
}

// drawsOver matches a line that goes back over what it has printed.
var drawsOver = regexp.MustCompile("^[^\n]*?(\b|\r+[^\r\n]|\x1b\\[[0-9]*[DG])")

// plain reads from a sequence number up to until, and stops when it has limit bytes of text.
func (l *Log) plain(from, until int64, limit int, final bool) Chunk {
	blockAt := func(at int64) ([]byte, int64, bool) {
		return l.window(at, int(min(screen.MaxSequence, max(until-at, 0))), final)
	}
	block, from, ends := blockAt(from)
	t := l.transcriptFrom(from, limit)
	var raw []byte
	for at := from; at == from+int64(len(raw)); block, at, ends = blockAt(from + int64(len(raw))) {
		n := t.Feed(block, ends)
		last := len(block) < screen.MaxSequence
		raw, block = append(raw, block[:n]...), block[n:]
		if last || t.Full() || len(raw) >= maxDrawn {
			break
		}
	}
	c := Chunk{Text: t.Text(), Raw: raw, Next: from + int64(len(raw)), Full: t.Full() || len(raw) >= maxDrawn}
	start := bytes.LastIndexByte(raw, '\n') + 1
	cut := t.Full() && start > 0 && start < len(raw)
	switch {
	case cut && drawsOver.Match(slices.Concat(raw[max(start, len(raw)-lineWindow):], block[:min(len(block), lineWindow)])):
		return l.firstPage(from, raw[:start], limit, true) // a line that is not yet as it will be is left whole to the next read
	case len(c.Text) > limit:
		return l.firstPage(from, raw, limit, true)
	}
	return c
}

// firstPage returns the text of raw, which is the output at from, or of as much of it as fits. More output follows it.
func (l *Log) firstPage(from int64, raw []byte, limit int, ends bool) Chunk {
	for allowed := limit; ; allowed /= 2 { // a transcript only estimates what is drawn over
		t := l.transcriptFrom(from, allowed)
		raw = raw[:t.Feed(raw, ends)]
		if text := t.Text(); len(text) <= limit || allowed == 0 {
			return Chunk{Text: text, Raw: raw, Next: from + int64(len(raw)), Full: true}
		}
	}
}

func (l *Log) transcriptFrom(from int64, limit int) *screen.Transcript {
	t := screen.NewTranscript(l.Size().Cols, limit)
	if from > 0 {
		before := make([]byte, min(from, lineWindow))
		n, at := l.Read(before, from-int64(len(before)))
		before = before[:min(int64(n), max(from-at, 0))]
		t.Resume(before[bytes.LastIndexByte(before, '\n')+1:])
	}
	return t
}
