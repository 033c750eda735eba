package journal

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
)

// lineFile is a file of whole lines, open for adding more. It has one writer at a time.
type lineFile struct {
	*os.File
	size int64
}

// openLines opens or makes a file, and cuts off a last line that a crash left unfinished.
func openLines(path string) (*lineFile, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	f := &lineFile{File: file}
	end, err := file.Seek(0, io.SeekEnd)
	if err == nil {
		f.size, err = f.lineStart(end)
	}
	if err == nil && f.size < end {
		err = file.Truncate(f.size)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return f, nil
}

// lineStart returns the offset after the last newline before end.
func (f *lineFile) lineStart(end int64) (int64, error) {
	var block [512]byte
	for end > 0 {
		start := max(0, end-int64(len(block)))
		part := block[:end-start]
		if _, err := f.ReadAt(part, start); err != nil {
			return 0, err
		}
		if i := bytes.LastIndexByte(part, '\n'); i >= 0 {
			return start + int64(i) + 1, nil
		}
		end = start
	}
	return 0, nil
}

// add writes a line, which ends in a newline, or nothing.
func (f *lineFile) add(line []byte) error {
	if _, err := f.Write(line); err != nil {
		return errors.Join(err, f.Truncate(f.size))
	}
	f.size += int64(len(line))
	return nil
}

// eachLine visits the finished lines between two offsets, newline included, each with the offset at which it ends.
// It passes over any that is too long to have been written here.
func eachLine(file io.ReaderAt, from, to int64, visit func(line []byte, end int64) error) error {
	reader := bufio.NewReaderSize(io.NewSectionReader(file, from, to-from), int(min(to-from, maxStoredLine)))
	for start, end := from, from; ; {
		line, err := reader.ReadSlice('\n')
		whole := start == end
		end += int64(len(line))
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case errors.Is(err, io.EOF):
			return nil
		case err == nil && whole:
			err = visit(line, end)
		}
		if err != nil {
			return err
		}
		start = end
	}
}

// makeDir never makes parents: a late write must not bring back a deleted workspace.
func makeDir(dir string) error {
	if err := os.Mkdir(dir, 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
