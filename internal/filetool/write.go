package filetool

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"unicode/utf8"
)

var (
	lf   = []byte("\n")
	crlf = []byte("\r\n")

	errLabel = errorf(Refused, "the text has a [redacted:NAME] that would be written in place of a secret, so nothing was changed; "+
		"edit only the text around the secret, or write it from its variable with a command")
)

// write stores text in the manner of the file that it replaces.
func (j *job) write(content io.Reader) (Answer, error) {
	text, err := io.ReadAll(content)
	if err != nil {
		return Answer{}, err
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return Answer{}, errorf(Invalid, "the content has a NUL byte, which makes it binary; write it with a command such as base64 -d")
	}
	old, err := j.load()
	if errors.Is(err, errBinary) || errors.Is(err, errUTF16) { // what else cannot be read has no manner to keep
		return Answer{}, err
	}
	if bytes.Contains(text, []byte("\ufffd")) && !utf8.Valid(old) {
		return Answer{}, errorf(Refused, "it has bytes that are not UTF-8, which the \ufffd in the content would replace; edit the text around them instead")
	}
	remark := ""
	if lines := bytes.Count(old, lf); lines > 0 && bytes.Count(old, crlf) == lines && !bytes.Contains(text, crlf) {
		text, remark = bytes.ReplaceAll(text, lf, crlf), "the file keeps its CRLF line endings"
	}
	if mark := []byte(byteOrderMark); bytes.HasPrefix(old, mark) && !bytes.HasPrefix(text, mark) && len(text) > 0 {
		text = slices.Concat(mark, text)
	}
	answer, err := j.store(bytes.NewReader(text))
	answer.Remark = remark
	return answer, err
}

// load returns the whole of a text file, with its secrets.
func (j *job) load() ([]byte, error) {
	file, info, err := j.open(j.name, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	tooLarge := errorf(Invalid, "it is over the limit of %d MiB; change it with a command such as sed", maxEdited>>20)
	if info.Size() > maxEdited {
		return nil, tooLarge
	}
	text, err := io.ReadAll(io.LimitReader(file, maxEdited+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxEdited { // it has grown
		return nil, tooLarge
	}
	if err := checkText(text[:min(len(text), sniffed)]); err != nil {
		return nil, err
	}
	return text, nil
}

// store makes content the file's, unless it has the label of a secret.
func (j *job) store(content io.Reader) (Answer, error) {
	if last := len(j.Path) - 1; last >= 0 && j.Path[last] == '/' {
		return Answer{}, errorf(Invalid, "a path that ends in / is a directory's; name a file")
	}
	return j.replace(func(w io.Writer) error {
		labels := j.labels.NewWriter(io.Discard)
		if _, err := io.Copy(io.MultiWriter(w, labels), content); err != nil {
			return err
		}
		_ = labels.Flush() // io.Discard takes everything
		if labels.Changed() {
			return errLabel
		}
		return nil
	})
}
