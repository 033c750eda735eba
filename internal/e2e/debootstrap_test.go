package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// bootstrapDebian takes a minute or so, and so its result is kept between runs. It appears only when it is whole.
var bootstrapDebian = sync.OnceValues(func() (string, error) {
	root, err := filepath.Abs("../../bin/debian-root")
	if _, statErr := os.Stat(root); err != nil || statErr == nil {
		return root, err
	}
	// The mounts that debootstrap makes go with their namespace, however it ends.
	out, err := exec.Command("unshare", "--mount", "sh", "-ec",
		`rm -rf "$0.part"; mkdir -p "$0.part"; PATH=$PATH:/usr/sbin debootstrap --variant=minbase bookworm "$0.part"; mv "$0.part" "$0"`, root).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("debootstrap: %w\n%s", err, out[max(0, len(out)-2000):])
	}
	return root, nil
})

// debianRoot is a minimal Debian system. Tests must not change it.
func debianRoot(t testing.TB) string {
	t.Helper()
	root, err := bootstrapDebian()
	must(t, err)
	return root
}
