package redact

import (
	"strings"
	"testing"
)

func TestAValueIsMaskedInEachLibrarysEscapes(t *testing.T) {
	set := Masking([]string{"sk-live/Zq8vT+3xWm5Kd0Yb7Pj1=="})
	for library, echo := range map[string]string{
		"Go's html/template": "sk-live/Zq8vT&#43;3xWm5Kd0Yb7Pj1==",
		"Python's quote":     "sk-live/Zq8vT%2B3xWm5Kd0Yb7Pj1%3D%3D",
		"Gson":               `sk-live/Zq8vT+3xWm5Kd0Yb7Pj1\u003d\u003d`,
		".NET's JSON":        `sk-live/Zq8vT\u002B3xWm5Kd0Yb7Pj1==`,
		".NET's UrlEncode":   "sk-live%2fZq8vT%2b3xWm5Kd0Yb7Pj1%3d%3d",
		"Mustache":           "sk-live&#x2F;Zq8vT+3xWm5Kd0Yb7Pj1&#x3D;&#x3D;",
	} {
		if got := set.String(echo); got != strings.Repeat("*", len(echo)) {
			t.Errorf("%s: %s", library, got)
		}
	}
}
