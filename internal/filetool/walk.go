package filetool

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// passedOver are directories that a walk enters only if the path or the glob names them. They would crowd out the project's own files.
var passedOver = []string{".git", "node_modules"}

// walk is a listing or a search that is under way. It follows no link.
type walk struct {
	*job
	answer   Answer
	deadline time.Time
	// rows and bytes are the room that is left in the answer.
	rows, bytes int
	unreadable  int
}

func (j *job) newWalk(rows int) *walk {
	return &walk{job: j, deadline: time.Now().Add(patience), rows: rows, bytes: j.MaxBytes}
}

// run visits what the glob matches below the request's path, in the order of the names. If that path is a file, it visits only that.
func (w *walk) run(glob string, visit func(name string, entry fs.DirEntry) error) (Answer, error) {
	glob = strings.TrimPrefix(glob, "./")
	if len(glob) > maxPattern || !doublestar.ValidatePattern(glob) || path.IsAbs(glob) || slices.Contains(strings.Split(glob, "/"), "..") {
		return Answer{}, errorf(Invalid, "%.100q is not a glob within the path; use one such as *.go, src/**/*.{ts,tsx} or **", glob)
	}
	err := fs.WalkDir(w.root.FS(), w.name, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == w.name && (err != nil || entry.IsDir()):
			return err
		case name == w.name:
			return visit(name, entry)
		case w.late():
			return fs.SkipAll
		case err != nil:
			w.unreadable++
			return nil
		}
		below := strings.TrimPrefix(name, w.name+"/")
		if doublestar.MatchUnvalidated(glob, w.secrets.String(below)) && visit(name, entry) != nil {
			w.unreadable++
		}
		tooDeep := !strings.Contains(glob, "**") && strings.Count(below, "/") >= strings.Count(glob, "/")
		switch {
		case w.answer.More:
			return fs.SkipAll
		case entry.IsDir() && (tooDeep || slices.Contains(passedOver, entry.Name()) && !strings.Contains(glob, entry.Name()+"/")):
			return fs.SkipDir
		}
		return nil
	})
	if w.unreadable > 0 {
		w.answer.Remark = strings.TrimPrefix(fmt.Sprintf("%s; %d files or directories could not be read", w.answer.Remark, w.unreadable), "; ")
	}
	return w.answer, err
}

// late ends the answer if the time is up.
func (w *walk) late() bool {
	if time.Now().After(w.deadline) {
		w.answer.More, w.answer.Remark = true, fmt.Sprintf("stopped after %s, and there may be more; narrow the path or the glob", patience)
	}
	return w.answer.More
}

// fits takes the room for a row, or else ends the answer.
func (w *walk) fits(size int) bool {
	const syntax = 40 // of a row in JSON
	w.rows, w.bytes = w.rows-1, w.bytes-size-syntax
	if w.rows < 0 || w.bytes < 0 {
		w.answer.More, w.answer.Remark = true, "there is more; narrow the path or the glob"
	}
	return !w.answer.More
}

func (j *job) list() (Answer, error) {
	w := j.newWalk(maxEntries)
	return w.run(cmp.Or(j.Glob, "*"), func(name string, entry fs.DirEntry) error {
		info, err := j.root.Lstat(name)
		if err != nil {
			return err
		}
		row := Entry{Path: j.secrets.String(j.shown(name)), Type: "special"}
		switch entry.Type() {
		case 0:
			row.Type, row.Size = "file", info.Size()
		case fs.ModeDir:
			row.Type = "directory"
		case fs.ModeSymlink:
			target, _ := j.root.Readlink(name) // it may have gone
			row.Type, row.Target = "link", j.secrets.String(target)
		}
		if w.fits(len(row.Path) + len(row.Target)) {
			w.answer.Entries = append(w.answer.Entries, row)
		}
		return nil
	})
}
