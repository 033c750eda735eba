package image

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

// Host is the name of the image that is the host's own programs. It is never in a store.
const Host = "host"

// The kinds of source on the host's disk. A registry has no prefix.
const (
	fromLayout    = "oci"
	fromArchive   = "archive"
	fromDirectory = "dir"
)

// Reference says where an image comes from.
type Reference struct {
	// kind is "" for a registry. tag picks one of several images at path.
	kind, path, tag string
	remote          name.Reference
}

// ParseReference reads a registry reference, "oci:DIR[:TAG]", "archive:FILE[:TAG]" or "dir:DIR". A relative path starts at base.
func ParseReference(text, base string) (Reference, error) {
	text = strings.TrimSpace(text)
	kind, path, _ := strings.Cut(text, ":")
	switch {
	case strings.EqualFold(text, Host):
		return Reference{}, errors.New(`"host" is the server's own programs, and is not kept in the store`)
	case strings.Contains(text, "://"):
		return Reference{}, fmt.Errorf(`%.100q is a URL; name an image as in "registry.example.com/team/dev:1"`, text)
	case kind == fromLayout || kind == fromArchive || kind == fromDirectory:
		return parseLocal(kind, path, base)
	case strings.IndexAny(text, "/.~") == 0:
		return Reference{}, fmt.Errorf(`%.100q is a path; put "dir:", "oci:" or "archive:" before it`, text)
	}
	remote, err := name.ParseReference(text)
	if err != nil {
		return Reference{}, fmt.Errorf(`%.100q is not an image; use "host", a reference such as "registry.example.com/team/dev:1", `+
			`"oci:DIR", "archive:FILE" or "dir:DIR"`, text)
	}
	return Reference{remote: remote}, nil
}

func parseLocal(kind, path, base string) (Reference, error) {
	r := Reference{kind: kind, path: path}
	if kind != fromDirectory {
		r.path, r.tag, _ = strings.Cut(path, ":")
	}
	if r.path == "" {
		return Reference{}, fmt.Errorf("a path must follow %q", kind+":")
	}
	if !filepath.IsAbs(r.path) {
		r.path = filepath.Join(base, r.path)
	}
	r.path = filepath.Clean(r.path)
	return r, nil
}

// Local reports whether the reference names a path on the host.
func (r Reference) Local() bool { return r.kind != "" }

// String is the same for every spelling of one reference, and parses back to it.
func (r Reference) String() string {
	switch {
	case !r.Local():
		return r.remote.Name()
	case r.tag != "":
		return r.kind + ":" + r.path + ":" + r.tag
	}
	return r.kind + ":" + r.path
}
