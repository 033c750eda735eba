package credential

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// maxReadings is far more than any path has that was not made to confuse.
	maxReadings = 64
	// MaxPath bounds a path that rules must judge, and that a person may have to read. Most servers take no more.
	MaxPath = 8 << 10
)

// ErrAmbiguous is for a path of which nobody can say how a server will understand it.
var ErrAmbiguous = errors.New("servers differ too much on what this path means")

// steps are what one server or another does to a path before it routes it, in any order. Behind a proxy, some happen twice.
var steps = []func(string) string{
	unescape,
	strings.NewReplacer("%2e", ".", "%2E", ".").Replace,
	strings.NewReplacer(`\`, "/").Replace,
	dropParameters,
	dropQuery,
	mergeSlashes,
	resolveDots,
}

// Readings returns each path that a server might take this one for, without escapes. It takes the path as it is sent.
func Readings(sent string) ([]string, error) {
	if len(sent) > MaxPath || !strings.HasPrefix(sent, "/") {
		return nil, ErrAmbiguous
	}
	forms := []string{sent}
	for i := 0; i < len(forms); i++ {
		for _, step := range steps {
			if next := step(forms[i]); !slices.Contains(forms, next) {
				forms = append(forms, next)
			}
		}
		if len(forms) > maxReadings {
			return nil, ErrAmbiguous
		}
	}
	for i, form := range forms {
		forms[i] = unescape(form)
		if !utf8.ValidString(forms[i]) || strings.ContainsFunc(forms[i], unicode.IsControl) {
			return nil, ErrAmbiguous
		}
	}
	slices.Sort(forms)
	return slices.Compact(forms), nil
}

// unescape leaves a bad escape as it is, where url.PathUnescape would give up on the rest.
func unescape(path string) string {
	if !strings.Contains(path, "%") {
		return path
	}
	plain := make([]byte, 0, len(path))
	for i := 0; i < len(path); i++ {
		next := path[i]
		if next == '%' && i+2 < len(path) {
			if code, err := strconv.ParseUint(path[i+1:i+3], 16, 8); err == nil {
				next, i = byte(code), i+2
			}
		}
		plain = append(plain, next)
	}
	return string(plain)
}

// dropParameters reads "/a;b/c" as Java's servers do.
func dropParameters(path string) string {
	if !strings.Contains(path, ";") {
		return path
	}
	parts := strings.Split(path, "/")
	for i, part := range parts {
		parts[i], _, _ = strings.Cut(part, ";")
	}
	return strings.Join(parts, "/")
}

// dropQuery is for a server that gets the path from a proxy which has unescaped it.
func dropQuery(path string) string {
	if at := strings.IndexAny(path, "?#"); at >= 0 {
		return path[:at]
	}
	return path
}

func mergeSlashes(path string) string {
	for strings.Contains(path, "//") {
		path = strings.ReplaceAll(path, "//", "/")
	}
	return path
}

// resolveDots follows RFC 3986, section 5.2.4. Unlike path.Clean, it leaves slashes alone.
func resolveDots(path string) string {
	if !strings.Contains(path, "/.") {
		return path
	}
	var kept []string
	parts := strings.Split(path[1:], "/")
	for i, part := range parts {
		if part == ".." {
			kept = kept[:max(0, len(kept)-1)]
		}
		if part != "." && part != ".." {
			kept = append(kept, part)
		} else if i == len(parts)-1 {
			kept = append(kept, "")
		}
	}
	return "/" + strings.Join(kept, "/")
}
