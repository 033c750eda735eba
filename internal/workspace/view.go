package workspace

import (
	"cmp"
	"fmt"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/names"
	"github.com/berth-ssh/berth/internal/redact"
)

// maxPaths bounds those that one request names.
const maxPaths = 1000

// Commands picks agents' commands, in the words of a request.
type Commands struct {
	Session string `json:"session,omitempty" jsonschema:"only the commands of the session with this ID"`
	Since   string `json:"since,omitempty" jsonschema:"only from then on: a duration such as 2h, or an RFC 3339 time"`
	User    string `json:"user,omitempty" jsonschema:"only the commands of this agent"`
}

func (c Commands) parse() (checkpoint.Selection, error) {
	since, err := ParseSince(c.Since)
	return checkpoint.Selection{Session: c.Session, Since: since, User: strings.ToLower(c.User)}, err
}

// view is what a user is shown of a workspace's files: those within their workdir, without the secrets.
type view struct {
	// bound is an absolute path.
	bound   string
	secrets *redact.Set
}

// view narrows the user's workdir to subroot, unless that is "".
func (c *Caller) view(user identity.User, subroot string) (view, error) {
	p := plan{user: user, Request: Request{Subroot: subroot}}
	err := p.setDir()
	return view{p.dir, redact.New(c.core.Config().Workspace(c.Workspace()).Secrets)}, err
}

// resolve returns paths as checkpoints name them. A relative one is as `diff` prints it, or else is relative to the workdir.
func (v view) resolve(paths []string) (resolved []string, err error) {
	if len(paths) > maxPaths {
		return nil, fmt.Errorf("name at most %d paths", maxPaths)
	}
	for _, given := range paths {
		full := identity.ResolveDir(identity.Home, given)
		if !names.Within(full, v.bound) {
			full = identity.ResolveDir(v.bound, given)
		}
		switch {
		case given == "":
			return nil, fmt.Errorf("a path is empty; for all of %s, name none", identity.Home)
		case !names.Within(full, identity.Home):
			return nil, fmt.Errorf("%.200q lies outside %s, and checkpoints keep nothing else", given, identity.Home)
		case !names.Within(full, v.bound):
			return nil, outside(full, v.bound)
		}
		resolved = append(resolved, strings.TrimPrefix(strings.TrimPrefix(full, identity.Home), "/"))
	}
	return resolved, nil
}

// scope is resolve, and with no paths the workdir.
func (v view) scope(paths []string) ([]string, error) {
	if len(paths) == 0 && !names.Within(identity.Home, v.bound) {
		paths = []string{v.bound}
	}
	return v.resolve(paths)
}

func (v view) has(name string) bool { return names.Within(path.Join(identity.Home, name), v.bound) }

// AsRow returns a change for JSON, which would replace unseen the bytes of a name that are no UTF-8.
func AsRow(c checkpoint.Change) checkpoint.Change {
	return checkpoint.Change{Path: asText(c.Path), Change: c.Change}
}

func asText(name string) string {
	if utf8.ValidString(name) {
		return cmp.Or(name, ".")
	}
	return console.Printable(name)
}

func (v view) redacted(c checkpoint.Change) checkpoint.Change {
	c.Path = v.secrets.String(c.Path)
	for _, content := range []*[]byte{&c.From.Content, &c.To.Content} {
		*content = []byte(v.secrets.String(string(*content)))
	}
	return c
}

// names returns those of the paths that the user may see.
func (v view) names(paths checkpoint.Paths) (shown []string) {
	for _, name := range paths.Names {
		if v.has(name) {
			shown = append(shown, asText(v.secrets.String(name)))
		}
	}
	return shown
}

// list words paths for a message.
func (v view) list(paths checkpoint.Paths) string {
	const most = 20
	shown := v.names(paths)
	shown = shown[:min(len(shown), most)]
	text := console.Printable(strings.Join(shown, ", "))
	switch more := len(paths.Names) + paths.More - len(shown); {
	case len(shown) == 0:
		return fmt.Sprintf("%d outside your workdir", more)
	case more > 0:
		return fmt.Sprintf("%s and %d more", text, more)
	}
	return text
}

// describe words authors for a message.
func describe(authors []checkpoint.Author) string {
	const most = 5
	var words []string
	for _, a := range authors[:min(len(authors), most)] {
		who := cmp.Or(a.User, "a person")
		if a.Program != "" {
			who += "'s " + a.Program
		}
		if a.Session != "" {
			who += " (session " + a.Session + ")"
		}
		words = append(words, who)
	}
	if len(authors) > most {
		words = append(words, fmt.Sprintf("%d more", len(authors)-most))
	}
	return strings.Join(words, ", ")
}
