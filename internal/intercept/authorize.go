package intercept

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/internal/credential"
)

// token is a placeholder in a request, whose credential is for this host.
type token struct {
	Use
	*credential.Credential
}

// authorize judges a request, and puts the values into it. Call end when its answer is over, also after an error.
func (c *connection) authorize(out *http.Request, cut func()) (end func(), err error) {
	var ends []func()
	end = func() {
		for _, end := range ends {
			end()
		}
	}
	tokens, err := c.tokens(out)
	if err != nil {
		return end, err
	}
	if err := c.judge(out, tokens); err != nil {
		return end, err
	}
	values := map[string]string{}
	for _, token := range tokens {
		value, done, err := c.broker.Begin(out.Context(), token.Use, c.stillPermits(out, token.Credential), cut)
		switch {
		case err != nil && c.broker.Find(token.Placeholder) == nil:
			return end, c.refuseVoid(out, token.Placeholder)
		case errors.Is(err, ErrChanged):
			return end, c.refuse(out, token.Placeholder, "allow", "the hosts or rules of the credential %s changed while this request waited; send it again", token.Name)
		case err != nil:
			return end, fail(http.StatusBadGateway, "%v", err)
		}
		values[token.Placeholder], ends = value, append(ends, done)
	}
	exchangeHeaders(out.Header, func(placeholder string) string {
		if value, ok := values[placeholder]; ok {
			return value
		}
		return placeholder
	})
	return end, nil
}

// stillPermits returns the test of a later version of the credential under which a request has passed.
// That must name the host, allow the request, and ask nothing that the judged one did not.
func (c *connection) stillPermits(out *http.Request, judged *credential.Credential) func(*credential.Credential) bool {
	path, methods, content := out.URL.EscapedPath(), methods(out), strings.Join(out.Header["Content-Type"], ",")
	return func(now *credential.Credential) bool {
		switch {
		case now == nil || !now.IsFor(c.Host, c.Port):
			return false
		case now == judged || !now.HasRules():
			return true
		}
		readings, unreadable := credential.Readings(path)
		asked, _ := judged.Judge(methods, readings)
		asks, refused := now.Judge(methods, readings)
		return unreadable == nil && refused == nil && (asks == "" || asked != "") &&
			(slices.Equal(now.AskRefs, judged.AskRefs) || !credential.IsPush(readings, content))
	}
}

func (c *connection) use(placeholder string) Use {
	return Use{Placeholder: placeholder, Session: c.session, Host: c.authority}
}

func (c *connection) refuse(out *http.Request, placeholder, reason, format string, args ...any) error {
	c.broker.Refused(out.Context(), c.use(placeholder), reason)
	return c.forbid(out, fmt.Sprintf(format, args...))
}

// forbid also tells the session if the client is git, which shows no answer to a POST.
func (c *connection) forbid(out *http.Request, why string) error {
	if out.Method == http.MethodPost && strings.HasPrefix(out.UserAgent(), "git/") {
		c.broker.Tell(c.session, why)
	}
	return fail(http.StatusForbidden, "%s", why)
}

func (c *connection) refuseVoid(out *http.Request, placeholder string) error {
	return c.refuse(out, placeholder, "void", "this placeholder stands for no credential here: that was removed, or its user has lost access, "+
		"or it is another workspace's; take it from the variable in a new session, and see `berth credential list`")
}

// tokens finds the placeholders. One for another host stays as it is, as it would on a connection that is not read.
func (c *connection) tokens(out *http.Request) (tokens []token, err error) {
	var found []string
	var first string
	exchangeHeaders(out.Header, func(placeholder string) string {
		found, first = append(found, placeholder), cmp.Or(first, placeholder)
		return placeholder
	})
	switch {
	case !c.isFor(out):
		return nil, c.refuse(out, first, "host", "the request's Host is not %s, to which it was sent; connect to the host that you mean", c.authority)
	case out.Method == http.MethodConnect:
		return nil, c.refuse(out, first, "host", "CONNECT leads to another host than %s; connect to that directly", c.authority)
	case len(found) > maxPlaceholders:
		return nil, c.refuse(out, first, "limit", "the request has more than %d placeholders; send fewer", maxPlaceholders)
	}
	slices.Sort(found)
	for _, placeholder := range slices.Compact(found) {
		switch cred := c.broker.Find(placeholder); {
		case cred == nil:
			return nil, c.refuseVoid(out, placeholder)
		case cred.IsFor(c.Host, c.Port):
			tokens = append(tokens, token{c.use(placeholder), cred})
		}
	}
	return tokens, nil
}

// methods returns a request's own, and any that it asks the server to take in its place.
func methods(r *http.Request) []string {
	all := slices.Concat([]string{r.Method}, r.Header["X-Http-Method-Override"], r.Header["X-Http-Method"], r.Header["X-Method-Override"])
	if r.URL.RawQuery != "" {
		all = append(all, r.URL.Query()["_method"]...)
	}
	for i, method := range all {
		all[i] = strings.ToUpper(strings.TrimSpace(method))
	}
	slices.Sort(all[1:])
	return slices.Compact(all)
}

// judge applies the rules of each credential. It asks nobody until none of them refuses.
func (c *connection) judge(out *http.Request, tokens []token) error {
	tokens = slices.DeleteFunc(slices.Clone(tokens), func(t token) bool { return !t.HasRules() })
	if len(tokens) == 0 {
		return nil
	}
	path, methods := out.URL.EscapedPath(), methods(out)
	readings, err := credential.Readings(path)
	if err != nil || len(methods) > 2 {
		return c.refuse(out, tokens[0].Placeholder, "path", "the rules of the credential %s (allow, ask) cannot be applied, since servers differ on what this request means; "+
			"send one method, and a plain path of at most %d KiB", tokens[0].Name, credential.MaxPath>>10)
	}
	questions := make([]Question, len(tokens))
	for i, t := range tokens {
		rule, err := t.Judge(methods, readings)
		if err != nil {
			return c.refuse(out, t.Placeholder, "allow", "%s", notAllowed(t.Credential, strings.Join(methods, " as "), path, len(readings) > 1))
		}
		questions[i] = Question{Method: strings.Join(methods, " as "), Path: out.URL.RequestURI(), Rule: rule}
		if rule != "" {
			questions[i].Key = "ask"
		}
	}
	if err := c.judgePush(out, readings, tokens, questions); err != nil {
		return err
	}
	for i, q := range questions {
		if q.Key != "" && err == nil {
			err = c.hold(out, tokens[i], q)
		}
	}
	return err
}

func notAllowed(cred *credential.Credential, method, path string, ambiguous bool) string {
	allowed := make([]string, len(cred.Allow))
	for i, rule := range cred.Allow {
		allowed[i] = fmt.Sprintf("%q", rule)
	}
	way := "do the job another way, or ask an operator to add this request to its `allow` or `ask`"
	if ambiguous {
		way = "servers read such a path in several ways, and each must be allowed, so send it plain, or else " + way
	}
	return fmt.Sprintf("the credential %s may not be used for %s %.200s (allow = [%s]); %s", cred.Name, method, path, strings.Join(allowed, ", "), way)
}
