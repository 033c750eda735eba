package image

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-containerregistry/pkg/compression"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func TestReferences(t *testing.T) {
	for text, want := range map[string]string{
		"registry.example.com/dev": "registry.example.com/dev:latest", "localhost:5000/a/b:1": "localhost:5000/a/b:1",
		"dir:tree/": "dir:/base/tree", "oci:../x:v1": "oci:/x:v1", "archive:/a.tar:dev:1": "archive:/a.tar:dev:1",
	} {
		if ref, err := ParseReference(text, "/base"); err != nil || ref.String() != want || parse(t, want).String() != want {
			t.Errorf("%q: got %v, %v", text, ref, err)
		}
	}
	for text, words := range map[string]string{
		"": "not an image", "Two Words": "not an image", "./tree": `put "dir:"`, "dir:": "a path must follow",
		"https://registry.example.com/dev": "URL", "HOST": "not kept",
	} {
		_, err := ParseReference(text, "/")
		refuses(t, err, words)
	}
}

func TestEachSourceOfOneImageSharesItsTree(t *testing.T) {
	s, dir := newStore(t), t.TempDir()
	img, err := mutate.AppendLayers(imageOf(t, []entry{file("a", "1")}), layerOf(t, tarOf(t, file("b", "2")), tarball.WithCompression(compression.ZStd)))
	must(t, err)
	tag, err := name.NewTag("registry.example.com/dev:1")
	must(t, err)
	var plain, packed bytes.Buffer
	must(t, tarball.Write(tag, img, &plain))
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(plain.Bytes())
	must(t, packer.Close())
	must(t, os.WriteFile(dir+"/dev.tar", plain.Bytes(), 0o600))
	must(t, os.WriteFile(dir+"/dev.tgz", packed.Bytes(), 0o600))

	for _, ref := range []Reference{layoutOf(t, img), parse(t, "archive:"+dir+"/dev.tar:"+tag.String()), parse(t, "archive:"+dir+"/dev.tgz")} {
		alone := pulled(t, newStore(t), ref)
		holds(t, alone.Root+"/a", "1")
		holds(t, alone.Root+"/b", "2")
		if !slices.Equal(alone.Env, []string{"TEAM=shop"}) || pulled(t, s, ref).ID != alone.ID {
			t.Errorf("%s: %+v", ref, alone)
		}
	}
	if trees, _ := filepath.Glob(s.dir + "/*/*"); len(trees) != 1 || len(s.List()) != 3 {
		t.Errorf("trees %v for %v", trees, s.List())
	}
}

func TestALayoutWithSeveralImages(t *testing.T) {
	path, err := layout.Write(t.TempDir(), empty.Index)
	must(t, err)
	must(t, path.AppendImage(imageOf(t, []entry{file("which", "one")}), layout.WithAnnotations(map[string]string{tagAnnotation: "one"})))
	must(t, path.AppendIndex(mutate.AppendManifests(empty.Index,
		mutate.IndexAddendum{Add: imageOf(t, []entry{file("which", "foreign")}), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: "s390x"}}},
		mutate.IndexAddendum{Add: imageOf(t, []entry{file("which", "two")}), Descriptor: v1.Descriptor{Platform: new(platform())}},
	), layout.WithAnnotations(map[string]string{tagAnnotation: "two"})))
	s := newStore(t)
	pullFails(t, s, parse(t, "oci:"+string(path)), "several images")
	pullFails(t, s, parse(t, "oci:"+string(path)+":three"), "no image with the tag")
	for _, tag := range []string{"one", "two"} {
		holds(t, pulled(t, s, parse(t, "oci:"+string(path)+":"+tag)).Root+"/which", tag)
	}
}

func TestEveryDigestIsVerified(t *testing.T) {
	img := imageOf(t, []entry{file("a", "genuine")})
	manifest, err := img.Manifest()
	must(t, err)
	digest, err := img.Digest()
	must(t, err)
	for what, blob := range map[string]v1.Hash{"manifest": digest, "configuration": manifest.Config.Digest, "blob": manifest.Layers[0].Digest} {
		ref := layoutOf(t, img)
		path := filepath.Join(ref.path, "blobs/sha256", blob.Hex)
		data, err := os.ReadFile(path)
		must(t, err)
		if data = append(data, ' '); what == "blob" {
			data = tarOf(t, file("a", "altered"))
		}
		must(t, os.WriteFile(path, data, 0o600))
		pullFails(t, newStore(t), ref, "the "+what+" has the digest")
	}

	// Otherwise an image could take the ID of another, and with it that one's place in the store.
	config, err := img.RawConfigFile()
	must(t, err)
	path := t.TempDir() + "/dev.tar"
	must(t, os.WriteFile(path, tarOf(t, file("config", string(config)), file("layer", string(tarOf(t, file("a", "altered")))),
		file("manifest.json", `[{"Config": "config", "Layers": ["layer"]}]`)), 0o600))
	pullFails(t, newStore(t), parse(t, "archive:"+path), "the content has the digest")
}

func TestAnImageForAnotherMachine(t *testing.T) {
	img, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: "s390x"})
	must(t, err)
	pullFails(t, newStore(t), layoutOf(t, img), "is for linux/s390x")
}

func TestADirectoryIsCopied(t *testing.T) {
	s, dir := newStore(t), t.TempDir()
	must(t, os.WriteFile(dir+"/a", []byte("1"), 0o600))
	must(t, os.Link(dir+"/a", dir+"/b"))
	must(t, os.Symlink("/nowhere", dir+"/c"))
	ref := parse(t, "dir:"+dir)
	first := pulled(t, s, ref)
	if target, _ := os.Readlink(first.Root + "/c"); target != "/nowhere" || statOf(t, first.Root+"/b").Nlink != 2 || pulled(t, s, ref).ID != first.ID {
		t.Errorf("the copy differs: %+v", first)
	}
	must(t, os.WriteFile(dir+"/a", []byte("2"), 0o600))
	holds(t, pulled(t, s, ref).Root+"/a", "2")
	holds(t, first.Root+"/a", "1")

	_, err := s.Pull(t.Context(), parse(t, "dir:"+filepath.Dir(s.dir)), quiet)
	refuses(t, err, "holds berth's state")
}
