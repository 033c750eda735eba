package audit

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	currentFile    = "audit.jsonl"
	checkpointFile = "checkpoint.json"
)

// rotatedFile is named for its last record, so that names sort in the trail's order.
type rotatedFile struct {
	path string
	last uint64
}

func rotatedPath(dir string, last uint64) string {
	return filepath.Join(dir, fmt.Sprintf("audit-%012d.jsonl", last))
}

// rotatedFiles lists the full files, oldest first.
func rotatedFiles(dir string) ([]rotatedFile, error) {
	entries, err := os.ReadDir(dir)
	var files []rotatedFile
	for _, entry := range entries {
		digits := strings.TrimSuffix(strings.TrimPrefix(entry.Name(), "audit-"), ".jsonl")
		last, err := strconv.ParseUint(digits, 10, 64)
		if path := filepath.Join(dir, entry.Name()); err == nil && path == rotatedPath(dir, last) {
			files = append(files, rotatedFile{path, last})
		}
	}
	return files, err
}

// lineReader yields whole lines. It keeps an unfinished one, so it can go on when the file has grown.
type lineReader struct {
	file    *os.File
	reader  *bufio.Reader
	partial []byte
	// number and offset are the count and the end of the whole lines read.
	number int
	offset int64
	// unfinished is the true length of partial, which is cut at maxLine.
	unfinished int64
}

func newLineReader(file *os.File) *lineReader {
	return &lineReader{file: file, reader: bufio.NewReaderSize(file, maxLine)}
}

// each calls f with every whole line that remains, without its newline. The line is valid during the call.
func (r *lineReader) each(f func(line []byte) error) error {
	for {
		chunk, err := r.reader.ReadSlice('\n')
		r.unfinished += int64(len(chunk))
		r.partial = append(r.partial, chunk[:min(len(chunk), maxLine-len(r.partial))]...)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		line := bytes.TrimSuffix(r.partial, []byte("\n"))
		r.number++
		r.offset += r.unfinished
		r.partial, r.unfinished = r.partial[:0], 0
		if err := f(line); err != nil {
			return err
		}
	}
}

// eachLine reads the file at path to its last whole line.
func eachLine(path string, f func(line []byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return newLineReader(file).each(f)
}

// stillAt reports whether path names the open file.
func stillAt(file *os.File, path string) bool {
	open, err := file.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(path)
	return err == nil && os.SameFile(open, named)
}
