package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

// debianRoot is a minimal Debian system, which `.ci/setup test` has made with debootstrap. Tests must not change it.
func debianRoot(t testing.TB) string {
	t.Helper()
	needBinary(t)
	root, err := filepath.Abs("../../bin/clients/debian")
	must(t, err)
	if _, err := os.Stat(root); err != nil {
		t.Fatalf("%v; run `make test`", err)
	}
	return root
}
