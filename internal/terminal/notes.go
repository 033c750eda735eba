package terminal

import (
	"bytes"
	"slices"
	"strings"
)

// Each note is stored as its sequence number and its text, padded with zeros.
const (
	maxNotes    = 32
	noteSize    = pageSize / maxNotes
	maxNoteText = noteSize - 8
)

// A Note is berth's own remark. It is kept outside the output, so that no
// program can print one.
type Note struct {
	Seq  int64  `json:"seq"`
	Text string `json:"text"`
}

// Note records a remark at the present position, as plain text of at most 120
// bytes. The last 32 are kept.
func (l *Log) Note(text string) {
	l.writing.Lock()
	defer l.writing.Unlock()
	note := Note{l.head.end, noteText([]byte(text))}
	if note.Text == "" || l.closed {
		return
	}
	notes := slices.Concat(l.notes[max(len(l.notes)-maxNotes+1, 0):], []Note{note})
	page := make([]byte, pageSize)
	for i, n := range notes {
		copy(page[i*noteSize:], append(appendNumber(nil, n.Seq), n.Text...))
	}
	// If the file refuses, the note lasts as long as this daemon.
	_, _ = l.file.WriteAt(page, notesOffset)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.notes = notes
}

func noteText(text []byte) string {
	text = Strip(text)
	return strings.ToValidUTF8(string(text[:min(len(text), maxNoteText)]), "")
}

func decodeNotes(page []byte, end int64) (notes []Note) {
	for stored := range slices.Chunk(page, noteSize) {
		b := numbers(stored)
		seq := b.next()
		if text := noteText(bytes.TrimRight(b, "\x00")); text != "" && seq >= 0 && seq <= end {
			notes = append(notes, Note{seq, text})
		}
	}
	return notes
}

func (l *Log) notesWithin(from, to int64) (notes []Note) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	for _, n := range l.notes {
		if n.Seq >= from && n.Seq <= to {
			notes = append(notes, n)
		}
	}
	return notes
}
