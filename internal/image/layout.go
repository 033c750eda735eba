package image

import (
	"errors"
	"fmt"
	"io"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
)

const (
	tagAnnotation = "org.opencontainers.image.ref.name"
	// maxNesting bounds the indexes within indexes.
	maxNesting = 4
)

func openLayout(path, tag string) (source, error) {
	index, err := layout.ImageIndexFromPath(path)
	if err != nil {
		return source{}, fmt.Errorf(`%w; "oci:" needs an OCI layout, and "dir:" takes a tree of files`, err)
	}
	for range maxNesting {
		chosen, err := choose(index, tag)
		if err != nil {
			return source{}, err
		}
		if !chosen.MediaType.IsIndex() {
			img, err := index.Image(chosen.Digest)
			if err == nil {
				err = verifyManifest(img, chosen)
			}
			if err != nil {
				return source{}, err
			}
			return manifested(img, func(blob v1.Descriptor, _ string) (io.ReadCloser, error) { return layout.Path(path).Blob(blob.Digest) })
		}
		if index, err = index.ImageIndex(chosen.Digest); err == nil {
			err = verifyManifest(index, chosen)
		}
		tag = ""
		if err != nil {
			return source{}, err
		}
	}
	return source{}, errors.New("the layout's indexes nest too deeply")
}

func choose(index v1.ImageIndex, tag string) (v1.Descriptor, error) {
	manifest, err := index.IndexManifest()
	if err != nil {
		return v1.Descriptor{}, err
	}
	fitting := slices.DeleteFunc(manifest.Manifests, func(d v1.Descriptor) bool {
		return tag != "" && d.Annotations[tagAnnotation] != tag || d.Platform != nil && !d.Platform.Satisfies(platform())
	})
	switch {
	case len(fitting) == 0 && tag != "":
		return v1.Descriptor{}, fmt.Errorf("the layout has no image with the tag %.100q for %s", tag, platform())
	case len(fitting) == 0:
		return v1.Descriptor{}, fmt.Errorf("the layout has no image for %s", platform())
	case slices.ContainsFunc(fitting, func(d v1.Descriptor) bool { return d.Digest != fitting[0].Digest }):
		return v1.Descriptor{}, errors.New(`the layout has several images; pick one with "oci:DIR:TAG"`)
	}
	return fitting[0], nil
}

func verifyManifest(of interface{ RawManifest() ([]byte, error) }, want v1.Descriptor) error {
	raw, err := of.RawManifest()
	if err != nil {
		return err
	}
	return verify("the manifest", digestOf(raw), want.Digest.String())
}
