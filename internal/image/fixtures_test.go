package image

import (
	"archive/tar"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refuses(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}

type entry struct {
	tar.Header
	text string
}

func file(name, text string) entry {
	return entry{tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644, Size: int64(len(text))}, text}
}

func link(kind byte, name, target string) entry {
	return entry{Header: tar.Header{Typeflag: kind, Name: name, Linkname: target}}
}

func tarOf(t *testing.T, entries ...entry) []byte {
	t.Helper()
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	for _, e := range entries {
		must(t, archive.WriteHeader(&e.Header))
		_, err := io.WriteString(archive, e.text)
		must(t, err)
	}
	must(t, archive.Close())
	return data.Bytes()
}

func layerOf(t *testing.T, data []byte, options ...tarball.LayerOption) v1.Layer {
	t.Helper()
	l, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }, options...)
	must(t, err)
	return l
}

func imageOf(t *testing.T, layers ...[]entry) v1.Image {
	t.Helper()
	img, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, Config: v1.Config{Env: []string{"TEAM=shop", "broken"}},
	})
	must(t, err)
	for _, entries := range layers {
		img, err = mutate.AppendLayers(img, layerOf(t, tarOf(t, entries...)))
		must(t, err)
	}
	return img
}

func parse(t *testing.T, text string) Reference {
	t.Helper()
	ref, err := ParseReference(text, "/")
	must(t, err)
	return ref
}

func layoutOf(t *testing.T, img v1.Image) Reference {
	t.Helper()
	path, err := layout.Write(t.TempDir(), empty.Index)
	must(t, err)
	must(t, path.AppendImage(img))
	return parse(t, "oci:"+string(path))
}

// newStore lies deep in the test's directory, so that a layer that did climb out would still be inside that.
func newStore(t *testing.T) *Store {
	t.Helper()
	return reopen(t, filepath.Join(t.TempDir(), "a/b/c/images"))
}

func reopen(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir)
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

func quiet(Progress) {}

func pulled(t *testing.T, s *Store, ref Reference) Image {
	t.Helper()
	img, err := s.Pull(t.Context(), ref, quiet)
	must(t, err)
	return img
}

// pullFails also requires that nothing is left.
func pullFails(t *testing.T, s *Store, ref Reference, words string) {
	t.Helper()
	_, err := s.Pull(t.Context(), ref, quiet)
	refuses(t, err, words)
	isEmpty(t, s)
}

func isEmpty(t *testing.T, s *Store) {
	t.Helper()
	if left, _ := filepath.Glob(s.dir + "/*/*"); len(left) > 0 || len(s.List()) > 0 {
		t.Errorf("left behind: %v, %v", left, s.List())
	}
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s: got %q, %v, want %q", path, got, err, want)
	}
}

func lacks(t *testing.T, root string, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(root, name)); err == nil {
			t.Errorf("%s is there", name)
		}
	}
}
