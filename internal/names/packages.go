package names

import (
	"fmt"
	"strings"
)

// CheckPackage refuses anything but the plain name of a system package. To apt and apk,
// other text can be an option, a file, a version or, with a "-" at its end, a removal.
func CheckPackage(name string) error {
	const (
		alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
		maxLength    = 100
	)
	valid := name != "" && len(name) <= maxLength && strings.Trim(name, alphanumeric+"+-._") == "" && strings.Contains(alphanumeric, name[:1])
	for _, suffix := range []string{"-", ".", ".deb", ".ddeb", ".apk"} {
		valid = valid && !strings.HasSuffix(name, suffix)
	}
	if !valid {
		return fmt.Errorf("%.60q is not a package's name; give names such as ripgrep or g++, with no options, versions, paths or URLs", name)
	}
	return nil
}
