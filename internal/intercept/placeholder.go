package intercept

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/internal/credential"
)

// maxPlaceholders bounds those of one request, each of which can grow into a long value.
const maxPlaceholders = 8

// mayAuthenticate is false for the headers that servers log, store or act on. A value has no business in those.
func mayAuthenticate(header string) bool {
	return !slices.ContainsFunc([]string{"User-Agent", "Referer", "Origin", "From", "Via", "Range", "Destination", "Accept", "Content-", "If-"},
		func(start string) bool { return strings.HasPrefix(header, start) })
}

// exchangeHeaders replaces each placeholder in a request's headers with what exchange returns for it.
func exchangeHeaders(header http.Header, exchange func(placeholder string) string) {
	for name, values := range header {
		for i, value := range values {
			scheme, encoded, _ := strings.Cut(value, " ")
			if strings.EqualFold(scheme, "Basic") && mayAuthenticate(name) {
				plain, err := base64.RawStdEncoding.DecodeString(strings.Trim(encoded, " ="))
				if changed := exchangeText(string(plain), exchange); err == nil && changed != string(plain) {
					values[i] = scheme + " " + base64.StdEncoding.EncodeToString([]byte(changed))
					continue
				}
			}
			if strings.Contains(value, credential.PlaceholderPrefix) && mayAuthenticate(name) {
				values[i] = exchangeText(value, exchange)
			}
		}
	}
}

func exchangeText(text string, exchange func(placeholder string) string) string {
	const length = len(credential.PlaceholderPrefix) + credential.PlaceholderDigits
	var changed strings.Builder
	for {
		at := strings.Index(text, credential.PlaceholderPrefix)
		if at < 0 || at+length > len(text) {
			return changed.String() + text
		}
		changed.WriteString(text[:at] + exchange(text[at:at+length]))
		text = text[at+length:]
	}
}
