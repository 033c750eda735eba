package filetool

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	byteOrderMark = "\ufeff"
	// sniffed is how much of a file's start tells whether it is text, as in git.
	sniffed = 8000
)

// imageTypes are those that models take.
var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

var (
	errUTF16  = errorf(Invalid, "it is UTF-16, which counts as binary; convert it to UTF-8 with a command such as iconv")
	errBinary = errorf(Invalid, "it is a binary file; use a command such as file, strings or xxd for it")
)

// checkText refuses content that is not text.
func checkText(content []byte) error {
	switch {
	case bytes.HasPrefix(content, []byte{0xff, 0xfe}), bytes.HasPrefix(content, []byte{0xfe, 0xff}):
		return errUTF16
	case bytes.IndexByte(content, 0) >= 0:
		return errBinary
	}
	return nil
}

// beginText checks the start of a file, and passes over its byte order mark.
func beginText(r *bufio.Reader) error {
	start, _ := r.Peek(sniffed) // an error comes again with the next read
	if err := checkText(start); err != nil {
		return err
	}
	if bytes.HasPrefix(start, []byte(byteOrderMark)) {
		_, _ = r.Discard(len(byteOrderMark))
	}
	return nil
}

// read redacts before it counts lines and bytes, so that no page can hold a part of a secret.
func (j *job) read() (Answer, error) {
	if j.Offset < 0 || j.Limit < 0 || j.Column < 0 {
		return Answer{}, errorf(Invalid, "offset, limit and column cannot be negative; the first line is 1")
	}
	file, info, err := j.open(j.name, os.O_RDONLY)
	if err != nil {
		return Answer{}, err
	}
	defer file.Close()
	r := bufio.NewReaderSize(j.secrets.NewReader(file), max(j.MaxBytes+utf8.UTFMax, 64<<10))
	start, _ := r.Peek(sniffed)
	if kind := http.DetectContentType(start); slices.Contains(imageTypes, kind) && checkText(start) != nil {
		return readImage(r, kind, info.Size())
	}
	if err := beginText(r); err != nil {
		return Answer{}, err
	}
	line := max(j.Offset, 1)
	if err := skip(r, line, j.Column); err != nil {
		return Answer{}, err
	}
	ahead, err := r.Peek(r.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return Answer{}, err
	}
	page := firstPage(ahead, j.Limit, max(j.MaxBytes, utf8.UTFMax))
	if bytes.IndexByte(page, 0) >= 0 {
		return Answer{}, checkText(page)
	}
	answer := Answer{Size: info.Size(), Text: string(page), More: len(page) < len(ahead)}
	var remarks []string
	if !utf8.Valid(page) {
		remarks = append(remarks, "bytes that are not UTF-8 are shown as \ufffd, and an edit beside them keeps them")
	}
	switch lines := bytes.Count(page, []byte("\n")); {
	case !answer.More:
	case lines == 0:
		answer.NextOffset, answer.NextColumn = line, j.Column+len(page)
		remarks = append(remarks, fmt.Sprintf("line %d is longer; go on with offset %[1]d and column %d", line, answer.NextColumn))
	default:
		answer.NextOffset = line + lines
		remarks = append(remarks, fmt.Sprintf("there is more; go on with offset %d", answer.NextOffset))
	}
	answer.Remark = strings.Join(remarks, "; ")
	return answer, nil
}

func readImage(r io.Reader, kind string, size int64) (Answer, error) {
	image, err := io.ReadAll(io.LimitReader(r, maxImage+1))
	if len(image) > maxImage {
		return Answer{}, errorf(Invalid, "the image has %d bytes, and the limit is %d; make a smaller copy with a command", size, maxImage)
	}
	return Answer{Size: size, Image: image, ImageType: kind}, err
}

// skip reads up to a column of a line.
func skip(r *bufio.Reader, line, column int) error {
	for passed, begun := 0, false; passed < line-1; {
		piece, err := r.ReadSlice('\n')
		begun = err != nil && (begun || len(piece) > 0)
		switch {
		case err == nil:
			passed++
		case errors.Is(err, io.EOF):
			if begun {
				passed++
			}
			return errorf(Invalid, "it ends with line %d; give a smaller offset", passed)
		case !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
	for column > 0 {
		piece, err := r.Peek(min(column, r.Size()))
		if errors.Is(err, io.EOF) || bytes.IndexByte(piece, '\n') >= 0 {
			return errorf(Invalid, "line %d is shorter than that; give a smaller column", line)
		}
		if err != nil {
			return err
		}
		_, _ = r.Discard(len(piece))
		column -= len(piece)
	}
	return nil
}

// firstPage returns the whole lines that fit, or else the whole characters of the first line that do. A limit of 0 is none.
func firstPage(text []byte, limit, maxBytes int) []byte {
	size, lines := 0, 0
	for line := range bytes.Lines(text) {
		if size+len(line) > maxBytes || limit > 0 && lines == limit {
			break
		}
		size, lines = size+len(line), lines+1
	}
	if size == 0 {
		size = characterStart(text, maxBytes)
	}
	return text[:size]
}

// characterStart moves a position back to where it cuts no character in two.
func characterStart(text []byte, at int) int {
	if at >= len(text) {
		return len(text)
	}
	for start := at; start >= 0 && start > at-utf8.UTFMax; start-- {
		if utf8.RuneStart(text[start]) {
			return start
		}
	}
	return at
}
