package hostetc

import (
	"path"
	"slices"
	"strings"
	"unicode"
)

// A screen returns the part of a generated file that may come in, and false if none may.
type screen func(name, text string) (string, bool)

// generated come in although no package has their content. By their form they hold only choices among public things.
var generated = []struct {
	screen   screen
	patterns []string
}{
	{whole, []string{
		"/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/timezone", "/etc/os-release", "/etc/debian_version", "/etc/shells",
		"/etc/protocols", "/etc/services", "/etc/mime.types", "/etc/mailcap", "/etc/papersize", "/etc/terminfo", "/etc/inputrc",
		"/etc/fonts", "/etc/groff", "/etc/manpath.config", "/etc/xml", "/etc/sgml", "/etc/texmf/web2c", "/etc/python3/debian_config",
		"/etc/crypto-policies", "/etc/java*/jvm-*.cfg",
	}},
	{onlyCertificates, []string{"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ca-certificates/extracted", "/etc/pki/ca-trust", "/etc/pki/tls/certs"}},
	// Hosts harden these, and neither OpenSSL's tools nor Java work without them.
	{withoutPasswords, []string{
		"/etc/ssl/openssl.cnf", "/etc/pki/tls/openssl.cnf", "/etc/java*/security/java.security", "/etc/java/*/*/conf/security/java.security",
	}},
}

// screenOf returns nil for a path that is not among the generated.
func screenOf(name string) screen {
	for _, g := range generated {
		if matches(g.patterns, name) {
			return g.screen
		}
	}
	return nil
}

func whole(_, text string) (string, bool) { return text, true }

// onlyCertificates is for directories in which some hosts keep their servers' keys too. cacerts is Java's list of roots.
func onlyCertificates(name, text string) (string, bool) {
	certificates := strings.Contains(text, "CERTIFICATE-----") && !strings.Contains(text, "KEY-----")
	return text, certificates || path.Base(name) == "cacerts"
}

// withoutPasswords drops each line that speaks of one, even in a comment.
func withoutPasswords(_, text string) (string, bool) {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		words := strings.FieldsFunc(strings.ToLower(line), func(r rune) bool { return !unicode.IsLetter(r) })
		if !slices.ContainsFunc(words, func(word string) bool {
			return word == "pin" || word == "token" || strings.Contains(word, "pass") || strings.Contains(word, "secret")
		}) {
			kept.WriteString(line)
		}
	}
	return kept.String(), true
}
