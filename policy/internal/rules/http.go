package rules

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/policy/internal/shell"
)

// A Client says how a program is told which HTTP request to make.
type Client struct {
	// These list the options that give each part.
	Method, URL, Body, Header List
	// Items means that the operands are a method, which may be left out, one URL,
	// and then the fields of the body. Otherwise each is a URL.
	Items bool
}

// A Call is a kind of HTTP request that a rule objects to, if it goes to another
// machine or to a data store on this one. Patterns are in lower case.
type Call struct {
	Methods List
	// Verb means that the path must end in a destructive verb.
	Verb bool
	// Says has patterns, of which one must match the query, a header or the body,
	// with no spaces, quotes or backslashes.
	Says List
}

// Stores tells a data store on this machine from the application under
// development, whose deletions are only tests of it.
type Stores struct {
	Ports, Paths List
	// Records has the paths of single records, which may be deleted there.
	Records List
}

// A request is what a client would send.
type request struct {
	method    string
	addresses []address
	// texts are the headers and the parts of the body.
	texts []string
}

func (c *Client) request(a *Arguments) request {
	r := request{method: "get", texts: a.Values(c.Body)}
	urls := slices.Concat(a.Values(c.URL), a.Operands)
	methods := a.Values(c.Method)
	if c.Items && len(urls) > 0 {
		if len(urls) > 1 && matchWord("get|head|options|post|put|patch|delete", strings.ToLower(urls[0])) {
			methods, urls = urls[:1], urls[1:]
		}
		urls, r.texts = urls[:1], append(r.texts, urls[1:]...)
	}
	if len(methods) > 0 {
		r.method = strings.ToLower(methods[len(methods)-1])
	} else if len(r.texts) > 0 {
		r.method = "post"
	}
	r.texts = append(r.texts, a.Values(c.Header)...)
	for _, url := range urls {
		// Beside a URL, a word that is all unknown is more likely to hold options.
		if url != shell.Unknown {
			r.addresses = append(r.addresses, parseAddress(url))
		}
	}
	if len(r.addresses) == 0 {
		r.addresses = []address{{host: shell.Unknown}}
	}
	return r
}

func (s *Set) matchCall(call *Call, a *Arguments, site Site) bool {
	r := a.program.Client.request(a)
	if !call.Methods.Matches(r.method) {
		return false
	}
	says := func(text string) bool { return call.Says.Matches(bare.Replace(strings.ToLower(text))) }
	said := call.Says == nil || slices.ContainsFunc(r.texts, says)
	return slices.ContainsFunc(r.addresses, func(to address) bool {
		return (site.Remote || !to.loopback() || s.stores.holds(to)) &&
			(!call.Verb || s.verbs.endsPath(to.path)) &&
			(said || slices.ContainsFunc(strings.Split(to.query, "&"), says))
	})
}

var bare = strings.NewReplacer(" ", "", "\n", "", "\t", "", `"`, "", "'", "", `\`, "", "%20", "", "+", "")

func (s *Stores) holds(to address) bool {
	return (s.Ports.Matches(to.port) || s.Paths.Matches(to.path)) && !s.Records.Matches(to.path)
}

// endsPath reports whether a URL's path ends in a destructive verb, or in one
// and its object, as /users/delete/4 does.
func (v *Verbs) endsPath(path string) bool {
	segments := strings.Split(strings.Trim(strings.TrimSuffix(path, ".json"), "/"), "/")
	last := nameParts(segments[len(segments)-1])
	if len(last) > 0 && !v.Harmless.Has(last[0]) && slices.ContainsFunc(last, func(part string) bool { return v.sure(part) || part == "remove" }) {
		return true
	}
	return len(segments) > 1 && v.sure(segments[len(segments)-2])
}

// An address is a URL in parts. Unlike one for package url, it may hold gaps,
// and may lack its scheme or its host.
type address struct{ host, port, path, query string }

func parseAddress(url string) (to address) {
	url, to.query, _ = strings.Cut(url, "?")
	if _, rest, ok := strings.Cut(url, "://"); ok {
		url = rest
	}
	host, path, _ := strings.Cut(url, "/")
	host = host[strings.LastIndexByte(host, '@')+1:]
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		host, to.port = host[:colon], host[colon+1:]
	}
	to.host, to.path = strings.ToLower(strings.Trim(host, "[]")), "/"+path
	return to
}

func (a address) loopback() bool {
	if ip, err := netip.ParseAddr(a.host); err == nil {
		return ip.IsLoopback() || ip.IsUnspecified()
	}
	return a.host == "" || a.host == "localhost" || strings.HasSuffix(a.host, ".localhost")
}
