package image

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// source is an image that is ready to be unpacked.
type source struct {
	// id is "" for a directory, whose one layer's digest stands for it.
	id     string
	env    []string
	layers []layer
	// size is about how many bytes the layers will yield, or 0.
	size int64
}

func platform() v1.Platform { return v1.Platform{OS: "linux", Architecture: runtime.GOARCH} }

func (s *Store) openSource(ctx context.Context, ref Reference) (source, error) {
	switch ref.kind {
	case fromDirectory:
		return openDirectory(ref.path, s.dir)
	case fromLayout:
		return openLayout(ref.path, ref.tag)
	case fromArchive:
		return openArchive(ref.path, ref.tag)
	}
	return openRegistry(ctx, ref.remote, s.limits)
}

// configured starts a source from an image's configuration. The layers have only their content's digests, which that lists.
func configured(img v1.Image) (source, error) {
	raw, err := img.RawConfigFile()
	if err != nil {
		return source{}, err
	}
	config, err := v1.ParseConfigFile(bytes.NewReader(raw))
	if err != nil {
		return source{}, fmt.Errorf("read the image's configuration: %w", err)
	}
	if here := platform(); config.OS != "" && config.OS != here.OS || config.Architecture != "" && config.Architecture != here.Architecture {
		return source{}, fmt.Errorf("the image is for %.20s/%.20s, and this server is %s", config.OS, config.Architecture, here)
	}
	if n := len(config.RootFS.DiffIDs); n == 0 || n > maxLayers {
		return source{}, fmt.Errorf("the image has %d layers, and must have from 1 to %d", n, maxLayers)
	}
	from := source{id: digestOf(raw), env: slices.DeleteFunc(config.Config.Env, func(entry string) bool {
		return strings.Index(entry, "=") < 1 || strings.Contains(entry, "\x00")
	})}
	for _, content := range config.RootFS.DiffIDs {
		from.layers = append(from.layers, layer{content: content.String()})
	}
	return from, nil
}

// manifested is the source for an image with a manifest, whose digest has been checked.
func manifested(img v1.Image, open func(blob v1.Descriptor, downloads string) (io.ReadCloser, error)) (source, error) {
	manifest, err := img.Manifest()
	if err != nil {
		return source{}, err
	}
	if manifest.Config.Size > maxConfig {
		return source{}, errors.New("the image's configuration is too large")
	}
	from, err := configured(img)
	if err != nil {
		return source{}, err
	}
	if err := verify("the configuration", from.id, manifest.Config.Digest.String()); err != nil {
		return source{}, err
	}
	if len(manifest.Layers) != len(from.layers) {
		return source{}, errors.New("the image's manifest and configuration list different layers")
	}
	for i, descriptor := range manifest.Layers {
		from.layers[i].open = func(downloads string) (io.ReadCloser, error) { return open(descriptor, downloads) }
		from.layers[i].blob = descriptor.Digest.String()
		from.size += descriptor.Size
	}
	return from, nil
}
