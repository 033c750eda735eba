package audit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const followInterval = 100 * time.Millisecond

// Read calls f with each line of the trail in dir, oldest first. The line is
// valid during the call. With follow it goes on with new lines until ctx ends.
// It is safe beside a running log.
func Read(ctx context.Context, dir string, follow bool, f func(line []byte) error) error {
	return walk(ctx, dir, follow, func(r *lineReader, _ bool) error {
		return r.each(func(line []byte) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return f(line)
		})
	})
}

// walk passes each file to read, in order; the current one again and again when following.
func walk(ctx context.Context, dir string, follow bool, read func(r *lineReader, current bool) error) error {
	w := walker{dir: dir, read: read}
	for {
		// The current file is opened before the others are listed. Should it be
		// rotated meanwhile, it is recognised in the list.
		current, err := os.Open(filepath.Join(dir, currentFile))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		err = w.throughRotated(current)
		if err == nil && current != nil {
			err = w.throughCurrent(ctx, current, follow)
		}
		current.Close()
		switch {
		case err != nil:
			return err
		case !follow && current == nil && w.passed == 0:
			return fmt.Errorf("%s holds no audit trail: %w", dir, fs.ErrNotExist)
		case !follow:
			return nil
		case current == nil:
			if err := pause(ctx); err != nil {
				return err
			}
		}
	}
}

type walker struct {
	dir  string
	read func(r *lineReader, current bool) error
	// passed is the last record of the newest rotated file that has been read.
	passed uint64
}

func (w *walker) throughRotated(current *os.File) error {
	files, err := rotatedFiles(w.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, rotated := range files {
		if current != nil && stillAt(current, rotated.path) {
			break
		}
		if rotated.last <= w.passed {
			continue
		}
		file, err := os.Open(rotated.path)
		if errors.Is(err, fs.ErrNotExist) {
			continue // pruned since it was listed
		}
		if err != nil {
			return err
		}
		err = w.read(newLineReader(file), false)
		file.Close()
		if err != nil {
			return err
		}
		w.passed = rotated.last
	}
	return nil
}

// throughCurrent returns at the file's end, or when following, once the file has been rotated.
func (w *walker) throughCurrent(ctx context.Context, file *os.File, follow bool) error {
	r := newLineReader(file)
	for {
		rotated := !stillAt(file, filepath.Join(w.dir, currentFile))
		if err := w.read(r, true); err != nil || !follow {
			return err
		}
		if rotated {
			break
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
	files, err := rotatedFiles(w.dir)
	for _, rotated := range files {
		if stillAt(file, rotated.path) {
			w.passed = rotated.last
		}
	}
	return err
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(followInterval):
		return nil
	}
}
