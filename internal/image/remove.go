package image

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/internal/disk"
)

// ShortID is how many digits of an ID are shown, and how many it takes to name an image by it.
const ShortID = 12

// Short is the start of the image's ID.
func (i Image) Short() string {
	return fmt.Sprintf("%.*s", ShortID, strings.TrimPrefix(i.ID, algorithm))
}

// Remove takes away a name, and the tree with its last name. Given the start of an ID, it takes away every name.
func (s *Store) Remove(nameOrID string) ([]Image, error) {
	digits := strings.TrimPrefix(nameOrID, algorithm)
	if ref, err := ParseReference(nameOrID, "/"); err == nil {
		nameOrID = ref.String()
	}
	return s.remove(func(all []Image) ([]Image, error) {
		chosen := slices.DeleteFunc(all, func(i Image) bool {
			return (i.Name == "" || i.Name != nameOrID) && (len(digits) < ShortID || !strings.HasPrefix(i.ID, algorithm+digits))
		})
		if len(chosen) == 0 {
			return nil, ErrAbsent
		}
		for _, i := range chosen {
			if len(i.Workspaces) > 0 {
				return nil, fmt.Errorf("the image is in use by %s; stop each with `berth workspace stop NAME`, and try again",
					strings.Join(i.Workspaces, ", "))
			}
		}
		return chosen, nil
	})
}

// Prune removes every image that is neither in use nor among the names to keep, and what broken pulls have left.
func (s *Store) Prune(keep []string) ([]Image, error) {
	if err := s.dropPartials(); err != nil {
		return nil, err
	}
	return s.remove(func(all []Image) ([]Image, error) {
		return slices.DeleteFunc(all, func(i Image) bool { return len(i.Workspaces) > 0 || slices.Contains(keep, i.Name) }), nil
	})
}

func (s *Store) remove(choose func(all []Image) ([]Image, error)) ([]Image, error) {
	removed, bin, err := s.setAside(choose)
	if bin != "" { // outside the lock, since it takes long
		err = errors.Join(err, disk.RemoveTree(bin))
	}
	return removed, err
}

// setAside takes the chosen images out of the index, and moves the trees that are left without a name into bin.
func (s *Store) setAside(choose func(all []Image) ([]Image, error)) (chosen []Image, bin string, err error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	if chosen, err = choose(s.List()); err != nil || len(chosen) == 0 {
		return nil, "", err
	}
	if bin, err = s.scratch(); err != nil {
		return nil, "", err
	}
	var nameless []string
	if err := s.change(func(x index) {
		for _, i := range chosen {
			delete(x.Names, i.Name)
			if len(keysOf(x.Names, i.ID)) == 0 {
				x.drop(i.ID)
				nameless = append(nameless, s.root(i.ID))
			}
		}
	}); err != nil {
		return nil, bin, err
	}
	for _, root := range nameless {
		err = errors.Join(err, os.Rename(root, filepath.Join(bin, filepath.Base(root))))
	}
	return chosen, bin, err
}
