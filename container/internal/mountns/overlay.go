package mountns

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// Lower is the overlay option that names read-only layers, topmost first.
func Lower(layers ...string) string {
	escaped := make([]string, len(layers))
	for i, layer := range layers {
		escaped[i] = escape(layer)
	}
	return "lowerdir=" + strings.Join(escaped, ":")
}

func escape(path string) string {
	return strings.NewReplacer(`\`, `\\`, `:`, `\:`, `,`, `\,`).Replace(path)
}

// Overlay mounts layers at a new directory. Changes go to upper, unless that is "".
func Overlay(at, upper, work string, layers ...string) error {
	if err := os.Mkdir(at, 0o700); err != nil && !os.IsExist(err) {
		return err
	}
	options := Lower(layers...)
	if upper != "" {
		// Without volatile, each stop of a workspace would flush the whole file system that upper is on.
		options += ",upperdir=" + escape(upper) + ",workdir=" + escape(work) + ",volatile,index=off,metacopy=off"
	}
	if err := unix.Mount("overlay", at, "overlay", unix.MS_NOSUID|unix.MS_NODEV, options); err != nil {
		return fmt.Errorf("mount an overlay, which for an image needs Linux 5.19 or later: %w", err)
	}
	return nil
}
