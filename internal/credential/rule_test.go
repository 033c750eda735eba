package credential

import (
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"
)

func withRules(t testing.TB, allow, ask string) *Credential {
	parse := func(list string) (rules []Rule) {
		for text := range strings.SplitSeq(list, ",") {
			rule, err := ParseRule(text)
			if err != nil {
				t.Fatal(err)
			}
			rules = append(rules, rule)
		}
		return rules
	}
	return &Credential{Allow: parse(allow), Ask: parse(ask)}
}

func verdict(c *Credential, method, sent string) string {
	readings, err := Readings(sent)
	if err != nil {
		return "refused"
	}
	switch ask, err := c.Judge([]string{method}, readings); {
	case err != nil:
		return "refused"
	case ask != "":
		return "asks"
	}
	return "goes"
}

func TestRules(t *testing.T) {
	c := withRules(t, "get /*,POST /repos/acme/*,PUT /@acme%2f*,* /files/*.json", "DELETE /repos/*,GET /admin,POST /repos/acme/*/merge")
	for request, want := range map[string]string{
		"GET /": "goes", "HEAD /a": "goes", "GET /a%20b/100%/%zz": "goes", "GET /caf%C3%A9": "goes", "GET /https://example.com//a": "goes",
		"POST /repos/acme/api": "goes", "POST /repos/acme//api/./x": "goes", "POST /repos/%61cme/api": "goes", "PUT /@acme%2Fa": "goes", "PUT /@acme/a": "goes",
		"PATCH /files/a/b.json": "goes", "GET /administrator": "goes",

		"POST /repos/acme": "refused", "POST /repos/acmes/a": "refused", "POST /repos/ACME/a": "refused", "DELETE /user": "refused",
		"POST /repos/acme/../other": "refused", "POST /repos/acme/%2e%2e/other": "refused", "POST /repos/acme/.%2E%2fother": "refused",
		"POST /repos/acme//../other": "refused", "POST /repos/other/../acme/a": "refused", `POST /repos/acme/..\other`: "refused",
		"POST /repos/acme/..;a/other": "refused", "POST /repos/acme/%25252e%25252e/other": "refused", "POST /repos/acme/a%2fb/%2e%2e/%2e%2e/x": "refused",
		"POST /repos/acme/%c0%ae%c0%ae/other": "refused", "GET /a%00": "refused", "GET /a%0d%0a": "refused", "OPTIONS *": "refused",
		"PUT /files/a%3f.json": "refused", "PUT /files/a;.json": "refused", "DELETE /repos/../user": "refused",
		"GET /" + strings.Repeat("a", MaxPath): "refused",

		"DELETE /repos/a": "asks", "GET /admin": "asks", "HEAD /admin/": "asks", "GET /ADMIN": "asks", "GET //admin": "asks", "GET /a/../admin": "asks",
		"GET /%61dmin": "asks", "GET /admin;a": "asks", "GET /admin/.": "asks", "GET /admin%23": "asks", "POST /repos/acme/api/pulls/1/merge": "asks",
	} {
		method, sent, _ := strings.Cut(request, " ")
		if got := verdict(c, method, sent); got != want {
			t.Errorf("%.60s: %s, want %s", request, got, want)
		}
	}
	if got := verdict(&Credential{Allow: []Rule{}}, "GET", "/"); got != "refused" {
		t.Errorf("under an empty allow, a request %s", got)
	}
}

// Go's own libraries stand in for two servers, and a regular expression for the pattern.
func FuzzAPathThatGoesIsAllowedAsServersReadIt(f *testing.F) {
	for _, seed := range []string{"/a/b", "/a/../b", "/a/%2e%2e/a/x", "/a//..%2fsecret", "/a/x/../secret/"} {
		f.Add(seed)
	}
	c := withRules(f, "GET /a/*", "GET /a/secret")
	f.Fuzz(func(t *testing.T, sent string) {
		parsed, err := url.ParseRequestURI(sent)
		if err != nil || verdict(c, "GET", parsed.EscapedPath()) != "goes" {
			return
		}
		for _, understood := range []string{parsed.Path, path.Clean(parsed.Path) + "/", new(url.URL).ResolveReference(parsed).Path} {
			if !strings.HasPrefix(understood, "/a/") || strings.TrimSuffix(understood, "/") == "/a/secret" {
				t.Errorf("%q goes, and can mean %q", sent, understood)
			}
		}
	})
}

func FuzzMatch(f *testing.F) {
	f.Add("/a*b*b", "/abb")
	f.Add("*a*a", "a")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		same, err := regexp.Compile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + `$`)
		if err == nil && text == strings.ToValidUTF8(text, "") && match(pattern, text) != same.MatchString(text) {
			t.Errorf("%q against %q", text, pattern)
		}
	})
}

func TestValues(t *testing.T) {
	for text, want := range map[string]string{
		"  0123456789 \n\n": "", "\n": "empty", "short": "under 8", "0123456789\nsecond": "several lines", strings.Repeat("a", MaxValue+1): "16 KiB",
	} {
		value, err := ParseValue(text)
		if want == "" && value != "0123456789" || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%.20q: %q, %v", text, value, err)
		}
	}
}
