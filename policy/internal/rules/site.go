package rules

import (
	"path"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/policy/internal/shell"
)

// Home is the workspace's own directory, where every session starts.
const Home = "/workspace"

// A Site is what is known of the place where a command runs.
type Site struct {
	Dir    string
	Mounts []string
	// Remote means that it is another machine or another container.
	Remote bool
	// List, if set, returns the names in Home or in one of Mounts.
	List func(dir string) []string
	// Literal holds the words whose *, ? and [ are no wildcards.
	Literal map[string]bool
}

func (s Site) resolve(target string) string {
	if s.Literal[target] {
		target = strings.Map(func(r rune) rune {
			if r == '*' || r == '?' || r == '[' {
				return '_'
			}
			return r
		}, target)
	}
	return shell.Resolve(s.Dir, target)
}

// emptiedBy reports whether removing targets removes a mount, or everything in
// one or in Home.
func (s Site) emptiedBy(targets []string) bool {
	roots := []string{Home}
	for _, mount := range s.Mounts {
		roots = append(roots, path.Clean(mount))
	}
	named := make([][]string, len(roots))
	for _, target := range targets {
		whole := tree(s.resolve(target))
		dir, name := path.Split(shell.Resolve(s.Dir, target))
		for i, root := range roots {
			if below, ok := strings.CutPrefix(root, whole); ok && (below == "" || below[0] == '/') {
				return true
			}
			if strings.TrimSuffix(dir, "/") == root {
				named[i] = append(named[i], name)
			}
		}
	}
	for i, names := range named {
		if len(names) > 0 && s.List != nil && includesVisible(names, s.List(roots[i])) {
			return true
		}
	}
	return false
}

// includesVisible reports whether names has all that * finds in a listing.
func includesVisible(names, listing []string) bool {
	slices.Sort(names)
	visible := false
	for _, name := range listing {
		if strings.HasPrefix(name, ".") {
			continue
		}
		if _, ok := slices.BinarySearch(names, name); !ok {
			return false
		}
		visible = true
	}
	return visible
}
