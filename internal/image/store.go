// Package image fetches images and keeps each as one unpacked tree, which any number of workspaces share.
package image

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth-ssh/berth/internal/disk"
)

// What a store's directory holds. A tree counts only once the index has it, so whatever a crash leaves is cleared at Open.
const (
	indexFile  = "index.json"
	treesDir   = "trees"
	scratchDir = "scratch"
)

// ErrAbsent is returned for an image that the store does not have.
var ErrAbsent = errors.New("the store has no such image")

// Image is an unpacked image under one of its names.
type Image struct {
	// Name is "" once a newer pull has taken it.
	Name string `json:"name"`
	// ID is the digest of the image's configuration, or of a directory's content.
	ID     string    `json:"id"`
	Size   int64     `json:"size"`
	Pulled time.Time `json:"pulled"`
	// Workspaces are those that use it.
	Workspaces []string `json:"workspaces"`
	Root       string   `json:"-"`
	Env        []string `json:"-"`
}

type tree struct {
	Size   int64     `json:"size"`
	Pulled time.Time `json:"pulled"`
	Env    []string  `json:"env,omitempty"`
}

type index struct {
	// Trees are by ID. Names and Uses give the ID for a reference and for a workspace.
	Trees map[string]tree   `json:"trees"`
	Names map[string]string `json:"names"`
	Uses  map[string]string `json:"uses"`
}

// Store is a directory of images, held by one daemon.
type Store struct {
	dir    string
	limits limits
	// ctx ends the pulls, which pulling counts.
	ctx     context.Context
	cancel  context.CancelFunc
	pulling sync.WaitGroup

	// index is replaced and never edited, so a reader needs no lock and does not wait for the disk.
	index atomic.Pointer[index]
	// changing admits one change of the index and its file at a time. No pull or deletion happens under it.
	changing sync.Mutex

	mu       sync.Mutex
	pulls    map[string]*pull
	partials map[string]partial
}

// Open reads the store in dir, which the first pull makes.
func Open(dir string) (*Store, error) {
	s := &Store{dir: dir, limits: defaultLimits(), pulls: map[string]*pull{}, partials: map[string]partial{}}
	x := &index{Trees: map[string]tree{}, Names: map[string]string{}, Uses: map[string]string{}}
	data, err := os.ReadFile(filepath.Join(dir, indexFile))
	if err == nil {
		err = json.Unmarshal(data, x)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the image store in %s: %w", dir, err)
	}
	if err := s.sweep(x); err != nil {
		return nil, fmt.Errorf("clear what an interrupted pull left: %w", err)
	}
	s.index.Store(x)
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s, nil
}

// sweep makes the index and the trees agree.
func (s *Store) sweep(x *index) error {
	for id := range x.Trees {
		if _, err := os.Lstat(s.root(id)); errors.Is(err, fs.ErrNotExist) {
			x.drop(id)
		}
	}
	entries, _ := os.ReadDir(filepath.Join(s.dir, treesDir))
	for _, entry := range entries {
		if id := algorithm + entry.Name(); !x.has(id) {
			if err := disk.RemoveTree(s.root(id)); err != nil {
				return err
			}
		}
	}
	return disk.RemoveTree(filepath.Join(s.dir, scratchDir))
}

// Close ends the pulls, and returns when they have cleared up.
func (s *Store) Close() {
	s.endPulls()
	s.pulling.Wait()
	_ = s.dropPartials() // or else the next Open does
}

// endPulls takes the lock so that no pull begins afterwards.
func (s *Store) endPulls() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancel()
}

func (s *Store) root(id string) string {
	return filepath.Join(s.dir, treesDir, strings.TrimPrefix(id, algorithm))
}

// scratch makes a directory that only the daemon can enter, and that the next Open removes.
func (s *Store) scratch() (string, error) {
	dir := filepath.Join(s.dir, scratchDir, rand.Text())
	return dir, errors.Join(os.MkdirAll(dir, 0o700), os.MkdirAll(filepath.Join(s.dir, treesDir), 0o700))
}

func (x index) has(id string) bool {
	_, ok := x.Trees[id]
	return ok
}

func (x index) drop(id string) {
	delete(x.Trees, id)
	maps.DeleteFunc(x.Names, func(_, named string) bool { return named == id })
}

// keysOf returns the keys that have the value id, in order.
func keysOf(ids map[string]string, id string) []string {
	keys := []string{}
	for key, value := range ids {
		if value == id {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// edited returns a copy with a change.
func (x index) edited(edit func(index)) *index {
	next := index{maps.Clone(x.Trees), maps.Clone(x.Names), maps.Clone(x.Uses)}
	edit(next)
	return &next
}

// change edits the index, on disk and in memory or in neither. s.changing is held.
func (s *Store) change(edit func(index)) error {
	next := s.index.Load().edited(edit)
	data, err := json.Marshal(next)
	if err == nil {
		err = disk.WriteFile(filepath.Join(s.dir, indexFile), append(data, '\n'), 0o600)
	}
	if err == nil {
		s.index.Store(next)
	}
	return err
}

func (s *Store) describe(x *index, name, id string) Image {
	t := x.Trees[id]
	return Image{Name: name, ID: id, Size: t.Size, Pulled: t.Pulled, Workspaces: keysOf(x.Uses, id), Root: s.root(id), Env: t.Env}
}

// List returns each image once for each of its names.
func (s *Store) List() []Image {
	x := s.index.Load()
	var images []Image
	for id := range x.Trees {
		names := keysOf(x.Names, id)
		if len(names) == 0 {
			names = []string{""}
		}
		for _, name := range names {
			images = append(images, s.describe(x, name, id))
		}
	}
	slices.SortFunc(images, func(a, b Image) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return images
}

// Use returns an image, and keeps it from being removed until Release, under this daemon and later ones.
// It writes nothing if the workspace had that image before, so a start needs no disk space and waits for nobody.
func (s *Store) Use(workspace string, ref Reference) (Image, error) {
	name, x := ref.String(), s.index.Load()
	if id, ok := x.Names[name]; ok && x.Uses[workspace] == id {
		return s.describe(x, name, id), nil
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	id, ok := s.index.Load().Names[name]
	if !ok {
		return Image{}, ErrAbsent
	}
	if err := s.change(func(x index) { x.Uses[workspace] = id }); err != nil {
		return Image{}, err
	}
	return s.describe(s.index.Load(), name, id), nil
}

// Release says that a workspace runs on no image of the store.
func (s *Store) Release(workspace string) {
	if _, ok := s.index.Load().Uses[workspace]; !ok {
		return
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	release := func(x index) { delete(x.Uses, workspace) }
	if err := s.change(release); err != nil {
		s.index.Store(s.index.Load().edited(release)) // on disk it only errs towards keeping the image
	}
}

// Users lists the workspaces that have used an image and not released it.
func (s *Store) Users() []string { return slices.Collect(maps.Keys(s.index.Load().Uses)) }
