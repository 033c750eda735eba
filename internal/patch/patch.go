// Package patch shows changed files as a unified diff that people can read and `git apply` takes.
// What git cannot apply stands between the diffs, on lines that it passes over.
package patch

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/docker/go-units"
	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/checkpoint"
)

// maxLines bounds the memory that comparing two texts takes.
const maxLines = 200_000

// Writer prints changes in the order of their paths. Call Close after the last.
type Writer struct {
	To io.Writer
	// Color is for a terminal, where nobody applies the patch.
	Color bool
	// Stat prints a line for each file, in place of its diff.
	Stat bool
	// Paths are those that were asked for. Unless one lies in a .git, git's own records are only counted.
	Paths []string

	text                  bytes.Buffer
	files, added, removed int
	// repository is the .git whose records are being counted.
	repository string
	records    int
}

// Write prints one change, in one write.
func (w *Writer) Write(c checkpoint.Change) error {
	w.files++
	repository, rest := splitAtGit(c.Path)
	if repository != w.repository {
		w.endRepository()
		w.repository = repository
	}
	switch {
	case repository != "" && isGitRecord(rest) && !namesGit(w.Paths):
		w.records++
	case w.Stat:
		w.stat(c)
	case c.Change == checkpoint.Modified && kind(c.From) != kind(c.To):
		w.file(checkpoint.Change{Path: c.Path, Change: checkpoint.Deleted, From: c.From, To: checkpoint.File{Differs: true}})
		w.file(checkpoint.Change{Path: c.Path, Change: checkpoint.Added, To: c.To})
	default:
		w.file(c)
	}
	return w.flush()
}

// Close prints what sums the changes up.
func (w *Writer) Close() error {
	w.endRepository()
	if w.Stat && w.files > 0 {
		fmt.Fprintf(&w.text, "%s changed, %s added, %d removed\n", Count(w.files, "file"), Count(w.added, "line"), w.removed)
	}
	return w.flush()
}

// Count is a number with its noun, as in "1 file" and "2 files".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func (w *Writer) flush() error {
	_, err := w.text.WriteTo(w.To)
	return err
}

func (w *Writer) endRepository() {
	if w.records > 0 {
		w.note(w.repository, "%s of git's own changed; --path shows them", Count(w.records, "file"))
	}
	w.records = 0
}

func kind(f checkpoint.File) uint32 { return f.Mode & unix.S_IFMT }

// hunks returns the lines of a change's diff, or else what it is that has none.
func hunks(c checkpoint.Change) (lines []byte, instead string) {
	from, to, newline := c.From.Content, c.To.Content, []byte("\n")
	switch size := max(c.From.Size, c.To.Size); {
	case kind(c.From) == unix.S_IFDIR, kind(c.To) == unix.S_IFDIR:
		return nil, "directory"
	case kind(c.From) == unix.S_IFIFO, kind(c.To) == unix.S_IFIFO:
		return nil, "FIFO"
	case !c.To.Differs:
		return nil, ""
	case size > checkpoint.MaxContent, bytes.Count(from, newline) > maxLines, bytes.Count(to, newline) > maxLines:
		return nil, "large file (" + units.BytesSize(float64(size)) + ")"
	case bytes.IndexByte(from, 0) >= 0, bytes.IndexByte(to, 0) >= 0:
		return nil, binaryFile
	}
	if _, rest, ok := bytes.Cut(diff.Diff("a", from, "b", to), []byte("+++ b\n")); ok {
		return rest, ""
	}
	return nil, ""
}

const binaryFile = "binary file"

func (w *Writer) stat(c checkpoint.Change) {
	lines, size := hunks(c)
	if size == "" {
		added, removed := bytes.Count(lines, []byte("\n+")), bytes.Count(lines, []byte("\n-"))
		w.added, w.removed, size = w.added+added, w.removed+removed, fmt.Sprintf("+%d -%d", added, removed)
	}
	w.line(map[string]string{checkpoint.Added: green, checkpoint.Deleted: red}[c.Change], fmt.Sprintf("%-9s %-12s %s", c.Change, size, quote(c.Path)))
}

func (w *Writer) file(c checkpoint.Change) {
	lines, instead := hunks(c)
	modified := c.Change == checkpoint.Modified
	switch {
	case instead == binaryFile:
		from, to := sides(c)
		w.text.WriteByte('\n') // or else git takes it for a part of the header before
		w.line(bold, fmt.Sprintf("Binary files %s and %s differ", from, to))
	case instead != "":
		w.note(c.Path, "%s %s", instead, c.Change)
	case w.repository != "": // git applies nothing there
		w.note(c.Path, "%s", c.Change)
		w.hunks("# ", lines)
	case !w.Color && !isHarmless(lines):
		w.note(c.Path, "it holds control characters, so this is how it reads, and git gets it encoded")
		w.hunks("# ", lines)
		w.header(c)
		writeEncoded(&w.text, c)
	case len(lines) > 0:
		from, to := sides(c)
		w.header(c)
		w.line(bold, "--- "+endName(from))
		w.line(bold, "+++ "+endName(to))
		w.hunks("", lines)
	case !modified || gitMode(c.From) != gitMode(c.To):
		w.header(c)
	case c.To.Differs:
		w.note(c.Path, "only a secret in it changed")
	case c.From.Mode == c.To.Mode:
		w.note(c.Path, "only its time of modification changed")
	}
	if modified && c.From.Mode != c.To.Mode && (gitMode(c.From) == gitMode(c.To) || instead != "" || w.repository != "") {
		w.note(c.Path, "mode %04o became %04o", c.From.Mode&^unix.S_IFMT, c.To.Mode&^unix.S_IFMT)
	}
}

func (w *Writer) note(path, format string, args ...any) {
	w.line(yellow, "# "+quote(path)+": "+fmt.Sprintf(format, args...))
}

func (w *Writer) header(c checkpoint.Change) {
	w.line(bold, "diff --git "+quote("a/"+c.Path)+" "+quote("b/"+c.Path))
	switch from, to := gitMode(c.From), gitMode(c.To); {
	case c.Change == checkpoint.Added:
		w.line(bold, "new file mode "+to)
	case c.Change == checkpoint.Deleted:
		w.line(bold, "deleted file mode "+from)
	case from != to:
		w.line(bold, "old mode "+from)
		w.line(bold, "new mode "+to)
	case kind(c.To) == unix.S_IFLNK: // a reader must see that it is a link
		w.line(bold, "index 0000000..0000000 "+to)
	}
}

func gitMode(f checkpoint.File) string {
	switch {
	case kind(f) == unix.S_IFLNK:
		return "120000"
	case fs.FileMode(f.Mode)&0o100 != 0:
		return "100755"
	}
	return "100644"
}

func sides(c checkpoint.Change) (from, to string) {
	from, to = quote("a/"+c.Path), quote("b/"+c.Path)
	switch c.Change {
	case checkpoint.Added:
		from = "/dev/null"
	case checkpoint.Deleted:
		to = "/dev/null"
	}
	return from, to
}

// endName marks where a name with a space ends, as diff does before a date.
func endName(name string) string {
	if strings.Contains(name, " ") {
		return name + "\t"
	}
	return name
}
