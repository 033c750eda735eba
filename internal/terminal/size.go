package terminal

import (
	"slices"

	"github.com/berth-ssh/berth/internal/screen"
)

// A Size is that of a terminal, in characters.
type Size struct{ Rows, Cols int }

// The size of a terminal whose client names none.
const (
	defaultRows = 24
	defaultCols = 80
)

func (s Size) bounded() Size {
	if s.Rows <= 0 {
		s.Rows = defaultRows
	}
	if s.Cols <= 0 {
		s.Cols = defaultCols
	}
	return Size{min(s.Rows, screen.MaxRows), min(max(s.Cols, screen.MinCols), screen.MaxCols)}
}

// hasScreen and size need either lock.
func (l *Log) hasScreen() bool { return len(l.sizes) > 0 }

func (l *Log) size() Size {
	if !l.hasScreen() {
		return Size{}
	}
	return l.sizes[len(l.sizes)-1].size
}

// Size returns the size of the screen, or zero for a task.
func (l *Log) Size() Size {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.size()
}

// Resize gives the screen a new size from the present position on. Zero stands
// for 24 rows or 80 columns, and the most is 300 by 1000. A task ignores it.
func (l *Log) Resize(size Size) {
	l.writing.Lock()
	defer l.writing.Unlock()
	size = size.bounded()
	if l.hasScreen() && size != l.size() && !l.closed {
		l.advanceCheckpoint(size)
	}
}

// sizesWith returns a new list, since readers may still have the old one.
func (l *Log) sizesWith(size Size) []resize {
	if size == l.size() {
		return l.sizes
	}
	return slices.Concat(l.sizes[max(len(l.sizes)-maxSizes+1, 0):], []resize{{l.head.end, size}})
}
