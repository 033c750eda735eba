package filetool

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/internal/redact"
)

var (
	errSplitsSecret = errorf(Refused, "the edit would change a part of a [redacted:NAME], so nothing was changed; keep or replace all of it")
	errTwoLabels    = errorf(Refused, "old has a [redacted:NAME] that hides a secret and one that is the file's own text, so nothing was changed; "+
		"edit the two places apart")
)

// view is a file as an edit sees it: with labels for its secrets, and LF for CRLF.
type view struct {
	file, text []byte
	secrets    []hidden
	// at and inFile are the same position, in text and in file. They only move forward.
	at, inFile int
	// ending is that of the line of the file that goes up to lineEnd.
	ending  string
	lineEnd int
}

// hidden is a secret: value in the file, and label in the text from from up to to.
type hidden struct {
	from, to     int
	value, label string
}

func newView(file []byte, secrets *redact.Set) *view {
	v := &view{file: file, text: make([]byte, 0, len(file)), lineEnd: -1}
	done := 0
	for _, place := range secrets.Find(file) {
		v.text = append(v.text, bytes.ReplaceAll(file[done:place.From], crlf, lf)...)
		label := withLF(place.Label)
		v.secrets = append(v.secrets, hidden{len(v.text), len(v.text) + len(label), string(file[place.From:place.To]), label})
		v.text, done = append(v.text, label...), place.To
	}
	v.text = append(v.text, bytes.ReplaceAll(file[done:], crlf, lf)...)
	return v
}

// touching returns the secrets that have a byte between from and to.
func (v *view) touching(from, to int) []hidden {
	first, _ := slices.BinarySearchFunc(v.secrets, from+1, func(h hidden, at int) int { return h.to - at })
	last, _ := slices.BinarySearchFunc(v.secrets, to, func(h hidden, at int) int { return h.from - at })
	return v.secrets[first:last]
}

// index returns where old next begins, or -1. What is only a part of a label does not count, since the file does not have it.
func (v *view) index(old string, from int) int {
	for wanted := []byte(old); ; from++ {
		i := bytes.Index(v.text[from:], wanted)
		if i < 0 {
			return -1
		}
		from += i
		h := v.touching(from, from+len(old))
		if len(h) != 1 || from < h[0].from || from+len(old) > h[0].to || old == h[0].label {
			return from
		}
	}
}

// find yields the start and the end of each occurrence of old that does not overlap the one before.
func (v *view) find(old string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for at := v.index(old, 0); at >= 0 && yield(at, at+len(old)); {
			at = v.index(old, at+len(old))
		}
	}
}

// overlaps reports whether the only occurrence that find yields could also begin later.
func (v *view) overlaps(old string) bool { return v.index(old, v.index(old, 0)+1) >= 0 }

// part is the bytes of the file from from up to to, which an occurrence stands for.
type part struct {
	from, to int
	// before and after are the rest of the labels in which the occurrence begins and ends.
	before, after string
	secrets       []hidden
}

// part must be called for the occurrences in order.
func (v *view) part(from, to int) (part, error) {
	p := part{secrets: v.touching(from, to)}
	if len(p.secrets) > 0 {
		start, end := min(from, p.secrets[0].from), max(to, p.secrets[len(p.secrets)-1].to)
		p.before, p.after, from, to = string(v.text[start:from]), string(v.text[to:end]), start, end
	}
	if from < v.at { // it shares a secret with the one before
		return p, errSplitsSecret
	}
	p.from = v.advance(from)
	p.to = v.advance(to)
	return p, nil
}

// advance returns the position in the file of one in the text, which is not within a label.
func (v *view) advance(to int) int {
	secrets := v.touching(v.at, to)
	for v.at < to {
		switch {
		case len(secrets) > 0 && secrets[0].from == v.at:
			v.at, v.inFile, secrets = secrets[0].to, v.inFile+len(secrets[0].value), secrets[1:]
		case v.text[v.at] == '\n' && v.file[v.inFile] == '\r':
			v.at, v.inFile = v.at+1, v.inFile+2
		default:
			v.at, v.inFile = v.at+1, v.inFile+1
		}
	}
	return v.inFile
}

// endingNear returns the ending of the line at a position in the file, or of the line before if it has none.
func (v *view) endingNear(at int) string {
	if at <= v.lineEnd {
		return v.ending
	}
	line, _, _ := bytes.Cut(v.file[at:], lf)
	v.ending, v.lineEnd = "\n", at+len(line)
	if end := bytes.LastIndexByte(v.file[:min(v.lineEnd+1, len(v.file))], '\n'); end > 0 && v.file[end-1] == '\r' {
		v.ending = "\r\n"
	}
	return v.ending
}

// withSecrets puts the part's secrets back in place of their labels. One whose label is left out altogether is removed.
func (p part) withSecrets(text string) (string, error) {
	restored := map[string]string{}
	for i, h := range p.secrets {
		label := h.label
		if !strings.Contains(text, label) {
			label = strings.ReplaceAll(label, "\n", "\r\n")
		}
		cut := i == 0 && p.before != "" || i == len(p.secrets)-1 && p.after != ""
		// The lines of a secret have the same label, so there is no telling which of them were meant to stay.
		other, some := restored[h.label]
		if strings.Contains(text, label) {
			text, restored[h.label] = strings.Replace(text, label, h.value, 1), h.value
		} else if cut || some && other != h.value {
			return "", errSplitsSecret
		}
	}
	return text, nil
}
