package main

import (
	"go/build"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/berth-ssh/berth/"

var (
	doors = []string{"sshd", "internal/control", "internal/mcp", "internal/web"}
	parts = []string{"internal/access", "internal/lifecycle", "internal/registry", "internal/judge", "internal/gate"}
)

// imports lists the packages of this module that one imports.
func imports(t *testing.T, name string) (own []string) {
	pkg, err := build.ImportDir(filepath.Join("../..", name), 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range pkg.Imports {
		if name, ok := strings.CutPrefix(path, module); ok {
			own = append(own, name)
		}
	}
	return own
}

func TestNoDoorImportsAnotherOrTheContainers(t *testing.T) {
	for _, door := range doors {
		for _, name := range imports(t, door) {
			if slices.Contains(doors, name) || name == "container" || name == "internal/backend/local" {
				t.Errorf("%s imports %s", door, name)
			}
		}
	}
}

func TestTheCoreReachesContainersOnlyThroughTheBackend(t *testing.T) {
	pending := append([]string{"internal/workspace"}, parts...)
	seen := map[string]bool{}
	for ; len(pending) > 0; pending = pending[1:] {
		if seen[pending[0]] {
			continue
		}
		seen[pending[0]] = true
		for _, name := range imports(t, pending[0]) {
			if name == "container" || slices.Contains(doors, name) {
				t.Errorf("%s, which the core needs, imports %s", pending[0], name)
			}
			pending = append(pending, name)
		}
	}
}
