package redact

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"slices"
	"strings"
)

// Masking returns a set that puts as many asterisks in each value's place, so that lengths and offsets in the
// stream stay true. It also knows the ways in which a server spells a value that it repeats. It is nil for no values.
func Masking(values []string) *Set {
	if len(values) == 0 {
		return nil
	}
	s := &Set{source: Source{Masked: values}}
	for _, value := range values {
		for _, form := range spellings(value) {
			if len(form) >= MinLength {
				s.add(form, strings.Repeat("*", len(form)))
			}
		}
	}
	return s
}

func spellings(value string) []string {
	quoted, _ := json.Marshal(value)
	inJSON := string(quoted[1 : len(quoted)-1])
	all := []string{
		value, strings.ToLower(value), strings.ToUpper(value), url.QueryEscape(value), url.PathEscape(value), html.EscapeString(value),
		inJSON, strings.ReplaceAll(inJSON, "/", `\/`), strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value),
		hex.EncodeToString([]byte(value)), strings.ToUpper(hex.EncodeToString([]byte(value))),
	}
	// In base 64, as in Basic authentication, the value can begin at three places in a group. The digits at its edges depend on its neighbours.
	for before := range 3 {
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			text := encoding.EncodeToString([]byte(strings.Repeat(" ", before) + value))
			digits := text[(before*8+5)/6 : (before+len(value))*8/6]
			all = append(all, digits, strings.ReplaceAll(digits, "/", `\/`), url.QueryEscape(digits))
		}
	}
	return append(all, escapes(value)...)
}

// escapes spells a value in each style of URLs, JSON and HTML. Libraries differ on which punctuation they escape, so each choice is there.
func escapes(value string) (all []string) {
	const longest = 4 << 10 // beyond that, the forms would take megabytes
	groups := []string{"/", "+", "=", " !\"#$%&'()*,:;<>?@[\\]^`{|}"}
	for choice := 1; choice < 1<<len(groups) && len(value) <= longest; choice++ {
		for _, style := range []string{"%%%02X", "%%%02x", `\u%04X`, `\u%04x`, "&#%d;", "&#x%X;", "&#x%x;"} {
			var pairs []string
			for i, group := range groups {
				for _, c := range group {
					if choice&(1<<i) != 0 {
						pairs = append(pairs, string(c), fmt.Sprintf(style, c))
					}
				}
			}
			all = append(all, strings.NewReplacer(pairs...).Replace(value))
		}
	}
	return all
}

// Mask is Append for a set that Masking made. It changes p in place.
func (s *Set) Mask(p []byte, final bool) (held int) {
	_, _, held = s.replace(p[:0], p, final) // what is appended ends where the text still to be read begins
	return held
}

// IsSlight reports whether the start of a value gives little of it away: under half of any that it could begin, and at most 24 bytes.
func (s *Set) IsSlight(start []byte) bool {
	const most = 24
	return len(start) <= most && !slices.ContainsFunc(s.secrets, func(c secret) bool {
		return 2*len(start) >= len(c.value) && strings.HasPrefix(c.value, string(start))
	})
}
