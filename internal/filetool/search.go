package filetool

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
)

// searchedAtOnce is the longest line that is searched as one. A longer one is searched in pieces, which overlap.
const (
	searchedAtOnce = 1 << 20
	overlap        = 4 << 10
)

// search looks at the redacted text, so that what it finds says nothing about a secret.
func (j *job) search() (Answer, error) {
	if j.Pattern == "" || len(j.Pattern) > maxPattern {
		return Answer{}, errorf(Invalid, "a pattern has from 1 to %d bytes", maxPattern)
	}
	pattern, err := regexp.Compile(j.Pattern)
	if err != nil {
		return Answer{}, errorf(Invalid, `%v; the syntax is Go's (RE2), so put \ before a ( [ or * that is meant as text`, err)
	}
	glob := cmp.Or(j.Glob, "*")
	if !strings.Contains(glob, "/") { // as with grep's --include
		glob = "**/" + glob
	}
	w, r := j.newWalk(maxMatches), bufio.NewReaderSize(nil, searchedAtOnce)
	return w.run(glob, func(name string, entry fs.DirEntry) error {
		named := name == j.name
		if !named && !entry.Type().IsRegular() {
			return nil
		}
		file, _, err := j.open(name, os.O_RDONLY)
		if err != nil {
			return err
		}
		defer file.Close()
		r.Reset(j.secrets.NewReader(file))
		switch err := beginText(r); {
		case err == nil:
			return w.searchLines(r, pattern, j.secrets.String(j.shown(name)))
		case named:
			return err
		}
		return nil
	})
}

func (w *walk) searchLines(r *bufio.Reader, pattern *regexp.Regexp, path string) error {
	var before []byte
	for line, found := 1, 0; !w.late(); {
		piece, err := r.ReadSlice('\n')
		if before != nil {
			piece = slices.Concat(before, piece)
		}
		text := bytes.TrimSuffix(bytes.TrimSuffix(piece, lf), []byte("\r"))
		if at := pattern.FindIndex(text); at != nil && len(piece) > 0 && found != line {
			found = line
			if match := (Match{path, line, excerpt(text, at[0])}); w.fits(len(path) + len(match.Text)) {
				w.answer.Matches = append(w.answer.Matches, match)
			}
		}
		switch {
		case err == nil:
			line, before = line+1, nil
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, bufio.ErrBufferFull):
			before = bytes.Clone(piece[len(piece)-overlap:])
		default:
			return err
		}
	}
	return nil
}

// excerpt returns a line, or of a long one the part around a position.
func excerpt(line []byte, at int) string {
	from := characterStart(line, max(0, min(at-maxExcerpt/3, len(line)-maxExcerpt)))
	to := characterStart(line, from+maxExcerpt)
	text := string(line[from:to])
	if from > 0 {
		text = "…" + text
	}
	if to < len(line) {
		text += "…"
	}
	return text
}
