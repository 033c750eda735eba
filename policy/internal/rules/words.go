package rules

import "strings"

// Words is a [List] that is long, and is asked about often.
type Words struct {
	exact    map[string]bool
	patterns List
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (w *Words) UnmarshalText(text []byte) error {
	items := strings.Fields(string(text))
	w.exact = make(map[string]bool, len(items))
	for _, item := range items {
		if strings.ContainsAny(item, "*|") {
			w.patterns = append(w.patterns, item)
		} else {
			w.exact[item] = true
		}
	}
	return nil
}

// Has reports whether any item matches word.
func (w *Words) Has(word string) bool { return w.exact[word] || w.patterns.Matches(word) }

// longestName bounds a subcommand, so that long data is not taken apart.
const longestName = 64

// nameParts returns the words, in lower case, of a name such as apps:destroy,
// delete-queue or DeleteInstance. Only what follows the last dot counts, so
// db.drop has the word drop, and drop.sql has not. What is no name has none.
func nameParts(name string) []string {
	if name == "" || len(name) > longestName || strings.TrimLeft(name, nameBytes) != "" {
		return nil
	}
	name = name[strings.LastIndexByte(name, '.')+1:]
	spaced := make([]byte, 0, 2*longestName)
	for i := range len(name) {
		switch c := name[i]; {
		case c == ':' || c == '-' || c == '_':
			spaced = append(spaced, ' ')
		case 'A' <= c && c <= 'Z' && i > 0 && name[i-1] >= 'a':
			spaced = append(spaced, ' ', c)
		default:
			spaced = append(spaced, c)
		}
	}
	return strings.Fields(strings.ToLower(string(spaced)))
}

const nameBytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789:-_."
