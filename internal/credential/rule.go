package credential

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// Rule is an entry of `allow` or `ask`, such as "POST /repos/acme/*".
type Rule struct {
	// method may be "*". path is without escapes.
	method, path string
}

// knownMethods are those of HTTP and WebDAV. A misspelt one under `ask` would let its requests pass.
const knownMethods = "* GET HEAD POST PUT PATCH DELETE OPTIONS TRACE QUERY PURGE PROPFIND PROPPATCH MKCOL COPY MOVE LOCK UNLOCK REPORT SEARCH MERGE"

// ParseRule takes the method in any letter case.
func ParseRule(text string) (Rule, error) {
	words := strings.Fields(text)
	if len(words) != 2 || words[1][0] != '/' || !slices.Contains(strings.Fields(knownMethods), strings.ToUpper(words[0])) {
		return Rule{}, fmt.Errorf(`%.80q is not a method and a path, such as "GET /*" or "* /repos/acme/*"`, text)
	}
	if strings.ContainsAny(words[1], "?#") {
		return Rule{}, fmt.Errorf("%.80q has a query, and only paths are matched; leave it out", text)
	}
	if strings.ContainsAny(words[1], "{}<>") {
		return Rule{}, fmt.Errorf("%.80q has a name in brackets, which matches nothing; write * for a part that varies", text)
	}
	path, err := url.PathUnescape(words[1])
	if err != nil || path != resolveDots(mergeSlashes(path)) {
		return Rule{}, fmt.Errorf("%.80q has a bad escape, a doubled slash or a part that is only dots; write the plain path", text)
	}
	return Rule{strings.ToUpper(words[0]), path}, nil
}

func (r Rule) String() string { return r.method + " " + r.path }

// MarshalBinary and UnmarshalBinary take a rule to a pod.
func (r Rule) MarshalBinary() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalBinary undoes MarshalBinary.
func (r *Rule) UnmarshalBinary(data []byte) error {
	r.method, r.path, _ = strings.Cut(string(data), " ")
	return nil
}

func (r Rule) hasMethod(method string) bool {
	return r.method == "*" || r.method == method || r.method == "GET" && method == "HEAD"
}

func (r Rule) allows(method, path string) bool { return r.hasMethod(method) && match(r.path, path) }

// asks is wider than allows: many servers ignore letter case, and a slash at the end.
func (r Rule) asks(method, path string) bool {
	pattern, path := fold(r.path), strings.TrimSuffix(fold(path), "/")
	return r.hasMethod(method) && (match(pattern, path) || match(pattern, path+"/"))
}

func fold(text string) string { return strings.ToLower(strings.ToUpper(text)) }

// match takes a pattern in which * stands for any run of characters, slashes too.
func match(pattern, text string) bool {
	start, rest, starred := strings.Cut(pattern, "*")
	if !starred {
		return pattern == text
	}
	text, ok := strings.CutPrefix(text, start)
	for ok {
		var part string
		if part, rest, starred = strings.Cut(rest, "*"); !starred {
			return strings.HasSuffix(text, part)
		}
		_, text, ok = strings.Cut(text, part)
	}
	return false
}

// ErrNotAllowed is for a request that neither `allow` nor `ask` covers.
var ErrNotAllowed = errors.New("no rule covers the request")

// HasRules reports whether Judge can object to anything.
func (c *Credential) HasRules() bool { return c.Allow != nil || c.Ask != nil || c.AskRefs != nil }

// Judge takes every method and every reading of the path that a server might act on. Each pair
// must be covered. It returns the rule under which a person must be asked, or "" if there is none.
func (c *Credential) Judge(methods, readings []string) (ask string, err error) {
	for _, method := range methods {
		for _, path := range readings {
			if i := slices.IndexFunc(c.Ask, func(r Rule) bool { return r.asks(method, path) }); i >= 0 {
				ask = c.Ask[i].String()
			} else if c.Allow != nil && !slices.ContainsFunc(c.Allow, func(r Rule) bool { return r.allows(method, path) }) {
				return "", ErrNotAllowed
			}
		}
	}
	return ask, nil
}
