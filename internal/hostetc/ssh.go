package hostetc

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/internal/names"
)

const (
	sshSettings = "/etc/ssh/ssh_config"
	// maxIncludes is how deep includes are followed.
	maxIncludes = 3
)

// joinSSHSettings puts what ssh's settings include into the one file. ssh does not
// run if it includes a file that root does not own, and in a workspace root owns none of these.
func (s *Survey) joinSSHSettings() {
	if text, ok := s.textOf(sshSettings); ok {
		s.Tree.Put(sshSettings, File(s.included(text, maxIncludes)))
	}
}

func (s *Survey) included(text string, depth int) string {
	var joined strings.Builder
	block := "Match all"
	for line := range strings.Lines(text) {
		words := strings.Fields(strings.NewReplacer("=", " ", `"`, "").Replace(line) + " .")
		words[0] = strings.ToLower(words[0])
		if words[0] == "host" || words[0] == "match" {
			block = strings.TrimSpace(line)
		}
		if words[0] != "include" {
			joined.WriteString(line)
			continue
		}
		for _, name := range s.glob(words[1 : len(words)-1]) {
			if more, ok := s.textOf(name); ok && depth > 0 { // after an include, the block around it goes on
				joined.WriteString(s.included(more, depth-1) + "\n" + block + "\n")
			}
		}
	}
	return joined.String()
}

func (s *Survey) glob(patterns []string) (found []string) {
	for _, pattern := range patterns {
		if !path.IsAbs(pattern) {
			pattern = path.Join(path.Dir(sshSettings), pattern)
		}
		all := slices.DeleteFunc(slices.Collect(maps.Keys(s.Tree)), func(name string) bool { return !matches([]string{pattern}, name) })
		found = append(found, slices.Sorted(slices.Values(all))...)
	}
	return found
}

// textOf returns what a workspace would read at a path of the tree.
func (s *Survey) textOf(name string) (string, bool) {
	entry, ok := s.Tree[name]
	if ok && entry.Mode.Type() != 0 {
		end := s.resolve(name)
		if entry, ok = s.Tree[end]; names.Within(end, "/usr") && s.checkWay(end) == nil {
			entry, err := s.read(end)
			return entry.Data, err == nil
		}
	}
	return entry.Data, ok && entry.Mode.IsRegular()
}
