package image

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// openArchive reads what `docker save` wrote, compressed or not.
func openArchive(path, tag string) (source, error) {
	info, err := os.Stat(path)
	if err != nil {
		return source{}, err
	}
	if !info.Mode().IsRegular() {
		return source{}, errors.New(`"archive:" needs a file; a directory takes "oci:" or "dir:"`)
	}
	var picked *name.Tag
	if tag != "" {
		parsed, err := name.NewTag(tag)
		if err != nil {
			return source{}, err
		}
		picked = &parsed
	}
	img, err := tarball.Image(func() (io.ReadCloser, error) { return openPlain(path) }, picked)
	if err != nil {
		return source{}, fmt.Errorf("%w; the file must come from `docker save`, and \"archive:FILE:NAME:TAG\" picks one of several images", err)
	}
	from, err := configured(img)
	if err != nil {
		return source{}, err
	}
	layers, err := img.Layers()
	if err != nil {
		return source{}, err
	}
	if len(layers) != len(from.layers) {
		return source{}, errors.New("the archive's manifest and configuration list different layers")
	}
	for i, l := range layers {
		from.layers[i].open = func(string) (io.ReadCloser, error) { return l.Uncompressed() }
	}
	from.size = info.Size()
	return from, nil
}

func openPlain(path string) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	start := make([]byte, magicSize)
	if n, _ := file.ReadAt(start, 0); !isGzip(start[:n]) && !isZstd(start[:n]) {
		return file, nil // which can seek past the layers that are not wanted
	}
	plain, err := decompress(file)
	if err != nil {
		file.Close()
		return nil, err
	}
	return decompressedFile{plain, file}, nil
}

type decompressedFile struct {
	io.ReadCloser
	file *os.File
}

func (d decompressedFile) Close() error { return errors.Join(d.ReadCloser.Close(), d.file.Close()) }
