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

	mu    sync.Mutex
	index index
	pulls map[string]*pull
}

// Open reads the store in dir, which the first pull makes.
func Open(dir string) (*Store, error) {
	s := &Store{
		dir: dir, limits: defaultLimits(), pulls: map[string]*pull{},
		index: index{Trees: map[string]tree{}, Names: map[string]string{}, Uses: map[string]string{}},
	}
	data, err := os.ReadFile(filepath.Join(dir, indexFile))
	if err == nil {
		err = json.Unmarshal(data, &s.index)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the image store in %s: %w", dir, err)
	}
	if err := s.sweep(); err != nil {
		return nil, fmt.Errorf("clear what an interrupted pull left: %w", err)
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s, nil
}

// sweep makes the index and the trees agree.
func (s *Store) sweep() error {
	for id := range s.index.Trees {
		if _, err := os.Lstat(s.root(id)); errors.Is(err, fs.ErrNotExist) {
			s.index.drop(id)
		}
	}
	entries, _ := os.ReadDir(filepath.Join(s.dir, treesDir))
	for _, entry := range entries {
		if id := algorithm + entry.Name(); !s.index.has(id) {
			if err := disk.RemoveTree(s.root(id)); err != nil {
				return err
			}
		}
	}
	return disk.RemoveTree(filepath.Join(s.dir, scratchDir))
}

// Close ends the pulls, and returns when they have cleared up.
func (s *Store) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.pulling.Wait()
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

// change edits the index, on disk and in memory or in neither. s.mu is held.
func (s *Store) change(edit func(index)) error {
	next := index{maps.Clone(s.index.Trees), maps.Clone(s.index.Names), maps.Clone(s.index.Uses)}
	edit(next)
	data, err := json.Marshal(next)
	if err == nil {
		err = disk.WriteFile(filepath.Join(s.dir, indexFile), append(data, '\n'), 0o600)
	}
	if err == nil {
		s.index = next
	}
	return err
}

// describe is called with s.mu held.
func (s *Store) describe(name, id string) Image {
	t := s.index.Trees[id]
	return Image{Name: name, ID: id, Size: t.Size, Pulled: t.Pulled, Workspaces: keysOf(s.index.Uses, id), Root: s.root(id), Env: t.Env}
}

// List returns each image once for each of its names.
func (s *Store) List() []Image {
	s.mu.Lock()
	defer s.mu.Unlock()
	var images []Image
	for id := range s.index.Trees {
		images = append(images, s.underEachName(id)...)
	}
	slices.SortFunc(images, func(a, b Image) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return images
}

func (s *Store) underEachName(id string) (images []Image) {
	for _, name := range keysOf(s.index.Names, id) {
		images = append(images, s.describe(name, id))
	}
	if images == nil {
		return []Image{s.describe("", id)}
	}
	return images
}

// Use returns an image, and keeps it from being removed until Release, under this daemon and later ones.
// It writes nothing if the workspace had that image before, so a start needs no disk space.
func (s *Store) Use(workspace string, ref Reference) (Image, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id, ok := s.index.Names[ref.String()]
	if !ok {
		return Image{}, ErrAbsent
	}
	if s.index.Uses[workspace] != id {
		if err := s.change(func(x index) { x.Uses[workspace] = id }); err != nil {
			return Image{}, err
		}
	}
	return s.describe(ref.String(), id), nil
}

// Release says that a workspace runs on no image of the store.
func (s *Store) Release(workspace string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, ok := s.index.Uses[workspace]; ok && s.change(func(x index) { delete(x.Uses, workspace) }) != nil {
		delete(s.index.Uses, workspace) // on disk it only errs towards keeping the image
	}
}

// Users lists the workspaces that have used an image and not released it.
func (s *Store) Users() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.index.Uses))
}
