package hostetc

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/names"
)

// maxBytes bounds what is brought in unasked, and again what is named. A well-stocked host has about a tenth of it.
const maxBytes = 64 << 20

var errPrivate = errors.New("others may not read it")

// Survey is what a workspace is to see of /etc, at one moment.
type Survey struct {
	Tree Tree
	// Edited and Unpackaged are files that others may read, and that are left out for this reason.
	Edited, Unpackaged []string
	// Problems say why a named path, or a part of one, is left out.
	Problems []error

	root     string
	packaged digests
	room     int64
	links    map[string]string
	// seen is how everything looked on which the survey depends. signs is the part that an installation changes.
	seen, signs stamps
}

func newSurvey(root string) *Survey {
	return &Survey{Tree: Tree{}, root: root, room: maxBytes, links: map[string]string{}, seen: stamps{}, signs: stamps{}}
}

// Named surveys only the paths that an operator has named.
func Named(named []string) *Survey {
	s := newSurvey("/")
	s.addNamed(named)
	return s
}

// Survey looks at all of /etc. Its error says that the packages' files could not be told, and are left out.
func (h *Host) Survey(named []string) (*Survey, error) {
	s := newSurvey(h.Root)
	packaged, databases, err := h.packagedFiles()
	s.packaged, s.signs = packaged, databases
	s.walk("/etc", nil)
	s.addLinks()
	s.addNamed(named)
	return s, err
}

func (s *Survey) path(name string) string { return path.Join(s.root, name) }

// list returns a directory's entries, if others may see them.
func (s *Survey) list(dir string) ([]fs.DirEntry, error) {
	if mode := s.seen.add(s.path(dir)); mode&0o005 != 0o005 {
		return nil, errPrivate
	}
	return os.ReadDir(s.path(dir))
}

// read judges the file that it has opened, so that nothing can take its place in between.
func (s *Survey) read(name string) (Entry, error) {
	s.seen.add(s.path(name))
	file, err := os.OpenFile(s.path(name), os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return Entry{}, errors.Unwrap(err)
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return Entry{}, err
	case !info.Mode().IsRegular() || info.Mode()&0o004 == 0:
		return Entry{}, errPrivate
	case info.Size() > s.room:
		return Entry{}, fmt.Errorf("the files come to more than %d MiB", maxBytes>>20)
	}
	var data strings.Builder
	data.Grow(int(info.Size()))
	_, err = io.CopyN(&data, file, info.Size())
	return Entry{0o644 | info.Mode()&0o001*0o111, data.String()}, err
}

func (s *Survey) take(name string, entry Entry) {
	s.room -= int64(len(entry.Data))
	s.Tree.Put(name, entry)
}

// walk chooses among what is in a directory. The screen is nil unless the directory is generated.
func (s *Survey) walk(dir string, outer screen) {
	entries, err := s.list(dir)
	if err == nil && outer != nil {
		s.Tree.Put(dir, Directory)
	}
	var dropIns []string
	for _, e := range entries {
		name := dir + "/" + e.Name()
		if matches(servers, name) || slices.Contains(own, name) {
			continue
		}
		screen := outer
		if outer == nil {
			if screen = screenOf(name); screen != nil {
				s.signs.add(s.path(name))
			}
		}
		switch {
		case e.IsDir():
			s.walk(name, screen)
			if strings.HasSuffix(name, ".d") {
				dropIns = append(dropIns, name)
			}
		case e.Type() == fs.ModeSymlink:
			s.noteLink(name, screen != nil)
		case e.Type().IsRegular():
			s.chooseFile(name, e, screen)
		}
	}
	for _, name := range dropIns { // a program may insist on the directory, though nothing is in it
		if _, err := s.list(name); err == nil && s.Tree[dir].Mode.IsDir() {
			s.Tree.Put(name, Directory)
		}
	}
}

func (s *Survey) chooseFile(name string, e fs.DirEntry, screen screen) {
	digest, isPackaged := s.packaged[name]
	if !isPackaged && screen == nil {
		if info, err := e.Info(); err == nil && info.Mode()&0o004 != 0 {
			s.Unpackaged = append(s.Unpackaged, name)
		}
		return
	}
	entry, err := s.read(name)
	public := err == nil && hasDigest(entry.Data, digest)
	if err == nil && !public && screen != nil {
		entry.Data, public = screen(name, entry.Data)
	}
	switch {
	case errors.Is(err, errPrivate):
	case public:
		s.take(name, entry)
	case isPackaged:
		s.Edited = append(s.Edited, name)
	}
}

func (s *Survey) noteLink(name string, isGenerated bool) {
	target, err := os.Readlink(s.path(name))
	if err == nil && isGenerated {
		s.Tree.Put(name, Link(target))
	} else if err == nil {
		s.links[name] = target
	}
}

// addLinks brings in each link that leads to something that the workspace has. A link holds nothing of its own.
func (s *Survey) addLinks() {
	shared := slices.Concat(Programs, Indexes)
	var kept []string
	for name := range s.links {
		end := s.resolve(name)
		if _, has := s.Tree[end]; has || slices.ContainsFunc(shared, func(tree string) bool { return names.Within(end, tree) }) {
			kept = append(kept, name)
		}
	}
	for _, name := range kept {
		s.Tree.Put(name, Link(s.links[name]))
	}
}

// resolve follows links. It returns "" for a loop.
func (s *Survey) resolve(name string) string {
	full, err := securejoin.SecureJoin(s.root, name)
	if err != nil {
		return ""
	}
	return path.Join("/", strings.TrimPrefix(full, s.root))
}

// addNamed follows the links in each named path, since that is what the operator means by it.
func (s *Survey) addNamed(named []string) {
	seen := s.seen
	s.room, s.seen = maxBytes, s.signs // every change of these is to show at once
	for _, name := range named {
		source := s.resolve(name)
		s.seen.add(s.path(name))
		s.seen.add(s.path(source))
		err := s.checkWay(source)
		if err == nil {
			err = s.copy(source, name)
		}
		s.report(name, err)
	}
	s.seen = seen
	s.joinSSHSettings()
}

func (s *Survey) report(name string, err error) {
	if err != nil {
		s.Problems = append(s.Problems, fmt.Errorf("%s is left out: %w", name, err))
	}
}

// checkWay requires that others may pass through every directory above source.
func (s *Survey) checkWay(source string) error {
	if _, err := os.Lstat(s.path(source)); err != nil || source == "" {
		return fs.ErrNotExist
	}
	for dir := path.Dir(source); dir != "/"; dir = path.Dir(dir) {
		if stampOf(s.path(dir)).mode&0o001 == 0 {
			return errPrivate
		}
	}
	return nil
}

// copy brings in source, and all below it, under name. Links below it stay links.
func (s *Survey) copy(source, name string) error {
	info, err := os.Lstat(s.path(source))
	if err != nil {
		return err
	}
	switch info.Mode().Type() {
	case fs.ModeDir:
		entries, err := s.list(source)
		if err == nil {
			s.Tree.Put(name, Directory)
		}
		for _, e := range entries {
			s.report(name+"/"+e.Name(), s.copy(source+"/"+e.Name(), name+"/"+e.Name()))
		}
		return err
	case fs.ModeSymlink:
		target, err := os.Readlink(s.path(source))
		if err == nil {
			s.Tree.Put(name, Link(target))
		}
		return err
	case 0:
		entry, err := s.read(source)
		if err == nil {
			s.take(name, entry)
		}
		return err
	}
	return errors.New("it is not a file")
}
