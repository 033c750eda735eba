package config

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/berth-ssh/berth/internal/image"
)

func (c *Config) imageFields(l *layer) fields {
	return fields{"image": setting(l, value.image, func(w *Workspace, ref string) { w.Image = ref })}
}

// image keeps a registry reference as it was written, and makes a path absolute.
func (v value) image() string {
	return parsed(v, func(text string) (string, error) {
		text = strings.TrimSpace(text)
		if strings.EqualFold(text, image.Host) {
			return "", nil
		}
		if kind, rest, inHome := strings.Cut(text, ":~/"); inHome {
			home, err := os.UserHomeDir()
			if err != nil {
				return "", err
			}
			text = kind + ":" + filepath.Join(home, rest)
		}
		ref, err := image.ParseReference(text, filepath.Dir(v.file))
		if ref.Local() {
			text = ref.String()
		}
		return text, err
	})
}

// Images lists the images that any table names.
func (c *Config) Images() (refs []string) {
	for _, table := range c.Tables() {
		if table.Image != "" {
			refs = append(refs, table.Image)
		}
	}
	return refs
}
