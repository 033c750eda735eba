package image

import (
	"fmt"
	"io"
	"strings"

	"github.com/docker/go-units"
)

// Progress is how many of a source's bytes have been unpacked. Total is 0 while it is unknown.
type Progress struct{ Done, Total int64 }

// Bar draws progress on one line of a terminal.
type Bar struct {
	Terminal io.Writer
	Label    string
	// Columns is the terminal's width, or 0 if that is unknown.
	Columns int
	drawn   string
}

// Draw replaces the line.
func (b *Bar) Draw(p Progress) {
	const width, usualColumns = 16, 80
	status := " " + units.BytesSize(float64(p.Done))
	if p.Total > 0 {
		done := min(p.Done, p.Total)
		filled := int(width * float64(done) / float64(p.Total))
		status = fmt.Sprintf(" [%-*s] %3.0f%% of %s", width, strings.Repeat("=", filled), 100*float64(done)/float64(p.Total), units.BytesSize(float64(p.Total)))
	}
	room := b.Columns - 1 // a line that wraps cannot be redrawn
	if room < 0 {
		room = usualColumns - 1
	}
	line := fmt.Sprintf("%.*s", room, fmt.Sprintf("%.*s", max(0, room-len(status)), b.Label)+status)
	if line != b.drawn {
		b.drawn = line
		_, _ = io.WriteString(b.Terminal, "\r"+line+"\x1b[K")
	}
}

// Clear removes the line, if one was drawn.
func (b *Bar) Clear() {
	if b.drawn != "" {
		b.drawn = ""
		_, _ = io.WriteString(b.Terminal, "\r\x1b[K")
	}
}
