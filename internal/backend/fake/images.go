package fake

import (
	"context"
	"maps"
	"slices"

	"github.com/berth-ssh/berth/internal/image"
)

// images is a backend.Images that has only names. The backend's mutex guards them.
type images struct {
	b     *Backend
	names map[string]bool
}

func (s images) Has(ref image.Reference) bool {
	s.b.mu.Lock()
	defer s.b.mu.Unlock()
	return s.names[ref.String()]
}

func (s images) Ensure(ctx context.Context, ref image.Reference, report func(image.Progress)) error {
	if s.Has(ref) {
		return nil
	}
	_, err := s.Pull(ctx, ref, report)
	return err
}

func (s images) Pull(ctx context.Context, ref image.Reference, report func(image.Progress)) (image.Image, error) {
	report(image.Progress{Total: 1})
	if err := s.b.pass(ctx, Pull, ""); err != nil {
		return image.Image{}, err
	}
	s.b.locked(func() { s.names[ref.String()] = true })
	return image.Image{Name: ref.String()}, nil
}

func (s images) List() (all []image.Image) {
	s.b.mu.Lock()
	defer s.b.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(s.names)) {
		all = append(all, image.Image{Name: name})
	}
	return all
}

func (s images) Remove(name string) ([]image.Image, error) {
	removed := s.removeIf(func(other string) bool { return other == name })
	if len(removed) == 0 {
		return nil, image.ErrAbsent
	}
	return removed, nil
}

func (s images) Prune(keep []string) ([]image.Image, error) {
	return s.removeIf(func(name string) bool { return !slices.Contains(keep, name) }), nil
}

func (s images) removeIf(matches func(name string) bool) []image.Image {
	removed := slices.DeleteFunc(s.List(), func(i image.Image) bool { return !matches(i.Name) })
	s.b.locked(func() { maps.DeleteFunc(s.names, func(name string, _ bool) bool { return matches(name) }) })
	return removed
}
