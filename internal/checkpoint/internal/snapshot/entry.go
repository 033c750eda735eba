// Package snapshot stores trees of files as objects, compares them, and makes one tree of others.
// Trees share whatever they have in common, so each of these costs what differs.
package snapshot

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/checkpoint/internal/object"
)

// Gap says why a snapshot has nothing of a path but its name.
type Gap byte

// The zero Gap is none.
const (
	Excluded Gap = iota + 1
	Mounted
	// Unreadable is also for what lies too deep.
	Unreadable
)

// Entry is a name in a directory. The zero value is one that is absent.
type Entry struct {
	Name string
	// Mode has the type too.
	Mode     uint32
	Modified Time
	Size     int64
	// Content is a file's bytes, a link's target or a directory's entries.
	Content object.ID
	// SameAs is the path of an earlier name of the same file, as in tar.
	SameAs string
	// Mount identifies the host's directory that is mounted here.
	Mount uint64
	Gap   Gap

	// The rest only spare work. Stamp differs whenever the file may have changed, and is zero if that cannot be told.
	Stamp uint64
	// Linked and Gaps say that it has, or may hold, a file with several names or a gap.
	Linked, Gaps bool
}

// Time reaches further than an int64 of nanoseconds, as file systems do.
type Time struct{ Sec, Nsec int64 }

// Exists reports whether there is anything of this name.
func (e Entry) Exists() bool { return e.Mode != 0 }

// Type is S_IFREG or one of its kin.
func (e Entry) Type() uint32 { return e.Mode & unix.S_IFMT }

// IsDir is false for a gap.
func (e Entry) IsDir() bool { return e.Type() == unix.S_IFDIR && e.Gap == 0 }

// Children is the Content of a directory, and otherwise empty.
func (e Entry) Children() object.ID {
	if e.IsDir() {
		return e.Content
	}
	return object.ID{}
}

// SameFile reports whether two entries count as unchanged, leaving aside what a directory holds.
// The time of a directory or a FIFO does not count, since it changes as they are used.
func (e Entry) SameFile(other Entry) bool {
	if e.Type() == unix.S_IFDIR || e.Type() == unix.S_IFIFO {
		return e.Mode == other.Mode
	}
	return e.Mode == other.Mode && e.Size == other.Size && e.Content == other.Content && e.Modified == other.Modified
}

// Identical reports whether nothing need be done to turn one into the other.
func (e Entry) Identical(other Entry) bool {
	other.Name, other.Stamp, other.Linked, other.Gaps = e.Name, e.Stamp, e.Linked, e.Gaps
	return e == other
}

// coveredAlike reports whether snapshots cover a path alike.
func coveredAlike(a, b Entry) bool { return a.Gap == 0 && b.Gap == 0 && a.Mount == b.Mount }

// Bits of a stored entry's first byte. The Gap is above them.
const (
	linkedBit = 1 << iota
	gapsBit
	gapShift = iota
)

func (e Entry) append(to []byte) []byte {
	flags := byte(e.Gap) << gapShift
	if e.Linked {
		flags |= linkedBit
	}
	if e.Gaps {
		flags |= gapsBit
	}
	to = append(append(to, flags), e.Content[:]...)
	for _, n := range []uint64{uint64(e.Mode), uint64(e.Modified.Sec), uint64(e.Modified.Nsec), uint64(e.Size), e.Mount, e.Stamp} {
		to = binary.AppendUvarint(to, n)
	}
	for _, text := range []string{e.Name, e.SameAs} {
		to = append(binary.AppendUvarint(to, uint64(len(text))), text...)
	}
	return to
}

// parseEntry trusts its input, which has been checked against its hash.
func parseEntry(data []byte) (e Entry, rest []byte) {
	e.Gap, e.Linked, e.Gaps = Gap(data[0]>>gapShift), data[0]&linkedBit != 0, data[0]&gapsBit != 0
	e.Content, rest = object.ID(data[1:]), data[1+len(e.Content):]
	number := func() uint64 {
		n, size := binary.Uvarint(rest)
		rest = rest[size:]
		return n
	}
	text := func() string {
		length := number()
		text := string(rest[:length])
		rest = rest[length:]
		return text
	}
	e.Mode, e.Modified.Sec, e.Modified.Nsec = uint32(number()), int64(number()), int64(number())
	e.Size, e.Mount, e.Stamp = int64(number()), number(), number()
	e.Name, e.SameAs = text(), text()
	return e, rest
}

// Join makes the path of a name in a directory. Paths are relative, and the top's is "".
func Join(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}
